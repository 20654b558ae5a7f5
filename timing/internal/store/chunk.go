package store

import (
	"errors"
	"runtime/debug"
	"sync"

	"github.com/timingview/timingview/labels"
	"github.com/timingview/timingview/timing/internal/arch"
	"github.com/timingview/timingview/timing/internal/wire"
)

var (
	errTruncated = errors.New("the file was truncated or overwritten, or its disk is full")
	errRemoved   = errors.New("the file was removed")
)

// A Chunk is where one track writes. The zero value has no room. Its owner
// serializes all calls.
type Chunk struct {
	buf    []byte // the header too
	pos    int
	mapped bool

	segment *Segment
	at      int    // where buf, or else rest, starts in the segment
	rest    []byte // an empty, open chunk: what sealing early left over
}

// Free returns the bytes that may still be written.
func (c *Chunk) Free() int { return len(c.buf) - c.pos }

// Used returns the bytes that have been written.
func (c *Chunk) Used() int { return c.pos }

// In reports whether c holds a part of seg.
func (c *Chunk) In(seg *Segment) bool { return c.segment == seg }

// Mapped reports whether c is in a file.
func (c *Chunk) Mapped() bool { return c.mapped }

// PutWord appends the low n bytes of w, whose others are zero, if 8 bytes are
// free. If c is mapped, the caller must guard against a fault.
func (c *Chunk) PutWord(w uint64, n int) bool {
	b, pos := c.buf, c.pos
	if len(b)-pos < 8 {
		return false
	}
	arch.Append(b, pos, w, wire.UsedOffset, pos+n-wire.ChunkHeaderSize)
	c.pos = pos + n
	return true
}

// publish makes n bytes just written a part of the file.
func (c *Chunk) publish(n int) {
	arch.Publish32((*[4]byte)(c.buf[wire.UsedOffset:]), uint32(c.pos+n-wire.ChunkHeaderSize))
	c.pos += n
}

// Put appends b, which must fit. It reports false if the file is gone.
func (c *Chunk) Put(b []byte) bool {
	if !c.mapped {
		c.pos += copy(c.buf[c.pos:], b)
		return true
	}
	return guard(func() {
		copy(c.buf[c.pos:], b)
		c.publish(len(b))
	})
}

// guard runs f, and reports false if it touched memory that is gone. The
// setting is the goroutine's own, so it is put back.
func guard(f func()) (ok bool) {
	old := debug.SetPanicOnFault(true)
	defer func() {
		debug.SetPanicOnFault(old)
		if !ok {
			_ = recover()
		}
	}()
	f()
	return true
}

// Open gives a sealed c room for need bytes at least, and about want. It fails
// if the owner has to let go of its lock and call MakeRoom.
func (s *Store) Open(c *Chunk, owner Owner, need, want int) bool {
	need = wire.Align(need + wire.ChunkHeaderSize)
	s.mu.Lock()
	defer s.mu.Unlock()
	if len(c.rest) < need || c.mapped != s.mapped {
		s.sealRest(c)
		// A track that lost its chunk is within an event, and cannot wait.
		if !s.take(c, owner, wire.KindEvents, need, max(need, min(wire.Align(want), wire.MaxChunk)), c.mapped) {
			return false
		}
	}
	c.buf, c.rest, c.pos = c.rest, nil, wire.ChunkHeaderSize
	return true
}

// take carves a chunk, as the rest of c.
func (s *Store) take(c *Chunk, owner Owner, kind wire.Kind, need, want int, overdraw bool) bool {
	seg, at, b := s.carve(kind, need, want, overdraw)
	if seg == nil {
		return false
	}
	if seg.owners == nil {
		seg.owners = map[*Chunk]Owner{}
	}
	seg.owners[c] = owner
	*c = Chunk{segment: seg, at: at, rest: b, mapped: s.mapped}
	return true
}

// Lost leaves the file, after a write to it has failed.
func (s *Store) Lost() {
	s.mu.Lock()
	defer s.mu.Unlock()
	s.fail(errTruncated)
}

// minRest is the least room that is worth keeping after sealing early.
const minRest = 96

