package query

import (
	"github.com/timingview/timingview/internal/events"
	"github.com/timingview/timingview/internal/notes"
	"github.com/timingview/timingview/labels"
	"github.com/timingview/timingview/timing/tree"
)

// invert turns paths around, to at most limit levels if that is not 0. With
// keepRoot, the first name of each stays first.
func invert(src labels.Source, keepRoot bool, limit int) *events.Derived {
	paths := labels.NewPaths()
	return &events.Derived{From: src, Paths: paths, Play: func(sink labels.Sink) error {
		in := &invertSink{Fold: tree.Fold{NoHistograms: true}, out: sink}
		if err := src.Replay(in); err != nil {
			return err
		}
		t := in.Finish(src.Info())
		inv := inversion{paths: paths, limit: limit}
		if keepRoot {
			inv.floor = 1
		}
		inv.climb(inv.start(t))
		inv.send(sink)
		for _, n := range t.Notes() {
			// The inverted tree has the overflow node too, and counts it for itself.
			if n.Kind != notes.Overflow {
				sink.Event(events.Note(n))
			}
		}
		return nil
	}}
}

// An invertSink folds spans and notes, and passes on the events that have no path.
type invertSink struct {
	tree.Fold
	out labels.Sink
}

func (v *invertSink) Event(e labels.Event) {
	if _, isNote := e.Detail.(*labels.Note); isNote || e.Path != labels.Root {
		v.Fold.Event(e)
		return
	}
	e.Span = 0
	v.out.Event(e)
}

type inversion struct {
	paths        *labels.Paths
	floor, limit int
	sums         events.ByPath[*labels.Stats] // by inverted path
}

// A climber carries one node's self time from the node out through its callers.
type climber struct {
	from, next *tree.Node
	path       labels.PathID
}

func (v *inversion) start(t *tree.Tree) (climbers []climber) {
	base := labels.Root
	for n := range t.All() {
		if v.floor > 0 && n.Parent == nil {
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
			if v.hasCaller(c.next) && depth != v.limit && c.path != parent {
				rest = append(rest, climber{c.from, c.next.Parent, c.path})
			} else {
				v.at(c.path).Merge(ownTime(&c.from.Stats))
			}
		}
		climbers = rest
	}
}

// hasCaller reports whether n has a parent that is not kept as a root.
func (v *inversion) hasCaller(n *tree.Node) bool {
	return n.Parent != nil && (v.floor == 0 || n.Parent.Parent != nil)
}

// ownTime returns the self part of s. How it spreads over spans is not known.
func ownTime(s *labels.Stats) *labels.Stats {
	own := &labels.Stats{Count: s.Count}
	own.SetHistogram(nil)
	for m := range (labels.Clocks.Metrics() | s.Metrics()).All() {
		all := s.Measure(m)
		own.SetMeasure(m, labels.Measure{Count: all.SelfCount, SelfCount: all.SelfCount, Total: all.Self, Self: all.Self})
	}
	return own
}

func (v *inversion) at(path labels.PathID) *labels.Stats {
	place := v.sums.At(path)
	if *place == nil {
		*place = new(labels.Stats)
	}
	return *place
}

// send passes on each path's sums, children first, and adds them to its parent's
// totals.
func (v *inversion) send(sink labels.Sink) {
	for i := len(v.sums) - 1; i > 0; i-- {
		path, s := labels.PathID(i), v.sums[i]
		if s == nil {
			continue
		}
		sink.Event(events.Totals(path, s))
		v.sums[i] = nil
		if v.paths.Depth(path) <= v.floor+1 {
			continue
		}
		v.at(v.paths.Parent(path)).Merge(restate(s, func(m *labels.Measure) { m.Self = labels.Sum{} }))
	}
}
