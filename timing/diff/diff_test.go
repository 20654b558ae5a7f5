package diff

import (
	"fmt"
	"math"
	"math/rand/v2"
	"strings"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/timingview/timingview/internal/events"
	"github.com/timingview/timingview/labels"
	"github.com/timingview/timingview/timing/tree"
)

// A phase is a path's own work in one run. A cpu of Unknown hides CPU time.
type phase struct {
	path             string
	calls, cpu, wait int64
	metrics          map[labels.Metric]int64
}

// run returns the tree of some phases, each of which counts in its ancestors.
func run(phases ...phase) *tree.Tree { return runOn(labels.NewPaths(), phases) }

func runOn(paths *labels.Paths, phases []phase) *tree.Tree {
	var fold tree.Fold
	for _, p := range phases {
		cpu := max(p.cpu, 0)
		own := labels.Stats{Count: p.calls, Self: cpu + p.wait, SelfCPU: cpu}
		if p.cpu < 0 {
			own.CPU, own.SelfCPU = labels.Unknown, labels.Unknown
		}
		for m, v := range p.metrics {
			own.SetMeasure(m, labels.Measure{Count: p.calls, SelfCount: p.calls, Total: labels.SumOf(v), Self: labels.SumOf(v)})
		}
		path := labels.Root
		for name := range strings.SplitSeq(p.path, "/") {
			path = paths.Child(path, name)
			fold.Event(events.Totals(path, &labels.Stats{Wall: cpu + p.wait, CPU: cpu}))
		}
		fold.Event(events.Totals(path, &own))
	}
	return fold.Finish(labels.Info{Paths: paths})
}

func once(before, after []phase) *Report {
	return Compare([]*tree.Tree{run(before...)}, []*tree.Tree{run(after...)})
}

func name(c *Change) string { return strings.Join(c.Path(), "/") }

func summary(r *Report) (lines []string) {
	for _, c := range r.Changes {
		lines = append(lines, strings.TrimSpace(fmt.Sprint(name(c), " ", c.Delta, " ", c.Status, " ", c.Cause)))
	}
	return lines
}

func TestRanking(t *testing.T) {
	r := once([]phase{
		{path: "vm", calls: 1, cpu: 10},
		{path: "vm/gc", calls: 2, cpu: 10},
		{path: "vm/gc/mark", calls: 2, cpu: 1000},
		{path: "vm/io", calls: 1, cpu: 5, wait: 500},
		{path: "vm/old", calls: 1, cpu: 20},
		{path: "vm/lock", calls: 1, wait: 100},
	}, []phase{
		{path: "vm", calls: 1, cpu: 10},
		{path: "vm/gc", calls: 2, cpu: 11},
		{path: "vm/gc/mark", calls: 2, cpu: 1400},
		{path: "vm/io", calls: 1, cpu: 5, wait: 200},
		{path: "vm/jit", calls: 1, cpu: 50},
		{path: "vm/lock", calls: 1, cpu: 100},
	})
	assert.Equal(t, []string{
		"vm/gc/mark 400 slower more CPU",
		"vm/io -300 faster less waiting",
		"vm/lock 100 slower more CPU",
		"vm/jit 50 new",
		"vm/old -20 vanished",
		"vm/gc 1 slower more CPU",
		"vm 0 same",
	}, summary(r))
	assert.False(t, r.TellsNoise())
	assert.True(t, math.IsNaN(r.Changes[0].P))
	assert.Equal(t, Figures{Runs: 1, Count: 8, Wall: 1645, Self: 1645, CPU: 1045, SelfCPU: 1045, Value: 1645}, r.Total.Old)
	assert.Equal(t, Figures{Runs: 1, Count: 2, Wall: 1411, Self: 11, CPU: 1411, SelfCPU: 11, Value: 11}, r.Changes[5].New)
	assert.Empty(t, r.Total.Path())
}

