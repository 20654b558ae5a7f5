package query

import (
	"strings"

	"github.com/timingview/timingview/labels"
	"github.com/timingview/timingview/timing/tree"
)

// invert turns paths around, to at most limit levels if that is not 0. With
// keepRoot, the first name of each stays first.
func invert(src labels.Source, keepRoot bool, limit int) *stage {
	paths := newGrafter(src.Info().Paths)
	return &stage{src: src, paths: paths.to, replay: func(sink labels.Sink) error {
		in := &invertSink{Fold: tree.Fold{NoHistograms: true}, out: sink, paths: paths}
		if err := src.Replay(in); err != nil {
			return err
		}
		t := in.Finish(src.Info())
		inv := inversion{paths: paths.to, limit: limit}
		if keepRoot {
			inv.floor = 1
		}
		inv.climb(inv.start(t))
		inv.send(sink)
		for _, n := range t.Notes() {
			// The inverted tree has the overflow node too, and counts it for itself.
			if !strings.Contains(n.Text, labels.Overflow) {
				sink.Note(n)
			}
		}
		return nil
	}}
}

// An invertSink folds spans and notes, and passes the rest on.
type invertSink struct {
	tree.Fold
	out   labels.Sink
	paths *grafter
}

func (v *invertSink) Gauge(g labels.Gauge) { v.out.Gauge(g) }

func (v *invertSink) Mark(m *labels.Mark) {
	m = v.paths.mark(m)
	m.Span = 0
	v.out.Mark(m)
}

type inversion struct {
	paths        *labels.Paths
	floor, limit int
	sums         []*labels.Stats // by inverted path
}

// A climber carries one node's self time from the node out through its callers.
type climber struct {
	from, next *tree.Node
	path       labels.PathID
}

func (v *inversion) start(t *tree.Tree) (climbers []climber) {
	base := labels.Root
	for n := range t.All() {
		if n.Depth < v.floor {
			base = v.paths.Child(labels.Root, n.Name)
		} else if n.Count > 0 {
			climbers = append(climbers, climber{n, n, base})
		}
	}
	return climbers
}

// climb goes level by level. An inverted tree can have as many nodes as the
// square of the depth, and so it is the outer callers that meet the cap on paths.
func (v *inversion) climb(climbers []climber) {
	for depth := v.floor + 1; len(climbers) > 0; depth++ {
		rest := climbers[:0]
		for _, c := range climbers {
			parent := c.path
			c.path = v.paths.Child(parent, c.next.Name)
			if c.next.Depth > v.floor && depth != v.limit && c.path != parent {
				rest = append(rest, climber{c.from, c.next.Parent, c.path})
			} else {
				v.at(c.path).Merge(ownTime(&c.from.Stats))
			}
		}
		climbers = rest
	}
}

// ownTime returns the self part of s. How it spreads over spans is not known.
func ownTime(s *labels.Stats) *labels.Stats {
	own := &labels.Stats{Count: s.Count, Wall: s.Self, CPU: s.SelfCPU, NoCPU: s.NoSelfCPU}
	own.Histogram.Forget()
	if s.Metrics != nil {
		own.Metrics = new([labels.NumMetrics]labels.MetricStats)
		for m, sums := range s.Metrics {
			own.Metrics[m] = labels.MetricStats{Count: sums.Count, Total: sums.Self}
		}
	}
	allSelf(own)
	return own
}

func (v *inversion) at(path labels.PathID) *labels.Stats {
	if missing := int(path) + 1 - len(v.sums); missing > 0 {
		v.sums = append(v.sums, make([]*labels.Stats, missing)...)
	}
	if v.sums[path] == nil {
		v.sums[path] = new(labels.Stats)
	}
	return v.sums[path]
}

// send passes on each path's sums, children first, and adds them to its parent's
// totals.
func (v *inversion) send(sink labels.Sink) {
	for i := len(v.sums) - 1; i > 0; i-- {
		path, s := labels.PathID(i), v.sums[i]
		if s == nil {
			continue
		}
		sink.Totals(path, s)
		v.sums[i] = nil
		if v.paths.Depth(path) <= v.floor+1 {
			continue
		}
		var share labels.Stats
		share.Merge(s)
		share.Self, share.SelfCPU, share.NoSelfCPU = 0, 0, s.NoCPU
		for m := labels.Metric(0); share.Metrics != nil && m < labels.NumMetrics; m++ {
			share.Metrics[m].Self = 0
		}
		v.at(v.paths.Parent(path)).Merge(&share)
	}
}
