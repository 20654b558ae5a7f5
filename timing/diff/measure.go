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
func wall(s *labels.Stats) float64  { return s.Measure(labels.Wall).Total.Float64() }
func self(s *labels.Stats) float64  { return s.Measure(labels.Wall).Self.Float64() }

func concurrent(s *labels.Stats) float64 { return float64(s.Flagged(labels.Concurrent)) }

// calls counts a batch as its iterations.
func calls(s *labels.Stats) float64 { return float64(max(s.Count, s.PerIteration.Iterations)) }

func known(value labels.Sum, ok bool) float64 {
	if !ok {
		return math.NaN()
	}
	return value.Float64()
}

// clock returns the metric that stands for CPU time.
func (c *Change) clock() labels.Metric {
	if c.Running {
		return labels.Running
	}
	return labels.CPU
}

func (c *Change) cpu(s *labels.Stats) float64 {
	sums := s.Measure(c.clock())
	return known(sums.Total, sums.Count == s.Count)
}

func (c *Change) selfCPU(s *labels.Stats) float64 {
	sums := s.Measure(c.clock())
	return known(sums.Self, sums.SelfCount == s.Count)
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

// allHave reports whether every span on both sides has a self value of a metric.
func (c *Change) allHave(m labels.Metric) bool {
	lacks := func(n *tree.Node) bool { return hasSpans(n) && !report.Self(&n.Stats, m).Whole() }
	return !slices.ContainsFunc(c.nodes[0], lacks) && !slices.ContainsFunc(c.nodes[1], lacks)
}

// measure sets Old, New and Running.
func (c *Change) measure() {
	// Both sides must use one clock.
	c.Running = !c.allHave(labels.CPU) && c.allHave(labels.Running)
	for side, f := range [2]*Figures{&c.Old, &c.New} {
		for _, n := range c.nodes[side] {
			if hasSpans(n) {
				f.Runs++
				f.AtLeast = f.AtLeast || report.Total(&n.Stats, labels.Wall).AtLeast() || n.Wall < 0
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
