package timing

import (
	"encoding/binary"

	"github.com/timingview/timingview/labels"
	"github.com/timingview/timingview/timing/internal/arch"
	"github.com/timingview/timingview/timing/internal/store"
	"github.com/timingview/timingview/timing/internal/wire"
)

const (
	// Chunks double in size as they fill. A track that has got this far is busy
	// enough for its lock to favour it.
	firstChunk = 128
	busyChunk  = 4 << 10

	// Slices that are written at every event start with this many elements, which
	// fill whole cache lines. Smaller ones of two tracks could share a line.
	firstFrames = 4
	firstSlots  = 16

	// An event without attributes or counters takes at most eventRoom bytes. A
	// BEGIN asks for more, so that chunks fill up before a span and not within.
	eventRoom = 48
	beginRoom = 72
)

// A stream encodes the events of one stack of labels, or of one lane. The lock
// of its track guards it.
//
// An event is written before the fields below take it in. If the write finds
// the file gone, a new chunk can then restate them and take the same event.
type stream struct {
	track  *track
	chunk  store.Chunk
	frames []frame

	wall   int64 // of the last event
	off    int64 // the time off the processor up to then
	bias   int64 // while it runs, its off less its clock's
	nextID labels.SpanID
	root   labels.SpanID // of the open spans of a stack
	path   labels.PathID // that a new span goes under
	guess  *label        // see names.follow
	closed bool

	// ahead holds events that are written together with the next.
	ahead []byte

	place       place // of its outermost spans
	header      labels.Track
	cpu         bool
	goroutine   uint64
	chunks      uint64
	begun       uint64 // before the present chunk
	firstID     labels.SpanID
	chunkSize   int
	suspendedAt int64    // of a stack that is not running
	free        []uint32 // of a lane: the frames that are not in use
	links       []link   // of a lane: one for each frame
	counts      []counts
	dropped     bool // the program has lost its Track or Coroutine
}

// A frame is an open span.
type frame struct {
	id         labels.SpanID
	start, off int64
	label      *label
}

// A place is where in the tree new spans go.
type place struct {
	span, root labels.SpanID
	path       labels.PathID
}

func (t *track) initStream(s *stream, name string, at place) {
	s.track, s.place, s.path, s.cpu, s.chunkSize = t, at, at.path, t.clock.CPU, firstChunk
	s.root = at.root
	s.header = labels.Track{ID: t.rec.trackIDs.Add(1), Name: wire.Short(name)}
	if t.pin != nil {
		s.header.Thread = t.pin.Thread
	}
	s.wall, s.suspendedAt, s.bias = t.clock.Wall, t.clock.Wall, -t.clock.Off
}

// reserve gives the chunk room for an event, and reports false if s is closed.
// It may let go of the lock meanwhile.
func (s *stream) reserve(room int) bool {
	for !s.closed {
		if s.chunk.Free() >= room || s.roll(room) {
			return true
		}
		s.track.mu.Unlock()
		s.track.rec.store.MakeRoom()
		s.track.mu.Lock()
	}
	return false
}

// roll starts a new chunk, and reports false if the store has no room for one.
func (s *stream) roll(room int) bool {
	rec := s.track.rec
	if s.chunk.Used() > 0 {
		s.chunkSize = min(2*s.chunkSize, wire.MaxChunk)
	}
	for {
		s.seal(false)
		var restated [wire.MaxRestated]wire.Frame
		var buf [wire.MaxPreamble]byte
		p := s.preamble(restated[:0])
		size := len(p.Append(buf[:0])) + binary.MaxVarintLen64
		if !rec.store.Open(&s.chunk, s, size+room, s.chunkSize) {
			return false
		}
		// A BEGIN takes two bytes at least.
		p.NextID = rec.store.Reserve(s.chunk.Free() / 2)
		if s.chunk.Put(p.Append(buf[:0])) {
			s.firstID, s.nextID = p.NextID, p.NextID
			s.chunks++
			break
		}
		rec.store.Lost()
	}
	if s.chunkSize >= busyChunk && s == s.track.plain && !s.header.Loose && s.track.clock.TSC && s.track.mu.Favour() {
		s.track.faults = arch.FaultFlag()
	}
	if rec.store.Streams() {
		rec.flushSoon()
	}
	return true
}

func (s *stream) preamble(restated []wire.Frame) wire.Preamble {
	p := wire.Preamble{
		Track: s.header, CPU: s.cpu, Parent: s.place.span, Root: s.place.root,
		Chunk: s.chunks, Begun: s.begun, Goroutine: s.goroutine, Wall: s.wall, Off: s.off,
	}
	if !s.header.Loose {
		p.Depth = len(s.frames)
		for _, f := range s.frames[:min(len(s.frames), wire.MaxRestated)] {
			restated = append(restated, wire.Frame{ID: f.id, Start: f.start, Off: f.off, Path: f.label.path})
		}
		p.Restated = restated
	}
	return p
}

// seal closes the chunk. Unless s is done with its segment, it keeps the rest.
func (s *stream) seal(done bool) {
	s.track.rec.store.Seal(&s.chunk, s.firstID, s.nextID, !done)
	s.begun += uint64(s.nextID - s.firstID)
	s.firstID = s.nextID
}

// Vacate implements store.Owner. A stream that is overtaken like this writes
// slowly, so its next chunk is no larger than what it used of this one.
func (s *stream) Vacate(seg *store.Segment) {
	s.track.mu.Lock()
	defer s.track.mu.Unlock()
	if s.chunk.In(seg) {
		s.chunkSize = max(s.chunk.Used(), firstChunk)
		s.seal(true)
	}
}

