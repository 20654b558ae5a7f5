package wire

import (
	"maps"
	"slices"

	"github.com/timingview/timingview/internal/notes"
	"github.com/timingview/timingview/labels"
)

// NoteUnlisted is the note for open spans that State only counts.
var NoteUnlisted = notes.Define("unlisted",
	"span was open when the ring had no room to list it, and counts only up to then",
	"spans were open when the ring had no room to list them, and count only up to then")

// State writes a decoder's tracks, so that a decoder that reads them carries on
// exactly where d is. It lists as many tracks and open spans as room says, and
// reports whether that was all. The open spans of the other tracks go into the
// totals with what they have run, and a reader passes over their ends.
func (w *Writer) State(d *Decoder, room int) (whole bool) {
	rest := openSums{stats: map[labels.PathID]*labels.Stats{}}
	whole = true
	for _, id := range slices.Sorted(maps.Keys(d.tracks)) {
		t := d.tracks[id]
		if size := t.size(); size <= room {
			room -= size
			w.state(t)
		} else {
			whole = false
			t.peek(&rest)
		}
	}
	if whole {
		return true
	}
	w.records = w.record(recUnlisted, nil)
	for _, path := range slices.Sorted(maps.Keys(rest.stats)) {
		w.totals(path, rest.stats[path])
	}
	NoteUnlisted.Send(w, "", rest.count)
	return false
}

// size counts a track and its open spans.
func (t *track) size() int {
	n := 1 + len(t.Spans)
	for range t.eachOpenSlot() {
		n++
	}
	return n
}

// peek ends copies of the open spans, in no order.
func (t *track) peek(sink labels.Sink) {
	if !t.Track.Loose {
		t.clone().endAll(0, labels.Open, sink)
		return
	}
	var c slot
	for s := range t.eachOpenSlot() {
		c, c.parent = *s, -1
		t.shut(&c, labels.Open, 1, sink)
	}
}

type openSums struct {
	labels.Discard
	stats map[labels.PathID]*labels.Stats
	count int64
}

func (o *openSums) End(s *labels.Span) {
	if o.stats[s.Path] == nil {
		o.stats[s.Path] = new(labels.Stats)
	}
	o.stats[s.Path].Add(s)
	o.count++
}

func (w *Writer) state(t *track) {
	p := Preamble{
		Track: *t.Track, CPU: t.cpu, Parent: t.Parent, Root: t.Root, Chunk: t.chunks, Begun: t.begun,
		NextID: t.nextID, Goroutine: t.goroutine, Wall: t.wall, Off: t.off,
	}
	w.records = AppendUints(p.Append(w.record(recState, nil)), uint64(t.floor), uint64(t.hidden))
	for i := range t.Spans {
		w.frame(t.Track.ID, &slot{Span: t.Spans[i], number: uint32(i)})
	}
	for _, s := range t.openSlots() {
		w.frame(t.Track.ID, s)
	}
}

func (w *Writer) frame(track uint64, s *slot) {
	b := w.appendBegin(AppendUints(w.record(recFrame, nil), track, uint64(s.number)), &s.Span)
	b = AppendInts(b, s.Self, s.CPU, s.SelfCPU, int64(s.parent), s.children.Open, s.children.Since, s.children.Covered)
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
	t := d.addTrack(p)
	t.follow(p)
	t.floor, t.hidden = floor, hidden
	d.Latest = max(d.Latest, t.wall)
}

func (d *Decoder) restoreFrame(r *reader, sink labels.Sink) {
	t, index := d.tracks[r.uint()], r.uint()
	s := slot{open: true, number: uint32(index)}
	d.decodeBegin(r, &s.Span)
	s.Self, s.CPU, s.SelfCPU = r.int(), r.int(), r.int()
	s.parent, s.children.Open, s.children.Since, s.children.Covered = int(r.int()), r.int(), r.int(), r.int()
	if s.Values = r.values(new(labels.Values)); s.Values != nil {
		s.Values.Known = 0
	}
	if r.bad || t == nil {
		return
	}
	s.Track = t.Track
	if !t.Track.Loose && index == uint64(len(t.Spans)) && index < maxDepth {
		s.Depth = int32(index)
		t.Spans = append(t.Spans, s.Span)
		sink.Begin(t.Top())
	} else if into := t.slot(index); into != nil && !into.open {
		*into = s
		sink.Begin(&into.Span)
	}
}
