package wire

import (
	"encoding/binary"
	"math"

	"github.com/timingview/timingview/internal/caps"
	"github.com/timingview/timingview/internal/events"
	"github.com/timingview/timingview/internal/notes"
	"github.com/timingview/timingview/labels"
)

// uvarint is binary.Uvarint at b[i:], with the index after the value, or -1. Given -1, it
// returns that.
func uvarint(b []byte, i int) (uint64, int) {
	if uint(i) >= uint(len(b)) {
		return 0, -1
	}
	switch b = b[i:]; {
	case b[0] < 0x80:
		return uint64(b[0]), i + 1
	case len(b) > 1 && b[1] < 0x80:
		return uint64(b[0]&0x7f) | uint64(b[1])<<7, i + 2
	case len(b) > 2 && b[2] < 0x80:
		return uint64(b[0]&0x7f) | uint64(b[1]&0x7f)<<7 | uint64(b[2])<<14, i + 3
	}
	v, n := binary.Uvarint(b)
	if n <= 0 {
		return 0, -1
	}
	return v, i + n
}

// decodeEvents is the loop that reading a file spends its time in. It spells out
// the beginnings and ends of spans on both kinds of track, and leaves the rest to
// others. It leaves in r the events after a time, and returns the track of the next.
func (d *Decoder) decodeEvents(t *track, r *reader, until int64, sink labels.Sink) *track {
	b := r.b
	for i := 0; uint(i) < uint(len(b)); {
		start, head := i, uint64(b[i])
		if head < 0x80 {
			i++
		} else {
			head, i = uvarint(b, i)
		}
		if t.wall+int64(head>>1) > until {
			r.b = b[start:]
			return t
		}
		t.wall += int64(head >> 1)
		if head&endBit != 0 {
			if len(t.Spans) > t.floor {
				sink.End(t.pop())
			} else {
				t.endHidden()
			}
			continue
		}
		var code uint64
		if uint(i) < uint(len(b)) && b[i] < 0x80 {
			code = uint64(b[i])
			i++
		} else {
			code, i = uvarint(b, i)
		}
		switch {
		case i < 0:
			r.fail()
		case code >= firstPath && len(t.Spans) < maxDepth:
			sp := t.Push(t.nextID, d.path(code-firstPath), t.wall)
			sp.CPU = t.offCPU
			t.begin(sp)
			sink.Begin(sp)
		case code == uint64(SlotEnd) && i < len(b) && b[i] < 0x80:
			t.endSlotAt(uint64(b[i]), 0, 1, sink)
			i++
		case code == uint64(SlotBegin) && i+2 < len(b) && b[i]|b[i+1]|b[i+2] < 0x80 && b[i+2] != LinkRemote:
			if !d.beginSlot(t, uint64(b[i]), uint64(b[i+1]), uint64(b[i+2]), nil, sink) {
				r.fail()
				return t
			}
			i += 3
		case code == uint64(Allocated) && d.version > 1 && i+1 < len(b) && b[i] < 0x80 && b[i+1] < 0x80:
			t.addAllocations(Allocations{int64(b[i]), int64(b[i+1])})
			i += 2
		default:
			if next := d.decodeCommon(t, code, b, i, sink); next >= 0 {
				i = next
				continue
			}
			r.b = b[i:]
			t = d.decodeEvent(t, code, r, sink)
			i = len(b) - len(r.b)
		}
	}
	r.b = nil
	return t
}

// commonNumbers has how many numbers start each of the events that many spans have.
var commonNumbers = [firstPath]uint8{SlotBegin: 3, SlotEnd: 1, Attributes: 2, Allocated: 2}

// decodeCommon is a short cut for those, with numbers of any length. It returns the index after
// the fields at b[i:], or -1 if it leaves the event to the table.
func (d *Decoder) decodeCommon(t *track, code uint64, b []byte, i int, sink labels.Sink) int {
	if code >= firstPath {
		return -1
	}
	var n [3]uint64
	for k := range n[:commonNumbers[code]] {
		if uint(i) < uint(len(b)) && b[i] < 0x80 {
			n[k] = uint64(b[i])
			i++
		} else {
			n[k], i = uvarint(b, i)
		}
	}
	switch kind := EventKind(code); {
	case i < 0:
	case kind == SlotEnd:
		t.endSlotAt(n[0], 0, 1, sink)
		return i
	case kind == SlotBegin && n[2] != LinkRemote:
		if d.beginSlot(t, n[0], n[1], n[2], nil, sink) {
			return i
		}
	case kind == Attributes && n[1] <= uint64(min(len(b)-i, caps.MaxAttrBytes)):
		t.clipped, t.attrs = n[0] != 0, b[i:][:n[1]]
		return i + len(t.attrs)
	case kind == Allocated && d.version > 1:
		t.addAllocations(Allocations{size(n[0]), size(n[1])})
		return i
	}
	return -1
}

// decodeEvent reads one event by the table, and returns the track of the next.
func (d *Decoder) decodeEvent(t *track, code uint64, r *reader, sink labels.Sink) *track {
	e := &d.event
	switch {
	case code >= firstPath, code == uint64(Allocated) && d.version == 1:
		r.fail()
	case !e.decode(code, r):
		d.Skipped++
	case r.bad:
	case e.Kind == TrackEnd:
		t.endAll(labels.Forced, sink)
		d.tracks.remove(t)
		return d.nextTrack(t, r)
	case !d.apply(t, e, sink):
		r.fail()
	}
	return t
}

