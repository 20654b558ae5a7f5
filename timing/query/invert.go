package query

import (
	"slices"

	"github.com/timingview/timingview/internal/events"
	"github.com/timingview/timingview/internal/notes"
	"github.com/timingview/timingview/labels"
	"github.com/timingview/timingview/timing/tree"
)

// invert turns paths around, and applies the options that change with that: Focus,
// FoldRecursion and Depth. With ByTrack, the first name of each path stays first.
func invert(src labels.Source, o Options) *events.Derived {
	paths, focused := labels.NewPaths(), events.Matcher(o.Focus...)
	return &events.Derived{From: src, Paths: paths, Play: func(sink labels.Sink) error {
		in := &summingSink{Fold: tree.Fold{NoHistograms: true}, out: sink}
		if err := src.Replay(in); err != nil {
			return err
		}
		t := in.Finish(src.Info())
		if o.FoldRecursion {
			t = t.FoldRecursion()
		}
		inv := inversion{paths: paths, limit: o.Depth}
		if o.ByTrack {
			inv.floor = 1
		}
		climbers := inv.start(t)
		if len(o.Focus) > 0 {
			climbers = slices.DeleteFunc(climbers, func(c climber) bool {
				return !focused(c.from.Name) && !focused(unsplit(c.from.Name, o.Split))
			})
			claimCallees(climbers)
			if len(climbers) == 0 {
				noteNoFocus(sink, o.Focus)
			}
		}
		inv.climb(climbers)
		inv.send(sink)
		in.notes.Replay(sink)
		for _, n := range t.Notes() {
			// The inverted tree has the overflow node too, and counts it for itself.
			if n.Kind != notes.Overflow {
				sink.Event(events.Note(n))
			}
		}
		return nil
	}}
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

// claimCallees makes all of each node's time its self time, but for that of spans of
// its own name further in: those have callers of their own. Outer nodes come first.
func claimCallees(climbers []climber) {
	for _, c := range climbers {
		n := c.from
		outer := outerOfSameName(n)
		for m := range (labels.Clocks.Metrics() | n.Metrics()).All() {
			sums := n.Measure(m)
			sums.Self, sums.SelfCount = sums.Total, sums.Count
			n.SetMeasure(m, sums)
			if outer == nil || outer.Measure(m).Count == 0 {
				continue
			}
			rest := outer.Measure(m)
			rest.Self = rest.Self.Sub(sums.Total).Add(sums.Concurrent)
			if rest.Self.High < 0 { // as when context spans overlap
				rest.Self = labels.Sum{}
			}
			outer.SetMeasure(m, rest)
		}
	}
}

// outerOfSameName returns the nearest ancestor that has n's name and holds its time, or nil.
func outerOfSameName(n *tree.Node) *tree.Node {
	for inner := n; inner.Parent != nil && inner.Flagged(labels.Concurrent) < inner.Count; inner = inner.Parent {
		if inner.Parent.Name == n.Name {
			return inner.Parent
		}
	}
	return nil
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
