package diff

import (
	"cmp"
	"flag"
	"fmt"
	"math"
	"math/rand/v2"
	"os"
	"testing"

	"github.com/stretchr/testify/assert"

	"github.com/timingview/timingview/labels"
	"github.com/timingview/timingview/timing/tree"
)

// A machine says how a simulated run strays, in standard deviations of logarithms.
type machine struct {
	name       string
	run, phase float64 // of all phases together, and of each by itself
	stalls     float64 // the chance that a phase also waits, for up to half its time
}

var (
	quiet = machine{"quiet", 0.01, 0.01, 0}
	noisy = machine{"noisy", 0.03, 0.05, 0.002}
	// A few runs on this one can show nothing, and the gate has to say so.
	wild = machine{"wild", 0.1, 0.2, 0.1}
)

// A setup is one way to run a suite.
type setup struct {
	machine
	runs, programs int
	fixedTime      bool // a benchmark: the rounds fill a second, or up to a fifth more
	paths          *labels.Paths
}

// shares are the parts that its phases take of a simulated round. The last two are just
// above the floor, and below it.
var shares = []float64{0.35, 0.2, 0.15, 0.1, 0.08, 0.06, 0.035, 0.018, 0.006, 0.001}

// A regression doubles one phase of one program.
type regression struct {
	program, phase int
	by             string // "CPU", "waiting" or "calls"
}

func (s setup) record(rng *rand.Rand, planted regression) (trees []*tree.Tree) {
	for program := range s.programs {
		for range s.runs {
			speed := math.Exp(s.run * rng.NormFloat64())
			phases, round := make([]phase, len(shares)), 0.0
			for i, share := range shares {
				p := phase{path: fmt.Sprint("main/", i), calls: 1}
				p.cpu = int64(1e6 * share * speed * math.Exp(s.phase*rng.NormFloat64()))
				if program == planted.program && i == planted.phase {
					p = doubled(p, planted.by)
				}
				if rng.Float64() < s.stalls {
					p.wait += int64(float64(p.cpu) * rng.Float64() / 2)
				}
				phases[i], round = p, round+float64(p.cpu+p.wait)
			}
			// The programs differ in length, so that a large one could hide a small one.
			rounds := int64(1000 * (1 + 9*program))
			if s.fixedTime {
				rounds = int64(1e9 * (1 + rng.Float64()/5) / round)
			}
			for i := range phases {
				p := &phases[i]
				p.calls, p.cpu, p.wait = p.calls*rounds, p.cpu*rounds, p.wait*rounds
			}
			t := runOn(s.paths, append(phases, phase{path: "main", calls: 1, cpu: 1e4}))
			t.Info.Program, t.Info.State = fmt.Sprint("example.com/p", program, ".test"), labels.Closed
			trees = append(trees, t)
		}
	}
	return trees
}

func doubled(p phase, by string) phase {
	switch by {
	case "waiting":
		p.wait += p.cpu
	case "calls":
		p.calls, p.cpu = 2*p.calls, 2*p.cpu
	case "CPU":
		p.cpu *= 2
	}
	return p
}

// A tally counts the outcomes of identical suites, and lists the regressions that passed.
type tally struct {
	trials    int
	identical map[Outcome]int
	missed    []string
}

func (s setup) try(rng *rand.Rand, all *tally) {
	before, none := s.record(rng, regression{}), regression{}
	all.trials++
	all.identical[Compare(before, s.record(rng, none)).Check(0.1).Outcome]++

	planted := regression{rng.IntN(s.programs), rng.IntN(len(shares) - 1), []string{"CPU", "waiting", "calls"}[rng.IntN(3)]}
	if Compare(before, s.record(rng, planted)).Check(0.1).Outcome == Passed {
		all.missed = append(all.missed, fmt.Sprintf("%+v of %d programs, fixed time %v", planted, s.programs, s.fixedTime))
	}
}

var rounds = flag.Int("simulate", 0, "try each setup of TestSimulation this many times")

// TestSimulation holds the gate to its promises. With -v it prints its counts.
func TestSimulation(t *testing.T) {
	paths, thorough := labels.NewPaths(), os.Getenv("TIMINGVIEW_CI") != "" || *rounds > 0
	for _, m := range []machine{quiet, noisy, wild} {
		trials, missed := 0, 0
		for runs := 1; runs <= 20; runs++ {
			// Few runs are the hard case, and the quick one.
			times := 3 * max(60/runs/runs, 5)
			if !thorough {
				times = map[int]int{1: 30, 2: 15, 3: 5, 10: 2}[runs]
			}
			if times == 0 {
				continue
			}
			all, rng := tally{identical: map[Outcome]int{}}, rand.New(rand.NewPCG(uint64(runs), 1))
			for range cmp.Or(*rounds, times) {
				for i := range 4 {
					setup{m, runs, 1 + 4*(i%2), i >= 2, paths}.try(rng, &all)
				}
			}
			name := fmt.Sprint(m.name, ", runs a side: ", runs)
			t.Logf("%s: identical %v; passed %d of %d regressions", name, all.identical, len(all.missed), all.trials)
			trials, missed = trials+all.trials, missed+len(all.missed)
			alarms := all.identical[Failed]
			if m != wild {
				assert.Empty(t, all.missed, name)
				alarms += all.identical[Undecided]
			}
			assert.LessOrEqual(t, 20*alarms, all.trials, name)
		}
		assert.LessOrEqual(t, 500*missed, trials, m.name)
	}
}
