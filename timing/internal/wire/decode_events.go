package wire

import (
	"encoding/binary"

	"github.com/timingview/timingview/internal/events"
	"github.com/timingview/timingview/labels"
)

// anyGoroutine lets a span that is ended in passing keep its goroutine.
const anyGoroutine = 1<<64 - 1

// uvarint is binary.Uvarint at b[i:], with the index after the value, or -1.
func uvarint(b []byte, i int) (uint64, int) {
	if i+1 < len(b) && b[i+1] < 0x80 && b[i] >= 0x80 {
		return uint64(b[i]&0x7f) | uint64(b[i+1])<<7, i + 2
	}
	v, n := binary.Uvarint(b[i:])
	if n <= 0 {
		return 0, -1
	}
	return v, i + n
}

// decodeEvents is the loop that reading a file spends its time in. It spells
// out the one-byte varints, BEGIN and END on both kinds of track, and leaves
// the rest to decodeOp.
func (d *Decoder) decodeEvents(t *track, r *reader, sink labels.Sink) {
	b := r.b
	for i := 0; uint(i) < uint(len(b)); {
		head := uint64(b[i])
		if head < 0x80 {
			i++
		} else if head, i = uvarint(b, i); i < 0 {
			r.fail()
			return
		}
		t.wall += int64(head >> 1)
		if head&1 != 0 {
			if len(t.Spans) > t.floor {
				sink.End(t.pop())
			} else {
				t.endHidden()
			}
			continue
		}
		var op uint64
		if i < len(b) && b[i] < 0x80 {
			op = uint64(b[i])
			i++
		} else if op, i = uvarint(b, i); i < 0 {
			r.fail()
			return
		}
		if op >= FirstPath && len(t.Spans) < maxDepth {
			sp := t.Push(t.nextID, d.path(op-FirstPath), t.wall)
			sp.CPU = t.off
			t.begin(sp)
			sink.Begin(sp)
			continue
		}
		if op == OpShut && i < len(b) && b[i] < 0x80 {
			if s := t.findSlot(uint64(b[i])); s != nil && s.open {
				t.shut(s, 0, 1, sink)
			}
			i++
			continue
		}
		if op == OpOpen && i+2 < len(b) && b[i]|b[i+1]|b[i+2] < 0x80 && b[i+2] != LinkRemote {
			if !d.open(t, uint64(b[i]), uint64(b[i+1]), uint64(b[i+2]), 0, 0, sink) {
				r.fail()
				return
			}
			i += 3
			continue
		}
		r.b = b[i:]
		d.decodeOp(t, op, r, sink)
		i = len(b) - len(r.b)
	}
}

// begin gives a new span what earlier events left for it.
func (t *track) begin(sp *labels.Span) {
	t.nextID++
	t.begun++
	sp.Goroutine = t.goroutine
	if t.attrs != nil {
		t.takeAttrs(sp)
	}
}

func (t *track) takeAttrs(sp *labels.Span) {
	sp.Attrs = append(sp.Attrs, t.attrs...)
	if t.clipped {
		sp.Flags |= labels.Clipped
	}
	t.attrs = nil
}

func (t *track) pop() *labels.Span {
	sp := &t.Spans[len(t.Spans)-1]
	t.checkGoroutine(sp)
	cpu := int64(labels.Unknown)
	if t.cpu {
		cpu = max(t.wall-sp.Start-max(t.off-sp.CPU, 0), 0)
	}
	return t.Pop(t.wall, cpu)
}

func (t *track) checkGoroutine(sp *labels.Span) {
	if sp.Goroutine != t.goroutine && t.goroutine != anyGoroutine {
		sp.Goroutine = 0
	}
}

func (t *track) endHidden() {
	if t.hidden = max(t.hidden-1, 0); t.hidden == 0 {
		t.floor = 0
	}
}

func (d *Decoder) decodeOp(t *track, op uint64, r *reader, sink labels.Sink) {
	switch op {
	case OpOpen:
		index, path, link := r.uint(), r.uint(), r.uint()
		var parent, root labels.SpanID
		if link == LinkRemote {
			parent, root = labels.SpanID(r.uint()), labels.SpanID(r.uint())
		}
		if r.bad || !d.open(t, index, path, link, parent, root, sink) {
			r.fail()
		}
	case OpShut:
		t.shutSlot(r.uint(), 0, 1, r, sink)
	case OpShutWith:
		t.shutSlot(r.uint(), r.endFlags(), r.size(), r, sink)
	case OpOff:
		t.off += r.size()
	case OpAttrs:
		t.clipped, t.attrs = r.uint() != 0, r.take(r.upTo(labels.MaxAttrBytes))
	case OpEnd:
		t.endWith(r, sink)
	case OpMark:
		if label := r.uint(); !r.bad {
			e := d.mark(t.Track, label, t.wall)
			if top := t.Top(); top != nil {
				e.Span = top.ID
			}
			sink.Event(e)
		}
	case OpCount:
		if path := r.uint(); !r.bad {
			// Inside a span of its own path, its time is already in that node.
			d.records.stats = labels.Stats{Count: 1}
			if top := t.Top(); top == nil || top.Path != d.path(path) {
				d.records.stats = events.Untimed(1)
			}
			sink.Event(events.Totals(d.path(path), &d.records.stats))
		}
	case OpAdd:
		if path, wall := r.uint(), r.size(); !r.bad {
			t.add(&d.records.span, d.path(path), wall, sink)
		}
	case OpGoroutine:
		t.goroutine = r.uint()
	case OpNoCPU:
		t.cpu = false
	case OpGauge:
		if g := events.Gauge(r.text(), t.wall, r.int()); !r.bad {
			sink.Event(g)
		}
	case OpNote:
		if n := r.note(); !r.bad {
			sink.Event(events.Note(n))
		}
	case OpLast:
		t.endAll(0, labels.Forced, sink)
		delete(d.tracks, t.Track.ID)
		r.b = nil
	default:
		r.fail()
	}
}

func (r *reader) endFlags() labels.Flags { return labels.Flags(r.uint()) & labels.Forced }

// Version 1 numbers 18 metrics, in today's order from labels.Cycles on.
const metricBits = 1<<18 - 1

// MetricBits encodes a set of metrics, less those that version 1 lacks.
func MetricBits(set labels.Metrics) uint64 { return uint64(set>>labels.Cycles) & metricBits }

func stored(set labels.Metrics) labels.Metrics { return set & (metricBits << labels.Cycles) }

func (r *reader) metrics() labels.Metrics { return labels.Metrics(r.upTo(metricBits)) << labels.Cycles }

func (d *Decoder) mark(t *labels.Track, label uint64, time int64) labels.Event {
	d.records.mark.Name = d.paths.Name(d.path(label))
	return labels.Event{Track: t, Time: time, Detail: &d.records.mark}
}

func (t *track) endWith(r *reader, sink labels.Sink) {
	flags, iterations, known := r.endFlags(), r.size(), r.metrics()
	var totals [labels.NumMetrics]int64
	for m := range known.All() {
		totals[m] = r.size()
	}
	if r.bad {
		return
	}
	if len(t.Spans) <= t.floor {
		t.endHidden()
		return
	}
	for m := range known.All() {
		t.Measure(m, totals[m])
	}
	sp := t.pop()
	sp.Flags |= flags
	sp.Iterations = iterations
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
