package diff

import (
	"math"
	"slices"

	"github.com/timingview/timingview/labels"
)

// alpha is the chance of a false alarm, on any path, that each figure is allowed.
const alpha = 0.05

// plainGap is how far apart the sides of a large path must be for a change that
// needs no test. Two or three runs are too few for one, and must not hide it.
const plainGap = 0.1

// A yardstick holds what a change in one figure is measured against.
type yardstick struct {
	figure
	budget  budget
	scatter scatter
}

func (r *Report) judge() {
	var yardsticks []yardstick
	for _, f := range r.figures() {
		y := yardstick{figure: f}
		if slices.ContainsFunc(r.programs, (*program).tellsNoise) {
			y.scatter = newScatter(r.large(f.metric), f)
			for _, c := range r.Changes {
				y.budget.add(c.size(f))
			}
		}
		yardsticks = append(yardsticks, y)
	}
	for _, c := range r.Changes {
		c.judge(yardsticks)
	}
	for _, p := range r.programs {
		for i := range yardsticks {
			yardsticks[i].budget = budget{1, p.total().size(yardsticks[i].figure)}
		}
		p.total().judge(yardsticks)
	}
}

// large returns the paths whose self value of a metric is above the floor on both sides.
func (r *Report) large(m labels.Metric) (changes []*Change) {
	sum := figure{m, self, Sum}
	for _, p := range r.programs {
		for _, c := range p.changes[1:] {
			if c.onBothSides() && min(c.median(oldSide, sum), c.median(newSide, sum)) > p.floor {
				changes = append(changes, c)
			}
		}
	}
	return changes
}

// A finding is what became of one figure of a path.
type finding struct {
	delta, p float64
	stands   bool // it is no noise
	byCall   bool
}

// judge sets Status, Delta, P, ByCall and Cause.
func (c *Change) judge(yardsticks []yardstick) {
	c.Delta, c.P = c.New.Value-c.Old.Value, math.NaN()
	switch {
	case c.Old.Runs == 0 && c.New.Runs > 0:
		c.Status = New
		return
	case c.Old.Runs > 0 && c.New.Runs == 0:
		c.Status = Vanished
		return
	case math.IsNaN(c.Delta):
		c.Status = Unknown
		return
	}
	best, cpu := c.find(&yardsticks[0]), finding{}
	if len(yardsticks) > 1 && !math.IsNaN(c.New.SelfCPU-c.Old.SelfCPU) {
		cpu = c.find(&yardsticks[1])
		if !c.program.tellsNoise() && c.program.queue.explains(c) {
			best.stands = false
		}
		if cpu.stands && (!best.stands || math.Abs(cpu.delta) > math.Abs(best.delta)) {
			best = cpu
		}
	}
	c.Delta, c.P, c.ByCall = best.delta, best.p, best.byCall
	switch {
	case c.New.AtLeast && !c.Old.AtLeast && c.Delta <= 0, c.Old.AtLeast && !c.New.AtLeast && c.Delta >= 0:
		c.Status = Open
	case c.Delta == 0 && c.New.Value == c.Old.Value:
		c.Status = Same
	case c.Delta == 0 || !best.stands:
		c.Status = Noise
	case c.Delta > 0:
		c.Status = Slower
		c.explain(1, cpu.stands)
	default:
		c.Status = Faster
		c.explain(-1, cpu.stands)
	}
}

func (c *Change) find(y *yardstick) finding {
	f := y.figure
	if c.program.Stat == "" && c.sumHidesCalls(f) {
		f = f.perCall()
	}
	found := finding{p: math.NaN(), stands: true, byCall: f.stat == Avg}
	switch f {
	case c.program.ranked[0]:
		found.delta = c.New.Value - c.Old.Value
	case selfCPUTime:
		found.delta = c.New.SelfCPU - c.Old.SelfCPU
	default:
		found.delta = c.median(newSide, f) - c.median(oldSide, f)
	}
	if found.byCall {
		found.delta *= c.usual(oldSide, callCount)
	}
	if !c.program.tellsNoise() {
		return found
	}
	found.p, found.stands = 1, false
	if found.delta != 0 {
		var room [64]float64
		logs := c.logs(room[:], f).rising()
		found.p = logs.chance(2 * y.budget.factor(c.size(f)))
		found.stands = found.p <= alpha || c.isPlain(f, logs.gap(), y.scatter)
	}
	return found
}

// isPlain reports whether a gap between the sides is a change, whatever a test says.
func (c *Change) isPlain(f figure, gap float64, usual scatter) bool {
	if gap <= max(math.Log1p(plainGap), usual.margin()) || f.metric == labels.Wall && c.program.queue.explains(c) {
		return false
	}
	return c.usual(oldSide, f.summed())+c.usual(newSide, f.summed()) > 2*c.program.floor
}

// sumHidesCalls reports whether a sum says less than the cost of a call does: calls
// that grew dearer were fewer, or the other way round, or most runs lack the path.
func (c *Change) sumHidesCalls(sum figure) bool {
	before, after := c.Calls()
	switch {
	case c.parent == nil:
		return false
	case before == after || before == 0 || after == 0:
		return before+after == 0
	}
	// Both are put as if the calls had grown.
	time, calls := c.median(newSide, sum)/c.median(oldSide, sum), after/before
	if calls < 1 {
		time, calls = 1/time, 1/calls
	}
	return time < min(c.program.slack(), math.Sqrt(calls))
}
