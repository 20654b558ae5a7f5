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
