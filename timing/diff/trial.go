package diff

import (
	"math"
	"strings"

	"github.com/timingview/timingview/internal/notes"
)

// A trial is one figure of a path that is large enough to judge.
type trial struct {
	*Change
	figure
	allowance
	// weight turns the figure into time, or whatever else the floor is of.
	weight float64
	size   float64
}

// stats returns what to judge of a trial's metric. Unless calls grew, the cost of one
// says all that the sum does.
func (t *trial) stats() []Stat {
	if t.program.Stat != "" {
		return []Stat{t.program.Stat}
	}
	before, after := t.values(nil, oldSide, callCount), t.values(nil, newSide, callCount)
	switch {
	case strings.HasSuffix(t.Name, notes.PartialSuffix):
		return []Stat{Avg} // its calls say only when it was switched off
	case t.parent == nil, t.batched, min(before[0], after[0]) == max(before[len(before)-1], after[len(after)-1]):
		return []Stat{Sum}
	case median(after) > median(before)*t.pace*inStep:
		return []Stat{Sum, Avg}
	}
	return []Stat{Avg}
}

// adjustedLogs returns the logarithms of a figure, less what the allowance covers.
func (t *trial) adjustedLogs(f figure, credit float64) pair {
	logs := pair{t.values(nil, oldSide, f), t.values(nil, newSide, f)}
	for i, v := range logs[oldSide] {
		logs[oldSide][i] = logOf(v + credit)
	}
	for i, v := range logs[newSide] {
		logs[newSide][i] = logOf(v / t.scale())
	}
	return logs
}

// counts reports whether growth reaches the floor. A path just above the floor must not
// double unseen because it was measured a little short, so there less will do.
func (t *trial) counts(from, growth float64) bool {
	from, growth = from*t.weight, growth*t.weight
	return growth > t.program.floor || from > t.program.floor*2/3 && growth > from/3
}

// credit returns what the old figure would have been higher by without the labels that
// are gone.
func (t *trial) credit() (credit float64) {
	if t.part != self {
		return 0
	}
	for _, child := range t.vanished {
		credit += child.median(oldSide, figure{t.metric, total, Sum})
	}
	if math.IsNaN(credit) {
		return math.Inf(1) // it may have been any
	}
	if t.stat == Avg {
		credit /= t.usual(oldSide, callCount)
	}
	return credit
}

// scale returns what to divide the new figure by, for loops that went round more often.
func (t *trial) scale() float64 {
	switch {
	case t.program.Stat != "":
		return 1
	case t.stat == Sum:
		return t.work * t.pace
	}
	return t.work
}
