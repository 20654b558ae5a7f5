package wire

import (
	"github.com/timingview/timingview/internal/events"
	"github.com/timingview/timingview/internal/notes"
	"github.com/timingview/timingview/labels"
)

// NoteUnlisted is the note for open spans that State only counts.
var NoteUnlisted = notes.Define("unlisted",
	"span was open when the ring had no room to list it, and counts only up to then",
	"spans were open when the ring had no room to list them, and count only up to then")

// State writes a decoder's tracks, so that a decoder that reads them carries on
// exactly where d is. It lists as many tracks and open spans as room says, oldest
// first, and reports whether that was all. The open spans of the other tracks go
// into the totals with what they have run, and a reader passes over their ends.
//
// Its cost follows room, however much is open: d keeps a census while too much is.
func (w *Records) State(d *Decoder, room int) (whole bool) {
	var listed []*track
	passed := 0
	for t := range d.tracks.all {
		if size := 1 + t.openSpans(); size <= room {
			room -= size
			listed = append(listed, t)
			w.state(t)
		} else {
			passed++
		}
		if passed > room {
			break
		}
	}
	if len(listed) == len(d.tracks.byID) {
		d.census = nil
		return true
	}
	if d.census == nil {
		d.census = new(census)
		d.BeginOpen(d.census)
	}
	w.buf = w.record(recUnlisted, nil)
	for _, t := range listed {
		t.eachOpen(d.census.End)
	}
	NoteUnlisted.Send(w, "", d.census.send(d.Latest, w))
	for _, t := range listed {
		t.eachOpen(d.census.Begin)
	}
	return false
}

// A census is a sink that counts the open spans of each path, and sums their starts.
type census struct {
	labels.Discard
	byPath []struct{ open, starts int64 }
}

func (c *census) Begin(s *labels.Span) {
	if missing := int(s.Path) + 1 - len(c.byPath); missing > 0 {
		c.byPath = append(c.byPath, make([]struct{ open, starts int64 }, missing)...)
	}
	c.byPath[s.Path].open++
	c.byPath[s.Path].starts += s.Start
}

func (c *census) End(s *labels.Span) {
	c.byPath[s.Path].open--
	c.byPath[s.Path].starts -= s.Start
}

// send gives a sink the totals of the open spans, of which only wall time is known.
func (c *census) send(now int64, sink labels.Sink) (spans int64) {
	for path, sums := range c.byPath {
		if sums.open > 0 {
			s := events.Untimed(sums.open)
			s.SetFlagged(labels.Open, sums.open)
			s.SetMeasure(labels.Wall, labels.Measure{Count: sums.open, Total: labels.SumOf(max(sums.open*now-sums.starts, 0))})
			sink.Event(events.Totals(labels.PathID(path), &s))
			spans += sums.open
		}
	}
	return spans
}

func (w *Records) state(t *track) {
	p := Preamble{
		TrackHeader: TrackHeader{*t.Track, t.hasCPU, t.minCPUSpan > 0, t.hasAllocations, t.Parent, t.Root},
		Chunk:       t.chunks, Begun: t.begun, NextID: t.nextID, Goroutine: t.goroutine, Wall: t.wall, OffCPU: t.offCPU,
	}
	w.buf = AppendUints(p.Append(w.record(recState, nil)), uint64(t.floor), uint64(t.hidden))
	for i := range t.Spans {
		w.frame(t, &slot{Span: t.Spans[i], number: uint32(i)}, t.allocatedAt(i))
	}
	for _, s := range t.openSlots() {
		w.frame(t, s, &allocated{children: s.allocated})
	}
}

func (w *Records) frame(t *track, s *slot, a *allocated) {
	b := w.appendBegin(AppendUints(w.record(recFrame, nil), t.Track.ID, uint64(s.number)), &s.Span)
	b = AppendInts(b, s.Self, s.CPU, s.SelfCPU, int64(s.parent), s.children.Open, s.children.Since, s.children.Covered)
	var set labels.Metrics
	for m := labels.Metric(0); s.Values != nil && m < labels.NumMetrics; m++ {
		if s.Values.Self[m] != 0 {
			set |= 1 << m
		}
	}
	w.buf = appendValues(b, set, s.Values)
	if t.hasAllocations {
		w.buf = a.append(w.buf)
	}
}

func (d *Decoder) restoreTrack(r *reader) {
	p := &d.preamble
	p.decode(r, d.version)
	floor, hidden := int(r.upTo(MaxRestated)), int(r.upTo(maxDepth))
	if r.bad || d.tracks.byID[p.ID] != nil {
		r.fail()
		return
	}
	t := d.addTrack(&p.TrackHeader)
	t.follow(p)
	t.floor, t.hidden = floor, hidden
	d.Latest = max(d.Latest, t.wall)
	if before := d.beforeGap.byID[p.ID]; before != nil && *before.Track == *t.Track {
		t.Track = before.Track
	}
}

func (d *Decoder) restoreFrame(r *reader, sink labels.Sink) {
	t, index := d.tracks.byID[r.uint()], r.uint()
	s := slot{open: true, number: uint32(index)}
	d.decodeBegin(r, &s.Span)
	s.Self, s.CPU, s.SelfCPU = r.int(), r.int(), r.int()
	s.parent, s.children.Open, s.children.Since, s.children.Covered = int(r.int()), r.int(), r.int(), r.int()
	s.Values = d.values(r, new(labels.Values))
	if s.Values != nil {
		s.Values.Known = 0
	}
	var a allocated
	if t != nil && t.hasAllocations {
		a = r.allocated()
		s.allocated = a.children
	}
	if r.bad || t == nil {
		return
	}
	s.Track = t.Track
	var restored *labels.Span
	if !t.Track.Loose && index == uint64(len(t.Spans)) && index < maxDepth {
		s.Depth = int32(index)
		t.Spans = append(t.Spans, s.Span)
		restored, *t.allocatedAt(int(index)) = t.Top(), a
	} else if into := t.slot(index); into != nil && !into.open {
		*into, restored = s, &into.Span
		t.usedSlots++
	} else {
		return
	}
	if !d.continuesOverGap(restored, index, sink) {
		sink.Begin(restored)
	}
}
