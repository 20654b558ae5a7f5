package diff

import (
	"math"
	"slices"

	"github.com/timingview/timingview/labels"
	"github.com/timingview/timingview/timing/tree"
)

// A quantity reads one number from the spans of a path in one run. It is NaN if
// they do not have it.
type quantity func(*labels.Stats) float64

func count(s *labels.Stats) float64 { return float64(s.Count) }
func wall(s *labels.Stats) float64  { return float64(s.Wall) }
func self(s *labels.Stats) float64  { return float64(s.Self) }

func concurrent(s *labels.Stats) float64 { return float64(s.Concurrent) }

// calls counts a batch as its iterations.
func calls(s *labels.Stats) float64 { return float64(max(s.Count, s.PerIteration.Iterations)) }

func known(value int64, ok bool) float64 {
	if !ok {
		return math.NaN()
	}
	return float64(value)
}

func (c *Change) cpu(s *labels.Stats) float64 {
	if c.Running {
		running, _ := s.Metric(labels.Running)
		return known(running.Total, running.Count == s.Count)
	}
	return known(s.CPU, s.HasCPU())
}

func (c *Change) selfCPU(s *labels.Stats) float64 {
	if c.Running {
		running, _ := s.Metric(labels.Running)
		return known(running.Self, running.Count == s.Count)
	}
	return known(s.SelfCPU, s.HasSelfCPU())
}

func (c *Change) selfWaiting(s *labels.Stats) float64 { return self(s) - c.selfCPU(s) }

func hasSpans(n *tree.Node) bool { return n != nil && n.Count > 0 }

// values returns a quantity in each run of one side, in rising order, NaN first.
func (c *Change) values(side int, q quantity) []float64 {
	values := make([]float64, len(c.nodes[side]))
	for run, n := range c.nodes[side] {
		if hasSpans(n) {
			values[run] = q(&n.Stats)
		}
	}
	slices.Sort(values)
	return values
}

// median is NaN if any run does not know the quantity.
func (c *Change) median(side int, q quantity) float64 {
	values := c.values(side, q)
	if math.IsNaN(values[0]) {
		return values[0]
	}
	return (values[(len(values)-1)/2] + values[len(values)/2]) / 2
}

func (c *Change) delta(q quantity) float64 { return c.median(1, q) - c.median(0, q) }

// measure sets Old, New and Running.
func (c *Change) measure() {
	// Both sides must use one clock.
	if math.IsNaN(c.delta(c.selfCPU)) {
		c.Running = true
		c.Running = !math.IsNaN(c.delta(c.selfCPU))
	}
	for side, f := range [2]*Figures{&c.Old, &c.New} {
		for _, n := range c.nodes[side] {
			if hasSpans(n) {
				f.Runs++
			}
		}
		f.Count, f.Wall, f.Self = c.median(side, count), c.median(side, wall), c.median(side, self)
		f.CPU, f.SelfCPU = c.median(side, c.cpu), c.median(side, c.selfCPU)
	}
}

// whole returns a node that stands for all of t, above its roots.
func whole(t *tree.Tree) *tree.Node {
	all := &tree.Node{Children: t.Roots}
	all.Metrics = new([labels.NumMetrics]labels.MetricStats)
	var add func(nodes []*tree.Node, outermost bool)
	add = func(nodes []*tree.Node, outermost bool) {
		for _, n := range nodes {
			all.Count += n.Count
			all.Self += n.Self
			all.SelfCPU += n.SelfCPU
			all.NoSelfCPU += n.NoSelfCPU
			if outermost {
				all.Wall += n.Wall
				all.CPU += n.CPU
				all.NoCPU += n.NoCPU
			}
			for m := labels.Metric(0); n.Metrics != nil && m < labels.NumMetrics; m++ {
				all.Metrics[m].Count += n.Metrics[m].Count
				all.Metrics[m].Self += n.Metrics[m].Self
				if outermost {
					all.Metrics[m].Total += n.Metrics[m].Total
				}
			}
			add(n.Children, outermost && n.Count == 0)
		}
	}
	add(t.Roots, true)
	return all
}