// offAt returns the time that s has spent off the processor, at a reading of
// its track's clock. A suspended coroutine is off it all the time.
func (s *stream) offAt(wall, clockOff int64) int64 {
	if s != s.track.running {
		return s.bias + wall - s.suspendedAt
	}
	return s.bias + clockOff
}

// Every path, with its overflow child, has a short id.
const _ = uint(1<<21 - (2*labels.MaxPaths + 2 + wire.FirstPath))

// short encodes a varint below 1<<21 in a word, and returns its length.
func short(v uint64) (uint64, int) {
	if v < 1<<7 {
		return v, 1
	}
	if v < 1<<14 {
		return v&0x7f | v>>7<<8 | 0x80, 2
	}
	return v&0x7f | v>>7&0x7f<<8 | v>>14<<16 | 0x8080, 3
}

// ends is the bit that makes an event's time an END.
const ends = 1

// quick is the short way to write an event, in one store, at a reading of the
// clock's counter. The event's time takes the bit end, and is followed by the n
// bytes of body, at most 5. faults is the caller's [arch.FaultFlag]. quick
// reports false, having written nothing, unless all is ordinary.
func (s *stream) quick(tick uint64, g uintptr, faults *bool, end, body uint64, n int) (ok bool) {
	t := s.track
	c := &t.clock
	if !c.Serves(tick, g) {
		c.Spoil()
		return false
	}
	if s != t.plain || s.off != s.bias+c.Off {
		return false
	}
	c.Carry(tick)
	head := uint64(c.Wall-s.wall)<<1 | end
	if head >= 1<<21 {
		return false
	}
	word, size := short(head)
	word |= body << (8 * uint(size) & 63)
	if !s.chunk.Mapped() {
		if ok = s.chunk.PutWord(word, size+n); ok {
			s.wall = c.Wall
		}
		return ok
	}
	if faults == nil || *faults {
		return false
	}
	// The file may be gone. The long way then finds that again, and copes.
	*faults = true
	defer func() {
		if *faults {
			*faults = false
			_ = recover()
		}
	}()
	if ok = s.chunk.PutWord(word, size+n); ok {
		s.wall = c.Wall
	}
	*faults = false
	return ok
}

// now is quick at the present time.
func (s *stream) now(end, body uint64, n int) bool {
	if s.track.clock.Spoiled() || s != s.track.plain {
		return false
	}
	var faults *bool
	if s.chunk.Mapped() {
		faults = arch.FaultFlag()
	}
	if c := &s.track.clock; !arch.HasTSC || !c.TSC {
		tick, g := c.Counter()
		return s.quick(tick, g, faults, end, body, n)
	}
	tick, g := arch.TSC()
	return s.quick(tick, g, faults, end, body, n)
}

// leaveFile follows a write that found the file gone. The new chunk is in
// memory, and has room for whatever the old one was reserved for.
func (s *stream) leaveFile(room int) {
	s.track.rec.store.Lost()
	s.roll(room + wire.MaxRecord)
}

// emitOp writes an event that has fields.
func (s *stream) emitOp(op uint64, fields ...uint64) {
	var buf [8 * binary.MaxVarintLen64]byte
	s.emit(op, 1, wire.AppendUints(buf[:0], fields...))
}

// emit writes any event at the clock's last reading. The n bytes of body follow
// its time, and more follows them. An END has neither.
func (s *stream) emit(body uint64, n int, more []byte) {
	t := s.track
	c := &t.clock
	b, off, cpu, goroutine := s.ahead, s.off, s.cpu && c.CPU, s.caller()
	if cpu != s.cpu {
		b = append(b, 0, wire.OpNoCPU)
	}
	if now := s.offAt(c.Wall, c.Off); now > off && cpu {
		b, off = binary.AppendUvarint(append(b, 0, wire.OpOff), uint64(now-off)), now
	}
	if goroutine != s.goroutine {
		b = binary.AppendUvarint(append(b, 0, wire.OpGoroutine), goroutine)
	}
	head := uint64(c.Wall-s.wall) << 1
	if n == 0 {
		head |= ends
	}
	b = binary.AppendUvarint(b, head)
	b = append(binary.LittleEndian.AppendUint64(b, body)[:len(b)+n], more...)
	if !s.chunk.Put(b) {
		s.leaveFile(len(b))
		s.chunk.Put(b)
	}
	s.ahead = b[:0]
	s.wall, s.off, s.cpu, s.goroutine = c.Wall, off, cpu, goroutine
}

// reserveWith is reserve for the event that begins a span, and its attributes.
func (s *stream) reserveWith(room int, attrs []labels.Attr) bool {
	ok := s.reserve(room + attrRoom(attrs))
	if ok {
		s.putAttrs(attrs)
	}
	return ok
}

// attrRoom bounds what putAttrs adds to the next event.
func attrRoom(attrs []labels.Attr) int {
	return 8 + labels.PackedSize(attrs...)
}

// putAttrs gives attributes to the next event, which must begin a span.
func (s *stream) putAttrs(attrs []labels.Attr) {
	if len(attrs) == 0 {
		return
	}
	// The length is written as two bytes whatever it is, so that it can go first.
	const prefix = 5
	b := append(s.ahead, 0, wire.OpAttrs, 0, 0, 0)
	packed, whole := labels.Attrs(b[prefix:]).Append(attrs...)
	if !whole {
		b[2] = 1
	}
	b[3], b[4] = byte(len(packed))|0x80, byte(len(packed)>>7)
	s.ahead = append(b, packed...)
}