// nextTrack follows the end of a track. Nothing but another may come after it.
func (d *Decoder) nextTrack(ended *track, r *reader) *track {
	if len(r.b) == 0 || d.version == 1 {
		r.b = nil
		return ended
	}
	e, h := &d.event, &d.preamble.TrackHeader
	if r.uint() != 0 || r.uint() != escape || !e.decode(escape, r) || r.bad || e.Kind != NextTrack ||
		!h.set(e.Numbers, e.Texts[0]) || d.tracks.byID[h.ID] != nil {
		r.fail()
		return ended
	}
	d.Latest = max(d.Latest, ended.wall)
	t := d.addTrack(h)
	t.Spans, t.chunks, t.nextID, t.wall, t.offCPU = ended.Spans, 1, ended.nextID, ended.wall, ended.offCPU
	return t
}

// apply reports false for an event that makes no sense.
func (d *Decoder) apply(t *track, e *Event, sink labels.Sink) bool {
	n := e.Numbers
	switch e.Kind {
	case SlotBegin:
		return d.beginSlot(t, n[0], n[1], n[2], n[3:], sink)
	case SlotEnd:
		t.endSlotAt(n[0], 0, 1, sink)
	case SlotEndWith:
		t.endSlotAt(n[0], d.endFlags(n[1]), size(n[2]), sink)
	case EndWith:
		d.endWith(t, n, sink)
	case OffCPU:
		if t.Track.Loose {
			t.next.offCPU = size(n[0])
		} else {
			t.offCPU += size(n[0])
		}
	case Allocated:
		t.addAllocations(Allocations{size(n[0]), size(n[1])})
	case Unmeasured:
		t.next.unmeasured = true
	case Apart:
		t.next.apart = true
	case Under:
		t.Parent, t.Root = labels.SpanID(n[0]), labels.SpanID(n[1])
	case NoCPU:
		t.hasCPU = false
	case SpanCPU:
		t.next.cpu = size(n[0])
	case Goroutine:
		t.goroutine = n[0]
	case Attributes:
		t.clipped, t.attrs = n[0] != 0, e.Texts[0]
		return len(t.attrs) <= caps.MaxAttrBytes
	case LateAttributes:
		t.takeLateAttrs(n[0])
	case Mark:
		mark := d.markEvent(t.Track, n[0], t.wall)
		if top := t.Top(); top != nil {
			mark.Span = top.ID
		}
		sink.Event(mark)
	case Untimed:
		// Inside a span of its own path, its time is already in that node.
		d.stats = labels.Stats{Count: 1}
		if top := t.Top(); top == nil || top.Path != d.path(n[0]) {
			d.stats = events.Untimed(1)
		}
		sink.Event(events.Totals(d.path(n[0]), &d.stats))
	case Added:
		t.add(&d.span, d.path(n[0]), size(n[1]), sink)
	case Gauge:
		sink.Event(events.Gauge(string(e.Texts[0]), t.wall, int64(n[0])))
	case Note:
		sink.Event(events.Note(e.note()))
	case plainNote:
		sink.Event(events.Note(notes.Recognize(e.note())))
	default:
		return false
	}
	return true
}

// size takes a field as a count or a length of time.
func size(v uint64) int64 { return int64(min(v, math.MaxInt64)) }

func (d *Decoder) endFlags(v uint64) labels.Flags {
	if d.version == 1 {
		return labels.Flags(v) & labels.Forced
	}
	return labels.Flags(v) & (labels.Forced | labels.Open)
}

func (d *Decoder) markEvent(t *labels.Track, label uint64, time int64) labels.Event {
	d.mark.Name = d.paths.Name(d.path(label))
	return labels.Event{Track: t, Time: time, Detail: &d.mark}
}

func (d *Decoder) endWith(t *track, fields []uint64, sink labels.Sink) {
	if len(t.Spans) <= t.floor {
		t.endHidden()
		return
	}
	totals := fields[3:]
	for m := range d.metricsOf(fields[2]) {
		if inValues(m) {
			t.Measure(m, size(totals[0]))
		}
		totals = totals[1:]
	}
	sp := t.pop()
	sp.Flags |= d.endFlags(fields[0])
	sp.Iterations = size(fields[1])
	sink.End(sp)
}

// add sends a duration measured elsewhere as a span that ends now.
func (t *track) add(sp *labels.Span, path labels.PathID, wall int64, sink labels.Sink) {
	if t.added == nil {
		t.added = &labels.Track{ID: t.Track.ID | addedTrack, Name: t.Track.Name, Loose: true}
	}
	*sp = labels.Span{
		ID: t.nextID, Parent: t.Parent, Root: t.Root, Track: t.added, Path: path,
		Start: t.wall - wall, Attrs: sp.Attrs[:0],
		Wall: wall, Self: wall, CPU: labels.Unknown, SelfCPU: labels.Unknown, Iterations: 1,
	}
	if top := t.Top(); top != nil {
		sp.Parent, sp.Root = top.ID, top.Root
	}
	if sp.Parent != 0 {
		sp.Flags = labels.Concurrent
	} else {
		sp.Root = sp.ID
	}
	t.begin(sp)
	sp.Goroutine = 0
	sink.Begin(sp)
	sink.End(sp)
}
