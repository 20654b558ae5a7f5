package store

import (
	"errors"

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

// IsMapped reports whether c is in a file.
func (c *Chunk) IsMapped() bool { return c.mapped }

// PutWord appends the low n bytes of w, whose others are zero. At least 8 must be
// free. If c is mapped, the caller must guard against a fault.
func (c *Chunk) PutWord(w uint64, n int) {
	end := c.pos + n
	arch.Append(c.buf, c.pos, w, wire.UsedOffset, end-wire.ChunkHeaderSize)
	c.pos = end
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
	return arch.Guard(c.buf, func() {
		copy(c.buf[c.pos:], b)
		c.publish(len(b))
	})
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

// OpenEvents are bytes that have been written to an open chunk. They never change, but
// are gone once its segment is retired.
type OpenEvents struct {
	bytes  []byte
	mapped bool
}

// Events returns the payload so far of c, which must be open.
func (c *Chunk) Events() OpenEvents { return OpenEvents{c.buf[wire.ChunkHeaderSize:c.pos], c.mapped} }

// From leaves out the bytes before an offset.
func (e OpenEvents) From(offset int) OpenEvents { return OpenEvents{e.bytes[offset:], e.mapped} }

// Len returns the number of bytes.
func (e OpenEvents) Len() int { return len(e.bytes) }

// AppendEvents copies e to the end of b. It returns nil if the file no longer has them.
func (s *Store) AppendEvents(b []byte, e OpenEvents) []byte {
	if !e.mapped {
		return append(b, e.bytes...)
	}
	if !arch.Guard(e.bytes, func() { b = append(b, e.bytes...) }) || !s.file.isOurs() {
		return nil
	}
	return b
}

// minRest is the least room that is worth keeping after sealing early.
const minRest = 96

// Seal closes c, which index describes. With keep, c holds on to the room that is
// left, for its next Open.
func (s *Store) Seal(c *Chunk, index Index, keep bool) {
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
		e.describe(index)
		c.at += end
	}
	s.mu.Lock()
	defer s.mu.Unlock()
	if c.buf != nil {
		s.append(e)
	}
	c.buf, c.pos = nil, 0
	if !keep || c.rest == nil {
		s.sealRest(c)
	}
}

func (s *Store) sealRest(c *Chunk) {
	if c.rest != nil && c.mapped {
		arch.Guard(c.rest, func() { wire.SealChunk(c.rest, 0) })
	}
	if c.segment != nil {
		delete(c.segment.owners, c)
	}
	c.rest, c.segment = nil, nil
}

// seal calls finish and seals the chunk b, both under guard. A checksum of
// what another program wrote there would pass it off as ours, so there is none.
func (s *Store) seal(seg *Segment, at int, b []byte, kind wire.Kind, used int, finish func()) entry {
	e := entry{segment: seg.number, used: int32(used), kind: kind, inRing: seg.inRing}
	if seg.offset == inHeap || s.file.isOurs() {
		arch.Guard(b, func() {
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
func (s *Store) append(e entry) {
	if e.sum == 0 {
		s.fail(errTruncated)
	}
	if e.used == 0 {
		return
	}
	e.number, e.newestID = s.sealed, labels.SpanID(s.ids.Load())
	s.sealed++
	if s.stream != nil {
		e.pastCap = !s.stream.push(e.kind, e.data, int64(e.next-e.first))
	} else {
		e.pastCap = e.inRing && s.file.ring.offset > 0
	}
	s.log = append(s.log, e)
	if e.kind == wire.KindEvents {
		s.chunks++
	}
}
