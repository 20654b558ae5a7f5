// Package wire is the trace.bin format, which docs/format.md specifies. A
// recorder's memory holds the same chunks as a file, so one decoder serves
// snapshots and files alike.
package wire

import (
	"encoding/binary"
	"errors"
	"fmt"
	"hash/crc32"
)

// Magic begins every file. Its line endings show a transfer in text mode.
const Magic = "\x89TVW\r\n\x1a\n"

// Version is the format that this release writes, and the newest that it reads.
const Version = 1

// The file header. The last two words change while recording, and are outside
// the checksum.
//
//	 0  8  Magic
//	 8  4  version
//	12  4  CRC-32C of bytes 16 to 56, starting from the version
//	16 16  id
//	32  8  start, in nanoseconds since 1970
//	40 16  the size of a ring, twice; or zeros
//	56  8  end, as EndWord gives it
//	64  8  state
const (
	HeaderSize  = 72
	EndOffset   = 56
	StateOffset = 64
)

// The states of a file.
const (
	StateRecording = iota // or its program died, or it is a stream
	StateClosed
	StateFailed // the recorder could not write to it, and went on in memory
)

var (
	le         = binary.LittleEndian
	castagnoli = crc32.MakeTable(crc32.Castagnoli)
)

// Errors of ParseHeader.
var (
	ErrNotTrace      = errors.New("not a trace.bin")
	ErrHeaderDamaged = errors.New("the header of this trace.bin is damaged")
)

// Header is a file's header.
type Header struct {
	ID    [16]byte
	Start int64
	Ring  Ring
	// End is where the next chunk will go, or 0 in a stream. In a ring it counts
	// all the bytes of segments ever used.
	End   int64
	State uint64
}

// A Ring is the size of a file that does not grow, and 0 for one that does. An
// eighth each goes to the header with the table of paths, and to two checkpoints
// that take turns. The rest is segments that are reused in order.
type Ring int64

// The shape of a ring.
const (
	MinRing      = 1 << 20
	MaxRing      = 4 << 30
	RingUnit     = 1 << 10 // the size is a multiple of it
	RingSegments = 16
)

// Valid reports whether a ring may have this size.
func (r Ring) Valid() bool { return r >= MinRing && r <= MaxRing && r%RingUnit == 0 }

// Eighth returns where the table ends, which is also the room of a checkpoint.
func (r Ring) Eighth() int64 { return int64(r) / 8 }

// SegmentSize returns the size of each segment.
func (r Ring) SegmentSize() int64 { return 5 * r.Eighth() / RingSegments }

// Checkpoint returns the offset of the checkpoint that precedes a segment.
func (r Ring) Checkpoint(segment int64) int64 { return (1 + segment%2) * r.Eighth() }

// Segment returns the offset of a segment, which are numbered without end.
func (r Ring) Segment(n int64) int64 { return 3*r.Eighth() + n%RingSegments*r.SegmentSize() }

// EndWord gives an end a check byte, so that one store can change both.
func EndWord(end int64) uint64 {
	check := uint64(end)
	check ^= check >> 32
	check ^= check >> 16
	return uint64(end)<<8 | uint64(byte(check^check>>8)^0xa5)
}

// Append encodes h.
func (h Header) Append(b []byte) []byte {
	at := len(b)
	b = le.AppendUint32(le.AppendUint32(append(b, Magic...), Version), 0)
	b = le.AppendUint64(append(b, h.ID[:]...), uint64(h.Start))
	b = le.AppendUint64(le.AppendUint64(b, uint64(h.Ring)), uint64(h.Ring))
	le.PutUint32(b[at+12:], crc32.Update(Version, castagnoli, b[at+16:]))
	return le.AppendUint64(le.AppendUint64(b, EndWord(h.End)), h.State)
}

// ParseHeader decodes the start of a file of the given size. With
// ErrHeaderDamaged, the header is the best guess.
func ParseHeader(b []byte, size int64) (Header, error) {
	if n := min(len(b), len(Magic)); n == 0 || string(b[:n]) != Magic[:n] {
		return Header{}, ErrNotTrace
	}
	if len(b) < HeaderSize {
		return Header{}, fmt.Errorf("this trace.bin is cut inside its header, at %d bytes", len(b))
	}
	// The checksum tells a damaged version from a newer one.
	version, whole := le.Uint32(b[8:]), le.Uint32(b[12:]) == crc32.Update(Version, castagnoli, b[16:EndOffset])
	if version > Version && !whole {
		return Header{}, fmt.Errorf("this trace.bin has format version %d, and this release reads up to %d: "+
			"upgrade timingview", version, Version)
	}
	word := func(at int) int64 { return int64(le.Uint64(b[at:])) }
	h := Header{ID: [16]byte(b[16:]), Start: word(32), State: le.Uint64(b[StateOffset:])}
	if first, second := Ring(word(40)), Ring(word(48)); first.Valid() && (first == second || first == Ring(size)) {
		h.Ring = first
	} else if second.Valid() && second == Ring(size) {
		h.Ring = second
	}
	if end := le.Uint64(b[EndOffset:]); end == EndWord(int64(end>>8)) {
		h.End = int64(end >> 8)
	} else if whole = false; h.Ring == 0 {
		h.End = size
	}
	if !whole || version != Version {
		return h, ErrHeaderDamaged
	}
	return h, nil
}
