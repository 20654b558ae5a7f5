package diff

import (
	"math"
	"slices"

	"github.com/timingview/timingview/internal/report"
	"github.com/timingview/timingview/labels"
	"github.com/timingview/timingview/timing/tree"
)

// A figure is one number that a path has in each run.
type figure struct {
	metric labels.Metric
	part   part
	// stat is Sum, Avg or a percentile.
	stat Stat
}

// A part says what a figure reads of its metric.
type part uint8

const (
	total part = iota
	self
	selfWaiting // wall time less CPU time, whatever the metric
	spans
	calls // spans, with a batch counted as its iterations
)

var (
	wallTime    = figure{labels.Wall, total, Sum}
	selfTime    = figure{labels.Wall, self, Sum}
	cpuTime     = figure{labels.CPU, total, Sum}
	selfCPUTime = figure{labels.CPU, self, Sum}
	waitingTime = figure{labels.Wall, selfWaiting, Sum}
	spanCount   = figure{labels.Wall, spans, Sum}
	callCount   = figure{labels.Wall, calls, Sum}
)

func (f figure) perCall() figure { return figure{f.metric, f.part, Avg} }
func (f figure) summed() figure  { return figure{f.metric, f.part, Sum} }

// describe names a figure of a path, or of a whole run.
func (f figure) describe(whole bool) string {
	what := f.metric.String()
	switch f.metric {
	case labels.Wall:
		what = "wall time"
	case labels.CPU:
		what = "CPU time"
	}
	switch {
	case f.part == self && whole:
		what += " on all tracks"
	case f.part == self:
		what = "self " + what
	}
	switch f.stat {
	case Sum:
		return what
	case Avg:
		return what + " per call"
	}
	return string(f.stat) + " of " + what
}

// figures returns those that paths are ranked by. The first is their Value.
func (o Options) figures() []figure {
	if o.Stat.Quantile() > 0 {
		return []figure{{o.Metric, total, o.Stat}}
	}
	stat := Sum
	if o.Stat == Avg {
		stat = Avg
	}
	if o.Metric != labels.Wall {
		return []figure{{o.Metric, self, stat}}
	}
	return []figure{{labels.Wall, self, stat}, {labels.CPU, self, stat}}
}

// read returns a figure of the spans of one run, or NaN if they do not have it.
func (c *Change) read(s *labels.Stats, f figure) float64 {
	switch f.stat {
	case Sum:
		return c.sum(s, f.metric, f.part)
	case Avg:
		return c.sum(s, f.metric, f.part) / c.sum(s, f.metric, calls)
	}
	if v, ok := s.QuantileOf(f.metric, f.stat.Quantile()); ok {
		return v
	}
	return math.NaN()
}

func (c *Change) sum(s *labels.Stats, m labels.Metric, p part) float64 {
	switch p {
	case spans:
		return float64(s.Count)
	case calls:
		return float64(max(s.Count, s.PerIteration.Iterations))
	case selfWaiting:
		return c.sum(s, labels.Wall, self) - c.sum(s, labels.CPU, self)
	}
	if m == labels.CPU && c.Running {
		m = labels.Running
	}
	// The fields are the quick way to the sums that fit in them.
	var field int64 = math.MaxInt64
	switch {
	case m == labels.Wall && p == total:
		field = s.Wall
	case m == labels.Wall:
		field = s.Self
	case m == labels.CPU && p == total && s.HasCPU():
		field = s.CPU
	case m == labels.CPU && p == self && s.HasSelfCPU():
		field = s.SelfCPU
	}
	if field < math.MaxInt64 {
		return float64(max(field, 0))
	}
	sum, own := report.Both(s, m)
	if p == self {
		sum = own
	}
	if m != labels.Wall && !sum.Whole() {
		return math.NaN()
	}
	return sum.Float64()
}

func hasSpans(n *tree.Node) bool { return n != nil && n.Count > 0 }

// values appends a figure in each run of one side, in rising order, NaN first. A run
// that lacks the path has a sum of zero, and no other figure.
func (c *Change) values(into []float64, side int, f figure) []float64 {
	start := len(into)
	for _, n := range c.nodes(side) {
		if hasSpans(n) {
			into = append(into, c.read(&n.Stats, f))
		} else if f.stat == Sum {
			into = append(into, 0)
		}
	}
	slices.Sort(into[start:])
	return into
}

func (c *Change) median(side int, f figure) float64 {
	if nodes := c.nodes(side); len(nodes) == 1 && hasSpans(nodes[0]) {
		return c.read(&nodes[0].Stats, f)
	}
	var room [32]float64
	return median(c.values(room[:0], side, f))
}

// median returns that of values in rising order: 0 if there are none, and NaN if any is.
func median(values []float64) float64 {
	switch {
	case len(values) == 0:
		return 0
	case math.IsNaN(values[0]):
		return values[0]
	}
	return (values[(len(values)-1)/2] + values[len(values)/2]) / 2
}

// usual returns the median of a sum over only the runs that have the path.
func (c *Change) usual(side int, f figure) float64 {
	var room [32]float64
	values := c.values(room[:0], side, f)
	if len(values) > 0 && math.IsNaN(values[0]) {
		return values[0]
	}
	return median(values[len(values)-c.side(side).Runs:])
}

func (c *Change) side(side int) *Figures {
	if side == oldSide {
		return &c.Old
	}
	return &c.New
}

func (c *Change) onBothSides() bool { return c.Old.Runs > 0 && c.New.Runs > 0 }

// all reports whether something holds of the spans in every run on both sides.
func (c *Change) all(holds func(*labels.Stats) bool) bool {
	return !slices.ContainsFunc(c.row(), func(n *tree.Node) bool { return hasSpans(n) && !holds(&n.Stats) })
}

// measure sets Name, Old, New and Running.
func (c *Change) measure() {
	// Both sides must use one clock.
	c.Running = !c.all((*labels.Stats).HasSelfCPU) &&
		c.all(func(s *labels.Stats) bool { return report.Self(s, labels.Running).Whole() })
	for side := range 2 {
		f := c.side(side)
		for _, n := range c.nodes(side) {
			if n != nil {
				c.Name = n.Name
			}
			if hasSpans(n) {
				f.Runs++
				f.AtLeast = f.AtLeast || n.Flagged(labels.Open) > 0 || !n.HasCPU() && report.Total(&n.Stats, labels.Wall).Partial
			}
		}
		f.Count, f.Wall, f.Self = c.median(side, spanCount), c.median(side, wallTime), c.median(side, selfTime)
		f.CPU, f.SelfCPU = c.median(side, cpuTime), c.median(side, selfCPUTime)
		f.Value = f.Self
		if value := c.program.ranked[0]; value != selfTime {
			f.Value = c.median(side, value)
		}
	}
}
