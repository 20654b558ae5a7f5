package timing

import (
	"encoding/binary"

	"github.com/timingview/timingview/labels"
	"github.com/timingview/timingview/timing/internal/arch"
	"github.com/timingview/timingview/timing/internal/wire"
)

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
