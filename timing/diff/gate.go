package diff

import (
	"fmt"
	"math"
	"slices"

	"github.com/timingview/timingview/labels"
)

const (
	// floorShare is the share of a program's old run that growth must reach to count.
	// A tiny path can double from one set of runs to the next for no reason that is in
	// the program.
	floorShare = 0.005
	// gateAlpha is the chance that any of a check's tests raises a false alarm.
	gateAlpha = 0.02
	// busyShare is the share of the run below which one time slice can double a path. On a
	// busy machine, the fastest run of each side is enough to clear its wall time.
	busyShare = 0.1
)

// A Verdict is the result of a check.
type Verdict struct {
	Outcome Outcome
	// Regressions has what grew past the limit, surely or not, in rank order and
	// then the totals.
	Regressions []Regression
	// Doubts has a sentence for each thing but those that kept the check from judging.
	Doubts []string
	// TooNoisy says that it is Undecided, and that more runs may decide it.
	TooNoisy bool
}

// An Outcome sums up a verdict.
type Outcome string

// The outcomes.
const (
	Passed    Outcome = "passed"
	Failed    Outcome = "failed"
	Undecided Outcome = "undecided" // the runs cannot show that nothing grew
)

// A Regression is one figure of a path that grew past a limit.
type Regression struct {
	*Change
	What     string // such as "self CPU time per call"
	Unit     labels.Unit
	OfCall   bool // it is an average or a percentile, and no sum
	From, To float64
	// Outcome is Failed if the growth is more than noise. If not, it is Passed if a
	// doubling is ruled out, and otherwise Undecided.
	Outcome Outcome
}

// Check judges whether anything grew by more than a share limit of itself (0.1 for
// 10%), by more than noise, and by more than 0.5% of its program's old run. It looks at
// the self value and the total of what the options compare, for each path and each whole
// program, as a sum and for each call.
//
// Adding, removing or renaming a label slows nothing. So a new path counts only
// through the totals of its ancestors, and a vanished child's time is not held
// against its parent's self time.
//
// It is Undecided if new runs are missing or were cut short, or if noise could hide a
// doubling. For a limit over 50%, read twice the limit for that.
func (r *Report) Check(limit float64) *Verdict {
	g := gate{Report: r, limit: limit, gross: math.Log1p(max(1, 2*limit)), scatters: map[figure]scatter{}}
	v := new(Verdict)
	for _, p := range r.programs {
		v.Doubts = append(v.Doubts, p.gaps()...)
		g.list(p)
	}
	v.Regressions = g.regressions()
	has := func(o Outcome) bool {
		return slices.ContainsFunc(v.Regressions, func(g Regression) bool { return g.Outcome == o })
	}
	if has(Failed) && len(v.Doubts) == 0 {
		v.Outcome = Failed
		return v
	}
	v.Doubts = append(v.Doubts, g.unjudged()...)
	switch {
	case len(v.Doubts) > 0:
		v.Outcome = Undecided
	case has(Undecided):
		v.Outcome, v.TooNoisy = Undecided, true
	case g.tooNoisy():
		v.Outcome, v.TooNoisy, v.Doubts = Undecided, true, []string{"the runs differ so much that a doubling could hide in them"}
	default:
		v.Outcome = Passed
	}
	return v
}

type gate struct {
	*Report
	limit float64
	gross float64 // the logarithm of the growth that must never pass

	trials   []trial
	budget   budget
	scatters map[figure]scatter
	lost     []*Change // only their old runs have what is compared
}

// list adds a program's trials.
func (g *gate) list(p *program) {
	figures := slices.Clone(p.ranked)
	if p.Stat.Quantile() == 0 {
		figures = append(figures, figure{p.Metric, total, figures[0].stat})
	}
	allowed, floor := p.allowances(), p.floor
	for _, c := range p.changes {
		// A whole run has sums, but no calls.
		if !c.onBothSides() || c.parent == nil && p.ranked[0].stat != Sum {
			continue
		}
		for i, f := range figures {
			before, after := c.usual(oldSide, f.summed()), c.usual(newSide, f.summed())
			if i == 0 && before > floor && !math.IsNaN(c.Old.Value) && math.IsNaN(c.New.Value) && c.parent != nil {
				g.lost = append(g.lost, c)
			}
			if !(max(before, after) > floor/2) || math.IsNaN(c.median(oldSide, f)+c.median(newSide, f)) {
				continue
			}
			t := trial{Change: c, figure: f, allowance: allowed.of(c), weight: 1, size: c.size(f)}
			for _, stat := range t.stats() {
				t.stat, t.weight = stat, 1
				if stat != Sum {
					t.weight = c.usual(newSide, callCount)
				}
				g.trials = append(g.trials, t)
				g.budget.add(t.size)
			}
		}
	}
}

