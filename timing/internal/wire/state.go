package wire

import (
	"maps"
	"slices"

	"github.com/timingview/timingview/labels"
)

// State writes a decoder's tracks, so that a decoder that reads them carries on
// exactly where d is. Without frames it leaves out the open spans, which the
// reader then treats as it would after a gap.
func (w *Writer) State(d *Decoder, frames bool) {
	for _, id := range slices.Sorted(maps.Keys(d.tracks)) {
		t := d.tracks[id]
		p := Preamble{
			Track: *t.Track, CPU: t.cpu, Parent: t.Parent, Root: t.Root, Chunk: t.chunks, Begun: t.begun,
			NextID: t.nextID, Goroutine: t.goroutine, Wall: t.wall, Off: t.off,
		}
		floor, hidden := t.floor, t.hidden
		if !frames {
			floor, hidden = 0, 0
		}
		w.records = AppendUints(p.Append(w.record(recState, nil)), uint64(floor), uint64(hidden))
		if !frames {
			continue
		}
		for i := range t.Spans {
			w.frame(id, i, &slot{Span: t.Spans[i]})
		}
		for i := range t.slots {
			if t.slots[i].open {
				w.frame(id, i, &t.slots[i])
			}
		}
	}
}

func (w *Writer) frame(track uint64, index int, s *slot) {
	b := w.appendBegin(AppendUints(w.record(recFrame, nil), track, uint64(index)), &s.Span)
	b = AppendInts(b, s.Self, s.CPU, s.SelfCPU, int64(s.parent), s.children, s.since, s.covered)
	var set labels.Metrics
	for m := labels.Metric(0); s.Values != nil && m < labels.NumMetrics; m++ {
		if s.Values.Self[m] != 0 {
			set |= 1 << m
		}
	}
	w.records = appendValues(b, set, s.Values)
}

func (d *Decoder) restoreTrack(r *reader) {
	p := &d.preamble
	p.decode(r)
	floor, hidden := int(r.upTo(MaxRestated)), int(r.upTo(maxDepth))
	if r.bad || d.tracks[p.Track.ID] != nil {
		r.fail()
		return
	}
	t := d.track(p)
	t.follow(p)
	t.floor, t.hidden = floor, hidden
	d.Latest = max(d.Latest, t.wall)
}

func (d *Decoder) restoreFrame(r *reader, sink labels.Sink) {
	t, index := d.tracks[r.uint()], r.uint()
	s := slot{open: true}
	d.decodeBegin(r, &s.Span)
	s.Self, s.CPU, s.SelfCPU = r.int(), r.int(), r.int()
	s.parent, s.children, s.since, s.covered = int(r.int()), r.int(), r.int(), r.int()
	if s.Values = r.values(new(labels.Values)); s.Values != nil {
		s.Values.Known = 0
	}
	if r.bad || t == nil {
		return
	}
	s.Track = t.Track
	if !t.Track.Loose && index == uint64(len(t.Spans)) && index < maxDepth {
		t.Spans = append(t.Spans, s.Span)
		sink.Begin(t.Top())
	} else if into := t.slot(index); t.Track.Loose && into != nil && !into.open {
		*into = s
		sink.Begin(&into.Span)
	}
}
