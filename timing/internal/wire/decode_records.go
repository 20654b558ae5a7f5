package wire

import (
	"cmp"
	"maps"
	"slices"

	"github.com/timingview/timingview/internal/caps"
	"github.com/timingview/timingview/internal/events"
	"github.com/timingview/timingview/labels"
)

// A recordTrack has its open spans in a stack, unless it is loose.
type recordTrack struct {
	labels.Track
	stack []*recordSpan
}

// A recordSpan is a span whose end has yet to be read.
type recordSpan struct {
	labels.Span
	track *recordTrack
	order uint64
}

// recordState is what a decoder keeps for records chunks, and its scratch space.
type recordState struct {
	tracks   map[uint64]*recordTrack
	open     map[labels.SpanID]*recordSpan
	free     []*recordSpan
	begun    uint64
	readings Readings

	track *recordTrack
	id    labels.SpanID
	start int64

	values labels.Values
}

func (d *Decoder) decodeRecords(r *reader, sink labels.Sink) {
	st := &d.records
	if st.tracks == nil {
		st.tracks, st.open, st.readings = map[uint64]*recordTrack{}, map[labels.SpanID]*recordSpan{}, Readings{}
	}
	st.track, st.id, st.start = nil, 0, 0
	for len(r.b) > 0 {
		kind := r.uint()
		record := r.sized(d.version)
		d.decodeRecord(kind, &record, sink)
		r.resume(record, d.version)
	}
}

func (d *Decoder) decodeRecord(kind uint64, r *reader, sink labels.Sink) {
	st := &d.records
	if d.version == 1 && kind > recUnlisted {
		r.fail()
		return
	}
	switch kind {
	case recTrack:
		id, thread, loose, name := r.uint(), int64(r.uint()), r.uint() != 0, r.bytes()
		st.track = st.tracks[id]
		if st.track == nil && !r.bad {
			st.track = &recordTrack{Track: labels.Track{ID: id, Name: string(name), Thread: thread, Loose: loose}}
			st.tracks[id] = st.track
		}
	case recBegin:
		d.beginRecord(r, sink)
	case recEnd:
		d.endRecord(r, sink)
	case recMark:
		span, label := labels.SpanID(r.uint()), r.uint()
		st.start += r.int()
		if !r.bad && st.track != nil {
			e := d.markEvent(&st.track.Track, label, st.start)
			e.Span = span
			sink.Event(e)
		}
	case recGauge:
		if g := events.Gauge(r.text(), r.int(), r.int()); !r.bad {
			sink.Event(g)
		}
	case recNote:
		kind := Note
		if d.version == 1 {
			kind = plainNote
		}
		d.event.decodeFields(kind, r)
		if !r.bad {
			d.apply(nil, &d.event, sink)
		}
	case recTotals, recBuckets:
		path := r.uint()
		d.stats = labels.Stats{}
		if kind == recTotals {
			d.totals(r, &d.stats)
		} else {
			r.buckets(&d.stats)
		}
		if !r.bad {
			sink.Event(events.Totals(d.path(path), &d.stats))
		}
	case recState:
		d.restoreTrack(r)
	case recFrame:
		d.restoreFrame(r, sink)
	case recReading:
		if id, now := r.uint(), (Reading{HasCPU: r.uint() != 0, Wall: r.int(), OffCPU: r.int()}); !r.bad {
			st.readings[id] = now
		}
	case recUnlisted:
		d.unlisted = true
	case recGap:
		d.openGap(sink)
	default:
		d.Skipped++
	}
}

func (d *Decoder) decodeBegin(r *reader, sp *labels.Span) {
	st := &d.records
	st.id += labels.SpanID(r.int())
	*sp = labels.Span{ID: st.id, Attrs: sp.Attrs[:0], Iterations: 1}
	if parent := labels.SpanID(r.int()); parent != 0 {
		sp.Parent = sp.ID - parent
	}
	sp.Root = sp.ID - labels.SpanID(r.int())
	st.start += r.int()
	sp.Start, sp.Path, sp.Depth = st.start, d.path(r.uint()), int32(r.upTo(maxDepth))
	sp.Flags, sp.Goroutine = labels.Flags(r.uint()), r.uint()
	sp.Attrs = append(sp.Attrs, r.take(r.upTo(caps.MaxAttrBytes))...)
}

