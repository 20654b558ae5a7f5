package wire

import (
	"cmp"
	"maps"
	"slices"

	"github.com/timingview/timingview/internal/events"
	"github.com/timingview/timingview/internal/notes"
	"github.com/timingview/timingview/labels"
)

// A Decoder turns chunks into events. Each track's chunks must come in order,
// but may have gaps. No input makes it panic or break the rules of a stream.
type Decoder struct {
	// Quiet leaves out the notes about gaps.
	Quiet bool
	// Restated counts the spans that began in a gap, and were found open after it.
	Restated int64
	// Nameless says that an event had a path that is not defined.
	Nameless bool
	// Latest is the time of the latest event so far.
	Latest int64

	paths      *labels.Paths
	renumbered bool
	ids        []labels.PathID // if renumbered
	known      uint64          // otherwise, the ids below this are paths

	tracks   map[uint64]*track
	unlisted bool // see recUnlisted
	preamble Preamble
	records  recordState
}

// addedTrack is set in the id of the loose twin that holds a track's durations
// measured elsewhere.
const addedTrack = 1 << 62

// A track is the state between two chunks of one track. While a span is open,
// its CPU field holds the track's off at its start.
type track struct {
	events.Stack
	slots []slot
	far   map[uint64]*slot
	added *labels.Track

	cpu       bool
	frozen    bool // a chunk was still being written, so later ones do not follow on
	chunks    uint64
	begun     uint64
	nextID    labels.SpanID
	goroutine uint64
	wall, off int64

	// After a gap, hidden spans that are open but were not restated lie above
	// the outermost floor spans.
	floor, hidden int

	attrs   []byte // for the next span, within the chunk being decoded
	clipped bool
}

// NewDecoder returns a decoder for chunks whose path ids are those of paths.
func NewDecoder(paths *labels.Paths) *Decoder {
	return &Decoder{paths: paths, tracks: map[uint64]*track{}}
}

// Clone returns an independent copy of a decoder that has read only events.
func (d *Decoder) Clone() *Decoder {
	c := NewDecoder(d.paths)
	c.Latest = d.Latest
	for id, t := range d.tracks {
		c.tracks[id] = t.clone()
	}
	return c
}

func (t *track) clone() *track {
	c := *t
	c.Spans = make([]labels.Span, len(t.Spans))
	for i := range t.Spans {
		c.Spans[i] = t.Spans[i].Clone()
	}
	c.slots = slices.Clone(t.slots)
	for i := range c.slots {
		c.slots[i].Span = c.slots[i].Clone()
	}
	c.far = maps.Clone(t.far)
	for i, s := range c.far {
		c.far[i] = new(*s)
		c.far[i].Span = s.Clone()
	}
	return &c
}

func (d *Decoder) path(id uint64) labels.PathID {
	if id-1 < d.known {
		return labels.PathID(id)
	}
	if id < uint64(len(d.ids)) && d.ids[id] != labels.Root {
		return d.ids[id]
	}
	return d.unknownPath()
}

func (d *Decoder) unknownPath() labels.PathID {
	d.Nameless = true
	return d.paths.Child(labels.Root, UnknownName)
}

// Decode sends the events of a chunk to sink, and reports whether all of it made
// sense. It ignores kinds that hold none. Set growing for a chunk that may have
// been appended to since it was read.
func (d *Decoder) Decode(kind Kind, payload []byte, growing bool, sink labels.Sink) bool {
	if kind != KindRecords {
		return kind != KindEvents || d.Events(payload, growing, sink)
	}
	r := d.read(payload)
	d.decodeRecords(&r, sink)
	return !r.bad
}

// Events is Decode for a chunk of events, which is all that a recorder needs.
func (d *Decoder) Events(payload []byte, growing bool, sink labels.Sink) bool {
	if len(payload) == 0 {
		return true
	}
	r := d.read(payload)
	if t := d.resume(&r, sink); t != nil {
		d.decodeEvents(t, &r, sink)
		t.attrs, t.clipped, t.frozen = nil, false, growing
		d.Latest = max(d.Latest, t.wall)
	}
	return !r.bad
}

func (d *Decoder) read(payload []byte) reader {
	if !d.renumbered {
		d.known = uint64(d.paths.Len()) - 1
	}
	return reader{b: payload}
}