// Seal closes c, in which the spans from first up to next began. With keep, c
// holds on to the room that is left, for its next Open.
func (s *Store) Seal(c *Chunk, first, next labels.SpanID, keep bool) {
	if c.segment == nil || c.buf == nil && keep {
		return
	}
	var e entry
	if c.buf != nil {
		end := wire.Align(c.pos)
		if keep && len(c.buf)-end >= minRest {
			c.rest = c.buf[end:]
		}
		e = s.seal(c.segment, c.at, c.buf, wire.KindEvents, c.pos-wire.ChunkHeaderSize, func() {
			if c.rest != nil {
				wire.SplitChunk(c.buf, end)
			}
		})
		c.at += end
	}
	s.mu.Lock()
	defer s.mu.Unlock()
	if c.buf != nil {
		e.ownID = next
		s.append(e, int64(next-first))
	}
	c.buf, c.pos = nil, 0
	if !keep || c.rest == nil {
		s.sealRest(c)
	}
}

func (s *Store) sealRest(c *Chunk) {
	if c.rest != nil && c.mapped {
		guard(func() { wire.SealChunk(c.rest, 0) })
	}
	if c.segment != nil {
		delete(c.segment.owners, c)
	}
	c.rest, c.segment = nil, nil
}

// seal calls finish and seals the chunk b, both under guard. A checksum of
// what another program wrote there would pass it off as ours, so there is none.
func (s *Store) seal(seg *Segment, at int, b []byte, kind wire.Kind, used int, finish func()) entry {
	e := entry{segment: seg.number, used: int32(used), kind: kind}
	if seg.offset == inHeap || s.file.isOurs() {
		guard(func() {
			finish()
			e.sum = wire.SealChunk(b, used)
		})
	}
	if seg.offset == inHeap {
		e.data = b[wire.ChunkHeaderSize:][:used]
	} else {
		e.offset = seg.offset + int64(at) + wire.ChunkHeaderSize
	}
	return e
}

// append adds a chunk to the log. One without a checksum was lost, and those who
// read it will say so.
func (s *Store) append(e entry, spans int64) {
	if e.sum == 0 {
		s.fail(errTruncated)
	}
	if e.used == 0 {
		return
	}
	e.index, e.nextID = s.sealed, labels.SpanID(s.ids.Load()+1)
	s.sealed++
	s.log = append(s.log, e)
	if e.kind == wire.KindEvents {
		s.chunks++
	}
	if s.stream != nil {
		s.stream.push(e.kind, e.data, spans)
	}
}

// Table adds records to the file's table. The caller may hold a track's lock.
func (s *Store) Table(records []byte) {
	for !s.tryTable(records) {
		s.grow()
	}
}

func (s *Store) tryTable(records []byte) bool {
	s.mu.Lock()
	defer s.mu.Unlock()
	if !s.mapped {
		return true
	}
	size := wire.Align(wire.ChunkHeaderSize + len(records))
	seg, at, b := s.file.carveTable(size)
	if seg == nil {
		if seg, at, b = s.carve(wire.KindTable, size, size, true); seg == nil {
			return false
		}
	}
	e := s.seal(seg, at, b, wire.KindTable, len(records), func() {
		wire.OpenChunk(b, wire.KindTable)
		copy(b[wire.ChunkHeaderSize:], records)
	})
	if e.sum == 0 {
		s.fail(errTruncated)
	}
	return true
}

// A pieceWriter owns the chunk that Whole is filling. Its lock ranks as a track's.
type pieceWriter struct {
	sync.Mutex
	chunk Chunk
}

// Vacate implements Owner.
func (w *pieceWriter) Vacate(*Segment) {
	w.Lock()
	defer w.Unlock()
}

// Whole writes a sealed chunk to a growing file, unless that has failed. Tracks
// do not wait while it is copied.
func (s *Store) Whole(kind wire.Kind, payload []byte) {
	w := &s.pieces
	w.Lock()
	defer w.Unlock()
	c, size := &w.chunk, wire.Align(wire.ChunkHeaderSize+len(payload))
	for c.segment == nil {
		s.mu.Lock()
		mapped := s.mapped
		if mapped {
			s.take(c, w, kind, size, size, true)
		}
		s.mu.Unlock()
		if !mapped {
			return
		} else if c.segment == nil {
			s.grow()
		}
	}
	b := c.rest
	e := s.seal(c.segment, c.at, b, kind, len(payload), func() { copy(b[wire.ChunkHeaderSize:], payload) })
	s.mu.Lock()
	defer s.mu.Unlock()
	s.append(e, 0)
	c.rest = nil
	s.sealRest(c)
}