func (d *Decoder) beginRecord(r *reader, sink labels.Sink) {
	st := &d.records
	var sp *recordSpan
	if last := len(st.free) - 1; last >= 0 {
		sp, st.free = st.free[last], st.free[:last]
	} else {
		sp = new(recordSpan)
	}
	d.decodeBegin(r, &sp.Span)
	t := st.track
	if r.bad || t == nil || st.open[sp.ID] != nil {
		r.fail()
		return
	}
	if !t.Loose {
		// maxDepth stands for any greater depth too.
		if sp.Depth < maxDepth {
			st.unwind(t, int(sp.Depth), sp.Start, sink)
		}
		sp.Depth, t.stack = int32(len(t.stack)), append(t.stack, sp)
	}
	sp.Track, sp.track, sp.order = &t.Track, t, st.begun
	st.begun++
	st.open[sp.ID] = sp
	d.Latest = max(d.Latest, sp.Start)
	sink.Begin(&sp.Span)
}

func (d *Decoder) endRecord(r *reader, sink labels.Sink) {
	st := &d.records
	sp := st.open[st.id+labels.SpanID(r.int())]
	wall, children, cpu, childCPU, iterations := max(r.int(), 0), r.int(), r.int(), r.int(), r.int()
	flags, goroutine, values := labels.Flags(r.uint()), r.uint(), d.values(r, &st.values)
	var attrs []byte
	if d.version > 1 && len(r.b) > 0 {
		attrs = r.take(r.upTo(caps.MaxAttrBytes))
	}
	if r.bad || sp == nil {
		return
	}
	if !sp.track.Loose {
		st.unwind(sp.track, int(sp.Depth)+1, sp.Start+wall, sink)
	}
	sp.Wall, sp.Self, sp.Iterations = wall, max(wall-children, 0), iterations
	sp.CPU, sp.SelfCPU = max(cpu, labels.Unknown), max(cpu-childCPU, labels.Unknown)
	sp.Flags, sp.Goroutine, sp.Values = flags, goroutine, values
	if len(attrs) > len(sp.Attrs) {
		sp.Attrs = append(sp.Attrs, attrs[len(sp.Attrs):]...)
	}
	d.Latest = max(d.Latest, sp.Start+wall)
	st.end(sp, sink)
}

func (st *recordState) end(sp *recordSpan, sink labels.Sink) {
	sink.End(&sp.Span)
	if t := sp.track; !t.Loose {
		t.stack = t.stack[:sp.Depth]
	}
	delete(st.open, sp.ID)
	st.free = append(st.free, sp)
}

// unwind ends the spans past a depth, whose own ends were in a lost chunk.
func (st *recordState) unwind(t *recordTrack, depth int, until int64, sink labels.Sink) {
	for len(t.stack) > depth {
		st.cut(t.stack[len(t.stack)-1], labels.Forced, until, sink)
	}
}

// cut ends a span whose record of its end is missing. Its children's times are
// not known here, so it claims no self time.
func (st *recordState) cut(sp *recordSpan, flag labels.Flags, until int64, sink labels.Sink) {
	sp.Wall, sp.CPU, sp.SelfCPU = max(until-sp.Start, 0), labels.Unknown, labels.Unknown
	sp.Flags |= flag
	st.end(sp, sink)
}

func (st *recordState) endOpen(until int64, sink labels.Sink) {
	if len(st.open) == 0 {
		return
	}
	newestFirst := func(a, b *recordSpan) int { return cmp.Compare(b.order, a.order) }
	for _, sp := range slices.SortedFunc(maps.Values(st.open), newestFirst) {
		st.cut(sp, labels.Open, until, sink)
	}
}