// resume reads a preamble, and returns the track if the chunk is to be read.
func (d *Decoder) resume(r *reader, sink labels.Sink) *track {
	p := &d.preamble
	p.decode(r)
	if r.bad {
		return nil
	}
	t := d.tracks[p.Track.ID]
	if t == nil {
		if t = d.addTrack(p); d.unlisted {
			t.follow(p)
			t.hidden = p.Depth
		}
	}
	if t.frozen || p.Chunk < t.chunks {
		return nil
	}
	if p.Chunk > t.chunks || p.Begun != t.begun || p.Depth != len(t.Spans)+t.hidden {
		d.bridge(t, p, sink)
	}
	t.follow(p)
	t.chunks++
	return t
}

func (d *Decoder) addTrack(p *Preamble) *track {
	t := &track{Stack: events.Stack{Track: new(p.Track), Parent: p.Parent, Root: p.Root}, cpu: p.CPU}
	d.tracks[p.Track.ID] = t
	return t
}

func (t *track) follow(p *Preamble) {
	t.cpu, t.chunks, t.begun, t.nextID = p.CPU, p.Chunk, p.Begun, p.NextID
	t.goroutine, t.wall, t.off = p.Goroutine, p.Wall, p.Off
}

// bridge crosses a gap. Spans that ended in it are ended where it began, and
// restated ones that began in it are begun.
func (d *Decoder) bridge(t *track, p *Preamble, sink labels.Sink) {
	keep := 0
	for keep < min(len(t.Spans), len(p.Restated)) && t.Spans[keep].ID == p.Restated[keep].ID {
		keep++
	}
	t.endAll(keep, labels.Forced, sink)
	missing := int64(p.Begun - t.begun)
	for _, f := range p.Restated[keep:] {
		sp := t.Push(f.ID, d.path(uint64(f.Path)), f.Start)
		sp.CPU = f.Off
		sink.Begin(sp)
		missing--
		d.Restated++
	}
	t.floor, t.hidden = 0, p.Depth-len(t.Spans)
	if t.hidden > 0 {
		t.floor = len(t.Spans)
	}
	if missing > 0 && !d.Quiet {
		NoteMissing.Send(sink, t.Track.Name, missing)
	}
}

// NoteMissing is the note for a gap in a track.
var NoteMissing = notes.Define("spans-missing", "span is missing from a track, and counts as its parent's self time",
	"spans are missing from a track, and count as their parents' self time")

// endAll ends all but the outermost keep spans at the track's present time.
func (t *track) endAll(keep int, flags labels.Flags, sink labels.Sink) {
	for len(t.Spans) > keep {
		sp := t.pop()
		sp.Flags |= flags
		sink.End(sp)
	}
	t.shutAll(flags, sink)
}

// A Reading is a track's clocks at a moment between its events.
type Reading struct {
	Wall, Off int64
	CPU       bool
}

// Readings holds readings by track id.
type Readings map[uint64]Reading

func (d *Decoder) openTracks() []*track {
	var open []*track
	for _, t := range d.tracks {
		if t.size() > 1 {
			open = append(open, t)
		}
	}
	slices.SortFunc(open, func(a, b *track) int { return cmp.Compare(a.Track.ID, b.Track.ID) })
	return open
}

// BeginOpen announces the open spans to a sink that has not seen them begin.
func (d *Decoder) BeginOpen(sink labels.Sink) {
	for _, t := range d.openTracks() {
		for i := range t.Spans {
			sink.Begin(&t.Spans[i])
		}
		for _, s := range t.openSlots() {
			sink.Begin(&s.Span)
		}
	}
}

// EndOpen sends the open spans to sink's End with what they have run so far,
// and leaves d's tracks as they are. A track without a reading runs on to the
// time until, if that is later than its last event, and its CPU time is then unknown.
func (d *Decoder) EndOpen(readings Readings, until int64, sink labels.Sink) {
	for _, t := range d.openTracks() {
		now, ok := readings[t.Track.ID]
		if !ok {
			now, ok = d.records.readings[t.Track.ID]
		}
		if !ok {
			now = Reading{Wall: until}
		}
		t = t.clone()
		if now.Wall > t.wall {
			t.wall, t.off, t.cpu = now.Wall, now.Off, t.cpu && now.CPU
		}
		t.goroutine = anyGoroutine
		t.endAll(0, labels.Open, sink)
	}
	d.records.endOpen(until, sink)
}
