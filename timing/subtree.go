package timing

import (
	"github.com/timingview/timingview/internal/events"
	"github.com/timingview/timingview/internal/notes"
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
		return events.NewLog(labels.Info{})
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
	return &subtree{events.SubtreeInPlace(window, labels.Span{ID: id, Root: root}), id, root, whole}
}

// A subtree picks one span and its descendants from a window of events.
type subtree struct {
	labels.Source
	id, root labels.SpanID
	whole    bool
}

func (s *subtree) Replay(sink labels.Sink) error {
	pick := &picker{Forwarder: events.Forward(sink, events.SamePath, nil), top: s.id, root: s.root}
	err := s.Source.Replay(pick)
	if !pick.found || !s.whole {
		notes.Say(sink, "subtree-not-whole", "the span is too old or too large to have been kept whole: "+
			"its earliest descendants are missing, and may count as self time", "")
	}
	return err
}

// A picker mends the roots of a subtree. A lane does not restate its open spans,
// so a span there whose ancestors began before the window seems to have another.
type picker struct {
	events.Forwarder
	top, root labels.SpanID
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

func (p *picker) Begin(s *labels.Span) {
	p.found = p.found || s.ID == p.top
	p.To.Begin(p.rooted(s))
}

func (p *picker) End(s *labels.Span) { p.To.End(p.rooted(s)) }
