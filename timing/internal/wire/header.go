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
//	12  4  CRC-32C of bytes 16 to 56
//	16 16  id
//	32  8  start, in nanoseconds since 1970
//	40 16  Ring, or zeros
//	56  8  end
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

// Ring is the layout of a file of fixed size: the header, a table of paths, two
// checkpoints that take turns, and segments that are reused in order.
type Ring struct{ SegmentSize, Segments, TableEnd, CheckpointSize int64 }

// Checkpoint returns the offset of the checkpoint that precedes a segment.
func (r Ring) Checkpoint(segment int64) int64 { return r.TableEnd + segment%2*r.CheckpointSize }

// Segment returns the offset of a segment, which are numbered without end.
func (r Ring) Segment(n int64) int64 {
	return r.TableEnd + 2*r.CheckpointSize + n%r.Segments*r.SegmentSize
}

// Size returns the size of the file.
func (r Ring) Size() int64 { return r.Segment(r.Segments-1) + r.SegmentSize }

// Append encodes h.
func (h Header) Append(b []byte) []byte {
	at := len(b)
	b = le.AppendUint32(le.AppendUint32(append(b, Magic...), Version), 0)
	b = le.AppendUint64(append(b, h.ID[:]...), uint64(h.Start))
	for _, v := range []int64{h.Ring.SegmentSize, h.Ring.Segments, h.Ring.TableEnd, h.Ring.CheckpointSize} {
		b = le.AppendUint32(b, uint32(v))
	}
	le.PutUint32(b[at+12:], crc32.Checksum(b[at+16:], castagnoli))
	return le.AppendUint64(le.AppendUint64(b, uint64(h.End)), h.State)
}

// ParseHeader decodes the start of a file. With ErrHeaderDamaged, the header is
// what the bytes say.
func ParseHeader(b []byte) (Header, error) {
	if n := min(len(b), len(Magic)); n == 0 || string(b[:n]) != Magic[:n] {
		return Header{}, ErrNotTrace
	}
	if len(b) < HeaderSize {
		return Header{}, fmt.Errorf("this trace.bin is cut inside its header, at %d bytes", len(b))
	}
	if v := le.Uint32(b[8:]); v > Version {
		return Header{}, fmt.Errorf("this trace.bin has format version %d, and this release reads up to %d: "+
			"upgrade timingview", v, Version)
	}
	word := func(at int) int64 { return int64(le.Uint32(b[at:])) }
	h := Header{
		ID:    [16]byte(b[16:]),
		Start: int64(le.Uint64(b[32:])),
		Ring:  Ring{word(40), word(44), word(48), word(52)},
		End:   int64(le.Uint64(b[EndOffset:])),
		State: le.Uint64(b[StateOffset:]),
	}
	if le.Uint32(b[12:]) != crc32.Checksum(b[16:EndOffset], castagnoli) {
		return h, ErrHeaderDamaged
	}
	return h, nil
}
