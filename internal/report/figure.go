// Package report works out what reports say, whatever their format: which figures
// are known or only lower bounds, the columns and their order, and the notes.
package report

import (
	"math"
	"slices"

	"github.com/timingview/timingview/labels"
	"github.com/timingview/timingview/timing/tree"
)

// A Figure is a sum, and how far it can be trusted. The zero value is unknown.
type Figure struct {
	labels.Sum
	Known   bool
	Running bool // it is the Go scheduler's running time, in the place of CPU time
	Bound
}

// A Bound says why a figure is only a lower bound, if it is.
type Bound struct {
	Partial bool // some of the spans lack it
	Open    bool // some of the spans had not ended
}

// AtLeast reports whether f is only a lower bound.
func (f Figure) AtLeast() bool { return f.Known && (f.Partial || f.Open) }

// Whole reports whether every span has its part in f.
func (f Figure) Whole() bool { return f.Known && !f.Partial }

// Total returns the total of a metric.
func Total(s *labels.Stats, m labels.Metric) Figure {
	total, _ := Both(s, m)
	return total
}

// Self returns the self value of a metric.
func Self(s *labels.Stats, m labels.Metric) Figure {
	_, self := Both(s, m)
	return self
}

// Both returns the total and the self value of a metric.
func Both(s *labels.Stats, m labels.Metric) (total, self Figure) {
	sums, open := s.Measure(m), s.Flagged(labels.Open) > 0
	return Figure{Sum: sums.Total, Known: sums.Count > 0, Bound: Bound{sums.Count < s.Count, open}},
		Figure{Sum: sums.Self, Known: sums.SelfCount > 0, Bound: Bound{sums.SelfCount < s.Count, open}}
}

// CPU returns the total and the self CPU time, each by the rule of [OrRunning].
func CPU(s *labels.Stats) (total, self Figure) {
	total, self = Both(s, labels.CPU)
	var running, selfRunning Figure
	if s.Metrics().Has(labels.Running) {
		running, selfRunning = Both(s, labels.Running)
	}
	return OrRunning(total, running), OrRunning(self, selfRunning)
}

// OrRunning returns the kernel's CPU time if every span has it, or else the Go
// scheduler's running time if every span has that. Otherwise it is unknown.
func OrRunning(cpu, running Figure) Figure {
	switch {
	case cpu.Whole():
		return cpu
	case running.Whole():
		running.Running = true
		return running
	}
	return Figure{}
}

// Rounded returns the sum that is nearest to v, which is finite.
func Rounded(v float64) labels.Sum {
	if math.Abs(v) < 1<<63 {
		return labels.SumOf(int64(math.Round(v)))
	}
	high := math.Floor(v / (1 << 64))
	return labels.Sum{High: int64(high), Low: uint64(v - high*(1<<64))}
}

// MainReason returns what some spans blocked on most, and its share of their
// blocked time. That is 0 if they never blocked.
func MainReason(s *labels.Stats) (reason labels.Metric, share float64) {
	for m := range labels.Reasons.Metrics().All() {
		if part := Total(s, m).Float64() / Total(s, labels.Blocked).Float64(); part > share {
			reason, share = m, part
		}
	}
	return reason, share
}

// Outermost sums the highest nodes that have spans. It has no quantiles.
func Outermost(nodes []*tree.Node) *labels.Stats {
	sums := new(labels.Stats)
	sums.SetHistogram(nil)
	for _, n := range nodes {
		if n.Count > 0 {
			sums.Merge(&n.Stats)
		} else {
			sums.Merge(Outermost(n.Children()))
		}
	}
	return sums
}

// Shares returns a row for each label, and the wall time that they are parts of:
// that of the label total or, if that is empty, of all the outermost spans.
func Shares(t *tree.Tree, total string) (rows []tree.Row, whole float64) {
	rows = t.Flat()
	if total == "" {
		whole = Total(Outermost(t.Roots), labels.Wall).Float64()
	} else if i := slices.IndexFunc(rows, func(r tree.Row) bool { return r.Name == total }); i >= 0 {
		whole = Total(&rows[i].Stats, labels.Wall).Float64()
	}
	return rows, whole
}
