package store

import (
	"slices"
	"sort"
	"sync"

	"github.com/timingview/timingview/internal/events"
	"github.com/timingview/timingview/internal/notes"
	"github.com/timingview/timingview/labels"
	"github.com/timingview/timingview/timing/internal/wire"
)

// This file picks a subtree out of the chunks that subtree.go has gathered.

// Info implements labels.Source.
func (t *Subtree) Info() labels.Info { return t.info }

// Replay implements labels.Source.
func (t *Subtree) Replay(sink labels.Sink) error {
	r := replays.Get().(*replay)
	r.pick(t, sink)
	replays.Put(r)
	return nil
}

// A replay is the memory that reading a subtree needs. That is more than most subtrees
// hold, so it is pooled.
type replay struct {
	chunks chunksOf
	picker picker
}

var replays = sync.Pool{New: func() any { return new(replay) }}

// pick sends a sink the subtree, and leaves r ready for another.
func (r *replay) pick(t *Subtree, sink labels.Sink) {
	r.chunks.Subtree = t
	p := &r.picker
	p.start(&t.top, sink)
	if slices.ContainsFunc(t.entries, func(e entry) bool { return e.writer != t.top.Writer }) {
		// A span of another writer may come before its parent, so this takes several readings.
		p.takesAll = true
		_ = events.SubtreeInPlace(&r.chunks, labels.Span{ID: t.top.ID, Root: t.top.Root}).Replay(p) // they are in memory
	} else if d := r.chunks.decode(p); p.open > 0 {
		r.chunks.endOpen(d, p)
	}
	if p.topTrack == nil || !t.whole {
		notes.Say(sink, "subtree-not-whole", "the span is too old or too large to have been kept whole: "+
			"its earliest descendants are missing, and may count as self time", "")
	}
	r.chunks.Subtree, p.top, p.to = nil, nil, nil
}

// chunksOf is the source of all the events in a subtree's chunks.
type chunksOf struct {
	*Subtree
	current *entry // the one that is being decoded
	decoder wire.Decoder
}

func (t *chunksOf) Replay(sink labels.Sink) error {
	t.endOpen(t.decode(sink), sink)
	return nil
}

// decode returns the decoder that has the spans which are left open.
func (t *chunksOf) decode(sink labels.Sink) *wire.Decoder {
	d := &t.decoder
	d.Reset(t.info.Paths)
	if t.start != nil {
		d = t.start.Clone()
		d.BeginOpen(sink)
	}
	d.Quiet, d.Selective = true, true
	for i := range t.entries {
		t.current = &t.entries[i]
		t.entries[i].decode(d, nil, nil, sink)
	}
	t.current = nil
	d.Decode(wire.KindEvents, t.recent, false, sink)
	return d
}

func (t *chunksOf) endOpen(d *wire.Decoder, sink labels.Sink) {
	d.EndOpen(t.top.Readings, max(d.Latest, t.top.Until), sink)
}

// A picker passes on a subtree from the events of its top's writer. There ids rise, and
// so a parent comes before its children.
type picker struct {
	to       labels.Sink
	top      *Top
	takesAll bool      // the subtree has been picked already
	picked   []idRange // rising
	open     int       // how many of the picked spans have yet to end

	topTrack *labels.Track // nil until the top has begun
	topDepth int32
	placed   labels.Span
}

// An idRange has the ids from first up to next.
type idRange struct{ first, next labels.SpanID }

func (p *picker) start(top *Top, to labels.Sink) {
	p.to, p.top, p.takesAll, p.open, p.topTrack = to, top, false, 0, nil
	// A top that has been lost may still have its children here.
	p.picked = append(p.picked[:0], idRange{top.ID, top.ID + 1})
}

func (p *picker) has(id labels.SpanID) bool {
	if p.takesAll {
		return true
	}
	last := len(p.picked) - 1
	if id >= p.picked[last].first {
		return id < p.picked[last].next
	}
	return id >= p.picked[sort.Search(last, func(i int) bool { return id < p.picked[i].next })].first
}

func (p *picker) Begin(s *labels.Span) {
	last := &p.picked[len(p.picked)-1]
	switch {
	case s.ID == p.top.ID:
		p.topTrack, p.topDepth = s.Track, s.Depth
	case p.takesAll:
	case s.ID < last.next || s.Root != p.top.ID && !p.has(s.Parent):
		return
	case s.ID == last.next:
		last.next++
	default:
		p.picked = append(p.picked, idRange{s.ID, s.ID + 1})
	}
	p.open++
	p.to.Begin(p.place(s))
}

func (p *picker) End(s *labels.Span) {
	if p.has(s.ID) {
		p.open--
		p.to.End(p.place(s))
	}
}

func (p *picker) Event(e labels.Event) {
	if p.has(e.Span) {
		p.to.Event(e)
	}
}

// place counts a span's depth from the top, and mends its root. A lane does not restate
// its open spans, so a span there whose ancestors began in an earlier chunk seems to have
// another.
func (p *picker) place(s *labels.Span) *labels.Span {
	depth := s.Depth
	if s.Track == p.topTrack {
		depth = max(depth-p.topDepth, 0)
	}
	if s.Root == p.top.Root && s.Depth == depth {
		return s
	}
	p.placed = *s
	p.placed.Root, p.placed.Depth = p.top.Root, depth
	return &p.placed
}
