package timing

import (
	"github.com/timingview/timingview/labels"
)

// Subtree returns s and every occurrence under it, on any track, to dump or
// export. Call it just after End, as a collector does to log each cycle. It
// needs no file, and holds a copy of the newest events: seldom over 16 MiB.
//
// A recorder keeps about its newest million spans one by one. If s is older or
// larger than that, the result has what is left, and a note.
func (s Span) Subtree() labels.Source {
	r := s.recorder()
	if r == nil {
		return labels.NewLog(labels.Info{})
	}
	return r.subtree(s.id, s.root)
}

func (r *Recorder) subtree(id, root labels.SpanID) labels.Source {
	window, whole := r.store.HoldSince(r.describe(), id, r.flush)
	if !whole && r.path == "" {
		// Only what was folded knows the spans that are open in a lane, and the
		// attributes of any. In memory all the history is about a window's size.
		window = r.store.Hold(r.describe(), r.flush)
	}
	return &subtree{window, id, root, whole}
}

// A subtree picks one span and its descendants from a window of events.
type subtree struct {
	labels.Source
	id, root labels.SpanID
	whole    bool
}

func (s *subtree) Replay(sink labels.Sink) error {
	pick := &picker{sink: sink, top: s.id, root: s.root}
	if s.id != s.root {
		// Tracks come in any order, so the parents must all be known first.
		links := &parents{root: s.root, of: map[labels.SpanID]labels.SpanID{}}
		if err := s.Source.Replay(links); err != nil {
			return err
		}
		pick.parents = links.of
	}
	pick.open = map[labels.SpanID]struct{}{}
	err := s.Source.Replay(pick)
	if !pick.found || !s.whole {
		sink.Note(labels.Note{Text: "the span is too old or too large to have been kept whole: " +
			"its earliest descendants are missing, and may count as self time"})
	}
	return err
}

// mayDescend reports whether s can be below root. A lane does not restate its
// open spans, so a span there whose ancestors began before the window seems to
// have another root.
func mayDescend(s *labels.Span, root labels.SpanID) bool { return s.Root == root || s.Track.Loose }

type parents struct {
	labels.Discard
	root labels.SpanID
	of   map[labels.SpanID]labels.SpanID
}

func (p *parents) Begin(s *labels.Span) {
	if mayDescend(s, p.root) {
		p.of[s.ID] = s.Parent
	}
}

// A picker passes on the spans under top, and their marks.
type picker struct {
	labels.Discard
	sink      labels.Sink
	top, root labels.SpanID
	parents   map[labels.SpanID]labels.SpanID // nil if top is a root
	open      map[labels.SpanID]struct{}
	found     bool
	mended    labels.Span
}

func (p *picker) rooted(s *labels.Span) *labels.Span {
	if s.Root == p.root {
		return s
	}
	p.mended = *s
	p.mended.Root = p.root
	return &p.mended
}

// under reports whether a span is top or below it. It points the spans that it
// passes straight at the answer, so that deep trees take linear time.
func (p *picker) under(s *labels.Span) bool {
	if !mayDescend(s, p.root) || p.parents == nil {
		return s.Root == p.root
	}
	found := s.ID
	for found != p.top && found != 0 {
		found = p.parents[found]
	}
	for id := s.ID; id != found; {
		id, p.parents[id] = p.parents[id], found
	}
	return found == p.top
}

func (p *picker) Begin(s *labels.Span) {
	if p.under(s) {
		p.open[s.ID] = struct{}{}
		p.found = p.found || s.ID == p.top
		p.sink.Begin(p.rooted(s))
	}
}

func (p *picker) End(s *labels.Span) {
	if _, ok := p.open[s.ID]; ok {
		delete(p.open, s.ID)
		p.sink.End(p.rooted(s))
	}
}

func (p *picker) Mark(m *labels.Mark) {
	if _, ok := p.open[m.Span]; ok {
		p.sink.Mark(m)
	}
}