// regressions returns the worst finding of each path that has one.
func (g *gate) regressions() (all []Regression) {
	severity := map[Outcome]int{Passed: 1, Undecided: 2, Failed: 3}
	worst := map[*Change]Regression{}
	for i := range g.trials {
		if found := g.judge(&g.trials[i]); severity[found.Outcome] > severity[worst[found.Change].Outcome] {
			worst[found.Change] = found
		}
	}
	order := slices.Clip(g.Changes)
	for _, p := range g.programs {
		order = append(order, p.total())
	}
	for _, c := range order {
		if found, ok := worst[c]; ok {
			all = append(all, found)
		}
	}
	return all
}

// judge returns a regression without an outcome if the figure is within the limit.
func (g *gate) judge(t *trial) Regression {
	credit := t.credit()
	found := Regression{
		Change: t.Change, What: t.describe(t.parent == nil), Unit: t.metric.Unit(), OfCall: t.stat != Sum,
		From: t.median(oldSide, t.figure) + credit, To: t.median(newSide, t.figure),
	}
	growth := found.To/t.scale() - found.From
	if growth <= g.limit*found.From || !t.counts(found.From, growth) {
		return found
	}
	found.Outcome = g.weigh(t, t.adjustedLogs(t.figure, credit), found.From*t.weight, growth*t.weight)
	return found
}

// weigh tells growth that is over the limit from noise. from and growth are of all calls.
func (g *gate) weigh(t *trial, logs pair, from, growth float64) Outcome {
	limit, usual, queue := math.Log1p(g.limit), g.scatter(t.figure), t.program.queue
	cpu := t.usual(newSide, figure{labels.CPU, t.part, Sum})
	queues := t.metric == labels.Wall && queue.busy() && !math.IsNaN(cpu)

	// A few runs are too few for a test. But if any old one against any new one would
	// fail, then so do all together. The load of a busy machine may well have trebled.
	apart := logs.gap() > max(limit, usual.margin()) && (!queues || growth > queue.reach(cpu)+2*queue.load*cpu)
	// Calls are counted, not timed, so no clock's noise is in them.
	moreCalls := t.stat == Sum && t.parent != nil && t.adjustedLogs(callCount, 0).gap() > limit
	small, fastestGrew := from < busyShare*t.program.floor/floorShare, logs[newSide][0]-logs[oldSide][0]
	switch {
	case apart, moreCalls, logs.chance(g.budget.factor(t.size)) <= gateAlpha:
		return Failed
	case queues && small && fastestGrew < g.gross/2, !logs.mayReach(g.gross, usual):
		return Passed
	}
	return Undecided
}

// scatter is of self values where it can be: totals share their children's noise.
func (g *gate) scatter(f figure) scatter {
	if f.stat.Quantile() == 0 {
		f = figure{f.metric, self, Avg}
	}
	if _, ok := g.scatters[f]; !ok {
		g.scatters[f] = newScatter(g.large(f.metric), f)
	}
	return g.scatters[f]
}

// unjudged returns a sentence if what is compared is missing.
func (g *gate) unjudged() []string {
	switch what := g.figures()[0].describe(false); {
	case len(g.lost) > 0:
		return []string{fmt.Sprintf("a new run lacks the %s of %q, which the old ones have", what, g.lost[0].Name)}
	case len(g.trials) == 0 && g.Total.onBothSides() && !g.allZero():
		return []string{"no path has the " + what + " on both sides"}
	}
	return nil
}

// tooNoisy reports whether a typical path could double, and still seem within the limit.
// Where wall time is that noisy, CPU time may still vouch for the code.
func (g *gate) tooNoisy() bool {
	for i, f := range g.figures() {
		if s := g.scatter(f); (i == 0 || s.witnesses > 0) && ruledOut*s.stdErr <= g.gross-math.Log1p(g.limit) {
			return false
		}
	}
	return true
}

// allZero reports whether there was nothing to judge because nothing is there, as when
// a program allocates nothing.
func (g *gate) allZero() bool {
	return slices.ContainsFunc(g.Changes, func(c *Change) bool {
		return c.onBothSides() && c.Old.Value == 0 && c.New.Value == 0
	})
}
