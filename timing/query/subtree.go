package query

import (
	"github.com/timingview/timingview/internal/events"
	"github.com/timingview/timingview/labels"
)

// maxKept is how many events of subtrees are in memory at a time, at about 200
// bytes each.
const maxKept = 100_000

// subtrees returns a source for each of some spans of src. It also shows each
// span of src to see, which so needs no reading of its own.
//
// To read src for each would be slow when there are many, and to keep them all
// would be unbounded. So neighbours form batches of at most room events. A batch
// is read in one go and kept until another is needed, and a subtree that is too
// large for one streams from src.
func subtrees(src labels.Source, roots []labels.Span, room int, see events.OnEnd) ([]labels.Source, error) {
	f := newForest(src, roots)
	// Most often all fit in one batch, which is then read while it is measured.
	left, sizes := room, make([]sizer, len(roots))
	sinks, logs := map[labels.SpanID]labels.Sink{}, map[labels.SpanID]*events.Log{}
	for i, root := range roots {
		sizes[i] = sizer{Log: events.NewLog(labels.Info{Paths: f.paths}), left: &left}
		sinks[root.ID], logs[root.ID] = &sizes[i], sizes[i].Log
	}
	pick, err := f.picker.Sink(sinks)
	if err != nil {
		return nil, err
	}
	if err := src.Replay(&events.Tee{pick, see}); err != nil {
		return nil, err
	}
	sources := make([]labels.Source, len(roots))
	open := new(batch)
	if left >= 0 {
		f.loaded, f.logs = open, logs
	}
	for i, root := range roots {
		var b *batch
		if size := sizes[i].n; size <= room {
			if open.size+size > room {
				open = new(batch)
			}
			b = open
			b.roots, b.size = append(b.roots, root.ID), b.size+size
		}
		sources[i] = &events.Derived{From: src, Paths: f.paths, Play: func(sink labels.Sink) error {
			if b == nil {
				return f.replay(map[labels.SpanID]labels.Sink{root.ID: sink})
			}
			if err := f.load(b); err != nil {
				return err
			}
			return f.logs[root.ID].Replay(sink)
		}}
	}
	return sources, nil
}

// A forest reads the subtrees of some spans.
type forest struct {
	src    labels.Source
	picker *events.Picker
	paths  *labels.Paths // of the subtrees
	loaded *batch
	logs   map[labels.SpanID]*events.Log // of loaded
}

type batch struct {
	roots []labels.SpanID
	size  int
}

func newForest(src labels.Source, roots []labels.Span) *forest {
	isRoot := map[labels.PathID]bool{}
	for _, root := range roots {
		isRoot[root.Path] = true
	}
	within := events.NewPathMap(src.Info().Paths, false, func(parent bool, path labels.PathID, _ string) bool {
		return parent || isRoot[path]
	})
	picker := events.NewPicker(src, roots, within.At)
	return &forest{src: src, picker: picker, paths: picker.Paths()}
}

func (f *forest) load(b *batch) error {
	if f.loaded == b {
		return nil
	}
	f.loaded, f.logs = nil, map[labels.SpanID]*events.Log{}
	sinks := map[labels.SpanID]labels.Sink{}
	for _, id := range b.roots {
		f.logs[id] = events.NewLog(labels.Info{Paths: f.paths})
		sinks[id] = &sizer{Log: f.logs[id], left: new(b.size)}
	}
	err := f.replay(sinks)
	if err == nil {
		f.loaded = b
	}
	return err
}

// replay sends the subtrees of some roots, each to its own sink.
func (f *forest) replay(sinks map[labels.SpanID]labels.Sink) error {
	pick, err := f.picker.Sink(sinks)
	if err != nil {
		return err
	}
	return f.src.Replay(pick)
}

// A sizer counts a subtree's events, and logs them while there is room.
type sizer struct {
	*events.Log
	n    int
	left *int // shared with the other subtrees
}

// WantsCode asks for waits and samples, which explain a subtree.
func (*sizer) WantsCode() bool { return true }

func (s *sizer) fits() bool {
	s.n++
	*s.left = max(*s.left-1, -1)
	return *s.left >= 0
}

func (s *sizer) Begin(span *labels.Span) {
	if s.fits() {
		s.Log.Begin(span)
	}
}

func (s *sizer) End(span *labels.Span) {
	if s.fits() {
		s.Log.End(span)
	}
}

func (s *sizer) Event(e labels.Event) {
	if s.fits() {
		s.Log.Event(e)
	}
}
