package diff

import (
	"math"
	"slices"

	"github.com/timingview/timingview/internal/report"
	"github.com/timingview/timingview/labels"
	"github.com/timingview/timingview/timing/tree"
)

// A quantity reads one number from the spans of a path in one run. It is NaN if
// they do not have it.
type quantity func(*labels.Stats) float64

func count(s *labels.Stats) float64 { return float64(s.Count) }
func wall(s *labels.Stats) float64  { return exact(s.Wall, s, labels.Wall, report.Total) }
func self(s *labels.Stats) float64  { return exact(s.Self, s, labels.Wall, report.Self) }

// exact returns a field of s, or the sum that is too large for it.
func exact(field int64, s *labels.Stats, m labels.Metric, of func(*labels.Stats, labels.Metric) report.Figure) float64 {
	if field < math.MaxInt64 {
		return float64(max(field, 0))
	}
	return of(s, m).Float64()
}

func concurrent(s *labels.Stats) float64 { return float64(s.Flagged(labels.Concurrent)) }

// calls counts a batch as its iterations.
func calls(s *labels.Stats) float64 { return float64(max(s.Count, s.PerIteration.Iterations)) }

func known(value labels.Sum, ok bool) float64 {
	if !ok {
		return math.NaN()
	}
	return value.Float64()
}

func (c *Change) cpu(s *labels.Stats) float64 {
	if c.Running || !s.HasCPU() {
		running := report.Total(s, labels.Running)
		return known(running.Sum, c.Running && running.Whole())
	}
	return exact(s.CPU, s, labels.CPU, report.Total)
}

func (c *Change) selfCPU(s *labels.Stats) float64 {
	if c.Running || !s.HasSelfCPU() {
		running := report.Self(s, labels.Running)
		return known(running.Sum, c.Running && running.Whole())
	}
	return exact(s.SelfCPU, s, labels.CPU, report.Self)
}

func (c *Change) selfWaiting(s *labels.Stats) float64 { return self(s) - c.selfCPU(s) }

func hasSpans(n *tree.Node) bool { return n != nil && n.Count > 0 }

// values returns a quantity in each run of one side, in rising order, NaN first.
func (c *Change) values(into []float64, side int, q quantity) []float64 {
	for _, n := range c.nodes[side] {
		value := 0.0
		if hasSpans(n) {
			value = q(&n.Stats)
		}
		into = append(into, value)
	}
	slices.Sort(into)
	return into
}

// median is NaN if any run does not know the quantity.
func (c *Change) median(side int, q quantity) float64 {
	var room [16]float64
	values := c.values(room[:0], side, q)
	if math.IsNaN(values[0]) {
		return values[0]
	}
	return (values[(len(values)-1)/2] + values[len(values)/2]) / 2
}

func (c *Change) delta(q quantity) float64 { return c.median(1, q) - c.median(0, q) }

// all reports whether something holds of the spans in every run on both sides.
func (c *Change) all(holds func(*labels.Stats) bool) bool {
	fails := func(n *tree.Node) bool { return hasSpans(n) && !holds(&n.Stats) }
	return !slices.ContainsFunc(c.nodes[0], fails) && !slices.ContainsFunc(c.nodes[1], fails)
}

// measure sets Old, New and Running.
func (c *Change) measure() {
	// Both sides must use one clock.
	c.Running = !c.all((*labels.Stats).HasSelfCPU) &&
		c.all(func(s *labels.Stats) bool { return report.Self(s, labels.Running).Whole() })
	for side, f := range [2]*Figures{&c.Old, &c.New} {
		for _, n := range c.nodes[side] {
			if hasSpans(n) {
				f.Runs++
				f.AtLeast = f.AtLeast || n.Flagged(labels.Open) > 0 || !n.HasCPU() && report.Total(&n.Stats, labels.Wall).Partial
			}
		}
		f.Count, f.Wall, f.Self = c.median(side, count), c.median(side, wall), c.median(side, self)
		f.CPU, f.SelfCPU = c.median(side, c.cpu), c.median(side, c.selfCPU)
	}
}

// whole returns a node that stands for all of t, and has no children. Its totals
// are those of the outermost spans, and its self values those of all.
func whole(t *tree.Tree) *tree.Node {
	var all tree.Node
	all.SetHistogram(nil)
	outermost := report.Outermost(t.Roots)
	for n := range t.All() {
		all.Merge(&n.Stats)
	}
	for m := range (labels.Clocks.Metrics() | all.Metrics()).All() {
		sums, outer := all.Measure(m), outermost.Measure(m)
		sums.Total, sums.Count = outer.Total, all.Count-(outermost.Count-outer.Count)
		all.SetMeasure(m, sums)
	}
	return &all
}
