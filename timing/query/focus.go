package query

import (
	"strings"

	"github.com/timingview/timingview/internal/events"
	"github.com/timingview/timingview/internal/notes"
	"github.com/timingview/timingview/labels"
)

func focus(src labels.Source, patterns []string) *events.Derived {
	from, to := src.Info().Paths, labels.NewPaths()
	tops := outermost(from, events.Matcher(patterns...))
	within := func(path labels.PathID) bool { return tops.At(path) != labels.Root }
	paths := events.NewPathMap(from, labels.Root, func(parent, path labels.PathID, name string) labels.PathID {
		if !within(path) {
			return labels.Root
		}
		return to.Child(parent, name)
	})
	lineage := &events.Lineage{Source: src, Within: within, Choose: func(s *labels.Span) *events.Anchor {
		if tops.At(s.Path) != s.Path {
			return nil
		}
		return new(events.Anchor)
	}}
	return &events.Derived{From: src, Paths: to, Play: func(sink labels.Sink) error {
		walk, err := lineage.Walk()
		if err != nil {
			return err
		}
		f := &focusSink{walk: walk, paths: paths, to: to}
		f.Forwarder = events.Forward(sink, func(e labels.Event) labels.PathID { return f.path(e.Path) }, walk)
		err = src.Replay(f)
		if !f.found {
			noteNoFocus(sink, patterns)
		}
		return err
	}}
}

func noteNoFocus(sink labels.Sink, patterns []string) {
	notes.Say(sink, notes.Unmatched, "no label matches the focus", strings.Join(patterns, ", "))
}

type focusSink struct {
	events.Forwarder
	walk  *events.Walk
	paths *events.PathMap[labels.PathID] // the root for those that are dropped
	to    *labels.Paths
	found bool
	span  labels.Span
}

func (f *focusSink) path(old labels.PathID) labels.PathID {
	path := f.paths.At(old)
	f.found = f.found || path != labels.Root
	return path
}

func (f *focusSink) move(s *labels.Span, path labels.PathID, a *events.Anchor) *labels.Span {
	f.span = *s
	f.span.Path = path
	if a != nil {
		a.Reroot(&f.span)
	}
	return &f.span
}

func (f *focusSink) Begin(s *labels.Span) {
	if path := f.path(s.Path); path != labels.Root {
		f.To.Begin(f.move(s, path, f.walk.Enter(s)))
	}
}

func (f *focusSink) End(s *labels.Span) {
	if path := f.path(s.Path); path != labels.Root {
		f.To.End(f.move(s, path, f.walk.Leave(s)))
	}
}

func (f *focusSink) Event(e labels.Event) {
	// A root is concurrent with nothing.
	if sums, ok := e.Detail.(*labels.Stats); ok && f.to.Depth(f.path(e.Path)) == 1 {
		root := restate(sums, func(m *labels.Measure) { m.Concurrent = labels.Sum{} })
		root.SetFlagged(labels.Concurrent, 0)
		e.Detail = root
	}
	f.Forwarder.Event(e)
}
