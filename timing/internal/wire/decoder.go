package wire

import (
	"math"
	"slices"

	"github.com/timingview/timingview/internal/events"
	"github.com/timingview/timingview/internal/notes"
	"github.com/timingview/timingview/labels"
)

// A Decoder turns chunks into events. Each track's chunks must come in order,
// but some may be lost. No input makes it panic or break the rules of a stream.
type Decoder struct {
	// Quiet leaves out the notes about lost chunks.
	Quiet bool
	// Selective says that the chunks which are left out have no event of the spans
	// that matter, so that those stay open on a loose track.
	Selective bool

	// Restated counts the spans that began in a lost chunk, and were found open after it.
	Restated int64
	// Skipped counts the events, records and values of a later release.
	Skipped int64
	// Nameless says that an event had a path that is not defined.
	Nameless bool
	// Latest is the time of the latest event so far.
	Latest int64

	version uint32
	metrics *metricBits
	paths   *labels.Paths
	ofFile  bool            // and not of a recorder
	ids     []labels.PathID // by the id in the file
	known   uint64          // the ids up to this are those of paths

	tracks    trackList
	beforeGap trackList
	unlisted  bool    // see recUnlisted
	census    *census // see Records.State
	records   recordState
	spare     *track // see Reset

	// Scratch space.
	preamble Preamble
	event    Event
	span     labels.Span
	mark     labels.Mark
	stats    labels.Stats
	ended    labels.Values
}

// NewDecoder returns a decoder for this release's chunks, whose path ids are those
// of paths.
func NewDecoder(paths *labels.Paths) *Decoder {
	return &Decoder{version: Version, metrics: &ownMetrics, paths: paths}
}

// Reset makes a decoder that has read only events like a new one, but for its options.
// It keeps the memory of a track, so that a short reading allocates little.
func (d *Decoder) Reset(paths *labels.Paths) {
	for t := range d.tracks.all {
		if t.isSmall() {
			d.spare = t
		}
	}
	d.tracks.clear()
	d.version, d.metrics, d.paths = Version, &ownMetrics, paths
	d.Restated, d.Skipped, d.Nameless, d.Latest = 0, 0, false, 0
}

// Clone returns an independent copy of a decoder that has read only events.
func (d *Decoder) Clone() *Decoder {
	c := NewDecoder(d.paths)
	c.Latest = d.Latest
	for t := range d.tracks.all {
		c.addClone(t)
	}
	return c
}

// CloneTrack is Clone for one track, if d has it.
func (d *Decoder) CloneTrack(id uint64) *Decoder {
	c := NewDecoder(d.paths)
	if t := d.tracks.byID[id]; t != nil {
		c.addClone(t)
	}
	return c
}

func (d *Decoder) addClone(t *track) {
	c := t.clone()
	c.values = &d.ended
	d.tracks.add(c)
}

func (d *Decoder) path(id uint64) labels.PathID {
	if id-1 < d.known {
		return labels.PathID(id)
	}
	return d.renumberedPath(id)
}

func (d *Decoder) renumberedPath(id uint64) labels.PathID {
	if id < uint64(len(d.ids)) && d.ids[id] != labels.Root {
		return d.ids[id]
	}
	d.Nameless = true
	return d.paths.Child(labels.Root, UnknownName)
}

// Decode sends the events of a chunk to sink, and reports whether all of it made
// sense. It ignores kinds that hold none. Set growing for a chunk that may have
// been appended to since it was read.
func (d *Decoder) Decode(kind Kind, payload []byte, growing bool, sink labels.Sink) bool {
	switch {
	case len(payload) == 0:
	case kind == KindEvents:
		return d.decodePart(new(Cursor), payload, growing, sink)
	case kind == KindRecords:
		d.learnPaths()
		r := reader{b: payload}
		d.decodeRecords(&r, sink)
		return !r.bad
	}
	return true
}

func (d *Decoder) learnPaths() {
	if !d.ofFile {
		d.known = uint64(d.paths.Len()) - 1
	}
}

// A Cursor is a decoder's place in a chunk of events. The zero value is the start.
type Cursor struct {
	Offset int
	track  *track // nil past the start if the rest cannot be read
}

// DecodeMore is Decode for the bytes that follow a cursor, up to a place where their
// writer could have sealed the chunk. It moves the cursor.
func (d *Decoder) DecodeMore(c *Cursor, more []byte, sink labels.Sink) bool {
	return len(more) == 0 || d.decodePart(c, more, false, sink)
}

func (d *Decoder) decodePart(c *Cursor, part []byte, growing bool, sink labels.Sink) bool {
	d.learnPaths()
	d.closeGap(sink)
	if d.census != nil {
		sink = &events.Tee{sink, d.census}
	}
	r, t := reader{b: part}, c.track
	switch {
	case c.Offset == 0:
		t = d.resume(&r, sink)
	case t == nil:
		r.fail()
	case t.ended:
		t = d.nextTrack(t, &r)
	}
	if t != nil {
		t = d.decodeEvents(t, &r, math.MaxInt64, sink)
		d.endChunk(t, growing)
	}
	*c = Cursor{c.Offset + len(part), t}
	if r.bad {
		c.track = nil
	}
	return !r.bad
}

