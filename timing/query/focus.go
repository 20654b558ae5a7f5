package query

import (
	"strings"

	"github.com/timingview/timingview/labels"
)

func focus(src labels.Source, patterns []string) *stage {
	from, to := src.Info().Paths, labels.NewPaths()
	tops := outermost(from, matcher(patterns))
	within := func(path labels.PathID) bool { return tops.at(path) != labels.Root }
	paths := newPathMap(from, labels.Root, func(parent, path labels.PathID, name string) labels.PathID {
		if !within(path) {
			return labels.Root
		}
		return to.Child(parent, name)
	})
	lineage := &lineage{src: src, within: within, choose: func(s *labels.Span) *anchor {
		if tops.at(s.Path) != s.Path {
			return nil
		}
		return new(anchor)
	}}
	return &stage{src: src, paths: to, replay: func(sink labels.Sink) error {
		if err := lineage.prepare(); err != nil {
			return err
		}
		f := &focusSink{Sink: sink, walk: lineage.walk(), paths: paths, to: to}
		err := src.Replay(f)
		if !f.found {
			sink.Note(labels.Note{Text: "no label matches the focus", Name: strings.Join(patterns, ", ")})
		}
		return err
	}}
}

type focusSink struct {
	labels.Sink
	walk
	paths *pathMap[labels.PathID]
	to    *labels.Paths
	found bool
	span  labels.Span
}

func (f *focusSink) move(s *labels.Span, a *anchor) *labels.Span {
	f.span = *s
	f.span.Path, f.found = f.paths.at(s.Path), true
	if a = a.chosen(); a != nil {
		a.reroot(&f.span)
	}
	return &f.span
}

func (f *focusSink) Begin(s *labels.Span) {
	if f.within(s.Path) {
		f.Sink.Begin(f.move(s, f.begin(s)))
	}
}

func (f *focusSink) End(s *labels.Span) {
	if f.within(s.Path) {
		f.Sink.End(f.move(s, f.end(s)))
	}
}

func (f *focusSink) Mark(m *labels.Mark) {
	out := *f.open.place(m)
	out.Label = f.to.Child(labels.Root, f.paths.paths.Name(m.Label))
	f.Sink.Mark(&out)
}

func (f *focusSink) Totals(path labels.PathID, s *labels.Stats) {
	if !f.within(path) {
		return
	}
	out := *s
	path, f.found = f.paths.at(path), true
	if f.to.Depth(path) == 1 {
		out.Concurrent = 0
	}
	f.Sink.Totals(path, &out)
}