func TestCauses(t *testing.T) {
	type metrics = map[labels.Metric]int64
	scheduled := func(running, assist, pause int64, reason labels.Metric, waited int64) phase {
		m := metrics{labels.Running: running, labels.GCAssist: assist, labels.GCPause: pause,
			labels.Runnable: 0, labels.BlockedMutex: 0, labels.BlockedSleep: 0}
		m[reason] = waited
		return phase{calls: 10, cpu: labels.Unknown, wait: running + waited, metrics: m}
	}
	plain, blind := phase{calls: 10, cpu: 100, wait: 100}, phase{calls: 10, cpu: labels.Unknown, wait: 100}
	calm := scheduled(100, 0, 0, labels.BlockedSleep, 10)
	for i, test := range []struct {
		before, after phase
		cause         Cause
		detail        string
	}{
		{plain, phase{calls: 10, cpu: 150, wait: 110}, Cause("more CPU"), ""},
		{plain, phase{calls: 10, cpu: 110, wait: 150}, Cause("more waiting"), ""},
		{plain, phase{calls: 20, cpu: 210, wait: 190}, Cause("more calls"), ""},
		{plain, phase{calls: 11, cpu: 200, wait: 110}, Cause("more CPU"), ""},
		{plain, phase{calls: 5, cpu: 200, wait: 50}, Cause("more CPU"), ""},
		{plain, phase{calls: 5, cpu: 50, wait: 50}, Cause("fewer calls"), ""},
		{plain, phase{calls: 10, cpu: 50, wait: 100}, Cause("less CPU"), ""},
		{blind, phase{calls: 10, cpu: labels.Unknown, wait: 200}, Cause("slower calls"), ""},
		{blind, phase{calls: 20, cpu: labels.Unknown, wait: 210}, Cause("more calls"), ""},
		{plain, blind, Cause("faster calls"), ""},
		{calm, scheduled(100, 0, 0, labels.BlockedMutex, 90), Cause("more waiting"), "blocked_mutex"},
		{calm, scheduled(100, 0, 0, labels.Runnable, 90), Cause("more waiting"), "runnable"},
		{calm, scheduled(100, 0, 70, labels.Runnable, 90), Cause("more waiting"), "gc_pause"},
		{calm, scheduled(200, 80, 0, labels.BlockedSleep, 10), Cause("more CPU"), "gc_assist"},
		{calm, scheduled(200, 20, 0, labels.BlockedSleep, 10), Cause("more CPU"), ""},
		{calm, scheduled(100, 0, 0, labels.BlockedSleep, 0), Cause("less waiting"), "blocked_sleep"},
	} {
		c := once([]phase{test.before}, []phase{test.after}).Changes[0]
		assert.Equal(t, test.cause, c.Cause, i)
		assert.Equal(t, test.detail, c.Detail, i)
		assert.Equal(t, test.before.metrics != nil, c.Running, i)
	}
}

func TestLargerBatchesAreMoreCalls(t *testing.T) {
	before, after := run(phase{calls: 1, cpu: 100}), run(phase{calls: 1, cpu: 200})
	before.Roots[0].PerIteration.Iterations, after.Roots[0].PerIteration.Iterations = 10, 20
	assert.Equal(t, Cause("more calls"), Compare([]*tree.Tree{before}, []*tree.Tree{after}).Changes[0].Cause)
}

func TestMissingRunsAndNodes(t *testing.T) {
	always, rare := phase{path: "track/a", calls: 1, cpu: 10}, phase{path: "track/b", calls: 1, cpu: 5}
	r := Compare([]*tree.Tree{run(always), run(always)}, []*tree.Tree{run(always), run(always, rare), run(always)})
	assert.Equal(t, []string{"track/b 0 new", "track/a 0 same"}, summary(r))
	assert.EqualValues(t, 1, r.Changes[0].New.Runs)
	assert.Empty(t, Compare(nil, nil).Changes)
	assert.Equal(t, []string{"track/a 10 new"}, summary(Compare(nil, []*tree.Tree{run(always)})))
}

// jittery returns runs of a program with five large phases and many tiny ones.
// Times vary by a few percent, tiny ones by far more, and some are preempted.
func jittery(rng *rand.Rand, runs, tiny int, change func(*phase)) (trees []*tree.Tree) {
	for range runs {
		phases := []phase{{path: "vm", calls: 1, cpu: 1e4}}
		for i := range 5 + tiny {
			size, spread := 1e7, 0.03
			if i >= 5 {
				size, spread = 2e3, 0.5
			}
			p := phase{path: fmt.Sprint("vm/", i), calls: 4, cpu: int64(size * math.Exp(spread*rng.NormFloat64()))}
			if rng.IntN(15) == 0 {
				p.wait = int64(size * rng.Float64())
			}
			change(&p)
			phases = append(phases, p)
		}
		trees = append(trees, run(phases...))
	}
	return trees
}

func unchanged(*phase) {}

func sure(r *Report, limit float64) (names []string) {
	for _, g := range r.Check(limit).Regressions {
		if g.Outcome == Failed {
			names = append(names, name(g.Change)+": "+g.What)
		}
	}
	return names
}

func TestNoiseIsRarelyAChange(t *testing.T) {
	rng := rand.New(rand.NewPCG(1, 2))
	for _, runs := range []int{2, 3, 5, 10} {
		alarms, failures := 0, 0
		for range 100 {
			r := Compare(jittery(rng, runs, 20, unchanged), jittery(rng, runs, 20, unchanged))
			if r.Changes[0].Status.Changed() {
				alarms++
			}
			failures += min(len(sure(r, 0.1)), 1)
		}
		assert.LessOrEqual(t, alarms, 8, "%d runs", runs)
		assert.LessOrEqual(t, failures, 1, "%d runs", runs)
	}
}

