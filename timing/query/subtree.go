package query

import "github.com/timingview/timingview/labels"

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
func subtrees(src labels.Source, roots []labels.Span, room int, see func(*labels.Span)) ([]labels.Source, error) {
	f := newForest(src, roots)
	if err := f.lineage.prepare(); err != nil {
		return nil, err
	}
	// Most often all fit in one batch, which is then read while it is measured.
	left, sizes := room, make([]sizer, len(roots))
	sinks, logs := map[labels.SpanID]labels.Sink{}, map[labels.SpanID]*labels.Log{}
	for i, root := range roots {
		sizes[i] = sizer{Log: labels.NewLog(labels.Info{Paths: f.paths.to}), left: &left}
		sinks[root.ID], logs[root.ID] = &sizes[i], sizes[i].Log
	}
	if err := src.Replay(f.sink(sinks, see)); err != nil {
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
		sources[i] = &stage{src: src, paths: f.paths.to, replay: func(sink labels.Sink) error {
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
	lineage *lineage
	paths   *grafter
	loaded  *batch
	logs    map[labels.SpanID]*labels.Log // of loaded
}

type batch struct {
	roots []labels.SpanID
	size  int
}

func newForest(src labels.Source, roots []labels.Span) *forest {
	ids, rootPaths := map[labels.SpanID]bool{}, map[labels.PathID]bool{}
	for _, root := range roots {
		ids[root.ID], rootPaths[root.Path] = true, true
	}
	type place struct{ root, within bool }
	paths := src.Info().Paths
	places := newPathMap(paths, place{}, func(parent place, path labels.PathID, _ string) place {
		return place{rootPaths[path], parent.within || rootPaths[path]}
	})
	return &forest{paths: newGrafter(paths), lineage: &lineage{
		src:    src,
		within: func(path labels.PathID) bool { return places.at(path).within },
		choose: func(s *labels.Span) *anchor {
			if places.at(s.Path).root && ids[s.ID] {
				return new(anchor)
			}
			return nil
		},
	}}
}

func (f *forest) load(b *batch) error {
	if f.loaded == b {
		return nil
	}
	f.loaded, f.logs = nil, map[labels.SpanID]*labels.Log{}
	sinks := map[labels.SpanID]labels.Sink{}
	for _, id := range b.roots {
		f.logs[id] = labels.NewLog(labels.Info{Paths: f.paths.to})
		sinks[id] = f.logs[id]
	}
	err := f.replay(sinks)
	if err == nil {
		f.loaded = b
	}
	return err
}

// replay sends the subtrees of some roots, each to its own sink.
func (f *forest) replay(sinks map[labels.SpanID]labels.Sink) error {
	return f.lineage.src.Replay(f.sink(sinks, func(*labels.Span) {}))
}

func (f *forest) sink(sinks map[labels.SpanID]labels.Sink, see func(*labels.Span)) *forestSink {
	return &forestSink{walk: f.lineage.walk(), paths: f.paths, sinks: sinks, see: see}
}

type forestSink struct {
	labels.Discard
	walk
	paths *grafter
	sinks map[labels.SpanID]labels.Sink
	see   func(*labels.Span)
	span  labels.Span
}

func (f *forestSink) Begin(s *labels.Span) { f.send(s, f.begin(s), labels.Sink.Begin) }

func (f *forestSink) End(s *labels.Span) {
	f.see(s)
	f.send(s, f.end(s), labels.Sink.End)
}

// send passes an event to every subtree that holds it: in a recursion, several.
func (f *forestSink) send(s *labels.Span, a *anchor, event func(labels.Sink, *labels.Span)) {
	for a = a.chosen(); a != nil; a = a.up.chosen() {
		if sink := f.sinks[a.id]; sink != nil {
			f.span = *s
			f.span.Path = f.paths.graft(labels.Root, f.paths.from.Parent(a.path), s.Path)
			a.reroot(&f.span)
			event(sink, &f.span)
		}
	}
}

func (f *forestSink) Mark(m *labels.Mark) {
	in := f.open.find(m.Track, m.Span)
	if in == nil {
		return
	}
	for a := (*in).chosen(); a != nil; a = a.up.chosen() {
		if sink := f.sinks[a.id]; sink != nil {
			sink.Mark(f.paths.mark(m))
		}
	}
}

// A sizer counts a subtree's events, and logs them while there is room.
type sizer struct {
	*labels.Log
	n    int
	left *int // shared with the other subtrees
}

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

func (s *sizer) Mark(m *labels.Mark) {
	if s.fits() {
		s.Log.Mark(m)
	}
}