func (d *Decoder) endChunk(t *track, growing bool) {
	t.attrs, t.next, t.frozen = nil, noNextEnd, growing
	if !d.ofFile { // a recorder's decoder lives on, where a file's would only grow again
		t.shrinkSlots()
	}
	d.Latest = max(d.Latest, t.wall)
}

// resume reads a preamble, and returns the track if the chunk is to be read.
func (d *Decoder) resume(r *reader, sink labels.Sink) *track {
	p := &d.preamble
	p.decode(r, d.version)
	if r.bad {
		return nil
	}
	t := d.tracks.byID[p.ID]
	if t == nil {
		t = d.addTrack(&p.TrackHeader)
		if d.unlisted {
			t.follow(p)
			t.hidden = p.Depth
		}
	}
	if t.frozen || p.Chunk < t.chunks {
		return nil
	}
	t.Parent, t.Root = p.Parent, p.Root
	if p.Chunk > t.chunks || p.Begun != t.begun || p.Depth != len(t.Spans)+t.hidden {
		d.bridge(t, p, sink)
	}
	t.follow(p)
	t.chunks++
	return t
}

func (d *Decoder) addTrack(h *TrackHeader) *track {
	t := d.spare
	if t == nil {
		t = new(track)
	} else {
		d.spare = nil
		t.empty()
	}
	t.hasCPU, t.hasAllocations, t.next, t.values = h.HasCPU, h.HasAllocations, noNextEnd, &d.ended
	t.Track, t.Parent, t.Root = new(h.Track), h.Parent, h.Root
	if h.CoarseCPU {
		t.minCPUSpan = int64(MinCoarseSpan)
	}
	d.tracks.add(t)
	return t
}

// NoteMissing is the note for lost chunks of a track.
var NoteMissing = notes.Define("spans-missing", "span is missing from a track, and counts as its parent's self time",
	"spans are missing from a track, and count as their parents' self time")

// bridge crosses lost chunks. Spans that ended in them are ended at the track's
// last known time, and restated ones that began in them are begun.
func (d *Decoder) bridge(t *track, p *Preamble, sink labels.Sink) {
	restated, keep := p.Restated[:p.restated], 0
	for keep < min(len(t.Spans), len(restated)) && t.Spans[keep].ID == restated[keep].ID {
		keep++
	}
	t.loseAllocations()
	t.endStack(keep, labels.Forced, sink)
	if !d.Selective {
		t.endSlots(labels.Forced, sink)
	}
	missing := int64(p.Begun - t.begun)
	for _, f := range restated[keep:] {
		sp := t.Push(f.ID, d.path(uint64(f.Path)), f.Start)
		sp.CPU = f.OffCPU
		sink.Begin(sp)
		missing--
		d.Restated++
	}
	t.loseAllocations()
	t.floor, t.hidden = 0, p.Depth-len(t.Spans)
	if t.hidden > 0 {
		t.floor = len(t.Spans)
	}
	if !d.Quiet {
		NoteMissing.Send(sink, t.Track.Name, missing)
	}
}

// A Reading is a track's clocks at a moment between its events.
type Reading struct {
	Wall, OffCPU int64
	HasCPU       bool
}

// Readings holds readings by track id.
type Readings map[uint64]Reading

// BeginOpen announces the open spans to a sink that has not seen them begin.
func (d *Decoder) BeginOpen(sink labels.Sink) {
	for t := range d.tracks.all {
		t.eachOpen(sink.Begin)
	}
}

// EndOpen sends the open spans to sink's End with what they have run so far,
// and leaves d's tracks as they are. A track without a reading runs on to the
// time until, if that is later than its last event, and its CPU time is then unknown.
func (d *Decoder) EndOpen(readings Readings, until int64, sink labels.Sink) {
	d.closeGap(sink)
	for t := range d.tracks.all {
		if t.openSpans() == 0 {
			continue
		}
		now, read := readings[t.Track.ID]
		if !read {
			now, read = d.records.readings[t.Track.ID]
		}
		if !read {
			now = Reading{Wall: until}
		}
		at := *t
		if now.Wall > t.wall {
			at.wall, at.offCPU, at.hasCPU = now.Wall, now.OffCPU, t.hasCPU && now.HasCPU
		}
		at.goroutine = anyGoroutine
		at.peek(read, sink)
	}
	d.records.endOpen(until, sink)
}

// peek ends copies of the open spans of t, which is itself a shallow copy.
func (t *track) peek(read bool, sink labels.Sink) {
	open := t.Spans
	t.Spans, t.allocated = make([]labels.Span, len(open)), slices.Clone(t.allocated)
	for i := range open {
		t.Spans[i] = open[i].Clone()
	}
	for len(t.Spans) > 0 {
		sp := t.pop()
		sp.Flags |= labels.Open
		if sp.Wall == 0 && !read {
			// The program stopped in this span, and nothing says how long it ran there.
			sp.CPU, sp.SelfCPU = labels.Unknown, labels.Unknown
		}
		sink.End(sp)
	}
	slots := t.openSlots()
	for i := len(slots) - 1; i >= 0; i-- {
		s := *slots[i]
		t.finishSlot(&s, labels.Open, 1)
		sink.End(&s.Span)
	}
}