func TestPlantedChangesStandOutAmongManyPaths(t *testing.T) {
	rng := rand.New(rand.NewPCG(3, 4))
	for range 5 {
		r := Compare(jittery(rng, 10, 300, unchanged), jittery(rng, 10, 300, func(p *phase) {
			switch p.path {
			case "vm/1":
				p.cpu += p.cpu / 5
			case "vm/3":
				p.wait += 2e7
			}
		}))
		require.True(t, r.TellsNoise())
		first, second := r.Changes[0], r.Changes[1]
		assert.Equal(t, "vm/3 more waiting, vm/1 more CPU",
			fmt.Sprintf("%s %s, %s %s", name(first), first.Cause, name(second), second.Cause))
		assert.LessOrEqual(t, max(first.P, second.P), alpha)
	}
}

func TestWaitingForAProcessorFollowsCPU(t *testing.T) {
	cause := func(swing int64) Cause {
		var sides [2][]*tree.Tree
		for i := range int64(10) {
			wait := 3000 + i*swing
			sides[0] = append(sides[0], run(phase{calls: 1, cpu: 1000 + i, wait: wait}))
			sides[1] = append(sides[1], run(phase{calls: 1, cpu: 1200 + i, wait: wait * 13 / 10}))
		}
		return Compare(sides[0], sides[1]).Changes[0].Cause
	}
	assert.Equal(t, Cause("more CPU"), cause(100))
	assert.Equal(t, Cause("more waiting"), cause(1))
}

func TestThreeRunsShowALargeChange(t *testing.T) {
	rng := rand.New(rand.NewPCG(5, 6))
	r := Compare(jittery(rng, 3, 20, unchanged), jittery(rng, 3, 20, func(p *phase) {
		if p.path == "vm/2" {
			p.cpu *= 3
		}
	}))
	assert.Equal(t, "vm/2", name(r.Changes[0]))
	assert.NotEmpty(t, sure(r, 0.1))
}

func TestRunsWithoutAnySpread(t *testing.T) {
	before, after := run(phase{path: "a", calls: 1, cpu: 100}), run(phase{path: "a", calls: 1, cpu: 101})
	assert.Equal(t, []string{"a 1 slower more CPU"},
		summary(Compare([]*tree.Tree{before, before}, []*tree.Tree{after, after})))
}

func TestRegressions(t *testing.T) {
	work := func(path string, cpu int64) phase { return work(path, 1, cpu) }
	before := []phase{work("vm", 8000), work("vm/gc", 1000), work("vm/gc/mark", 990), work("vm/tiny", 10)}
	for what, test := range map[string]struct {
		after []phase
		want  []string
	}{
		"at the limit":  {[]phase{before[0], work("vm/gc", 1100), before[2], before[3]}, nil},
		"over it":       {[]phase{before[0], work("vm/gc", 1101), before[2], before[3]}, []string{"vm/gc: self wall time"}},
		"a tiny path":   {[]phase{before[0], before[1], before[2], work("vm/tiny", 50)}, nil},
		"a label added": {[]phase{work("vm", 4000), work("vm/run", 4000), before[1], before[2], before[3]}, nil},
		"a label gone":  {[]phase{before[0], work("vm/gc", 1990), before[3]}, nil},
		"new work":      {append(before[:4:4], work("vm/gc/sweep", 500)), []string{"vm/gc: wall time"}},
		"a new root":    {append(before[:4:4], work("jit", 2000)), []string{": wall time on all tracks"}},
	} {
		assert.Equal(t, test.want, sure(once(before, test.after), 0.1), what)
	}
}

func TestGrowthWithinNoiseIsNotSure(t *testing.T) {
	runs := func(times ...int64) (trees []*tree.Tree) {
		for _, cpu := range times {
			trees = append(trees, run(phase{path: "a", calls: 1, cpu: cpu}))
		}
		return trees
	}
	r := Compare(runs(100, 200, 300), runs(150, 250, 350))
	assert.Equal(t, []string{"a 50 noise"}, summary(r))
	assert.NotEmpty(t, r.Check(0.1).Regressions)
	assert.Empty(t, sure(r, 0.1))
}

func BenchmarkCompare(b *testing.B) {
	for _, paths := range []int{5_000, 50_000} {
		rng := rand.New(rand.NewPCG(1, 2))
		before, after := jittery(rng, 10, paths, unchanged), jittery(rng, 10, paths, unchanged)
		b.Run(fmt.Sprint(paths), func(b *testing.B) {
			for b.Loop() {
				Compare(before, after)
			}
		})
	}
}
