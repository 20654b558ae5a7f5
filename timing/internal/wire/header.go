// Package wire is the trace.bin format, which docs/format.md specifies. A
// recorder's memory holds the same chunks as a file, so one decoder serves
// snapshots and files alike.
package wire

import (
	"encoding/binary"
	"errors"
	"fmt"
	"hash/crc32"
	"io"
)

// Magic begins every file. Its line endings show a transfer in text mode.
const Magic = "\x89TVW\r\n\x1a\n"

// Version is the format that this release writes, and the newest that it reads.
const Version = 2

// The file header. The words from end on change while recording, and are outside
// the checksum. Version 1 has none after state.
//
//	 0  8  Magic
//	 8  4  version
//	12  4  CRC-32C of bytes 16 to 56, starting from the version
//	16 16  id
//	32  8  start, in nanoseconds since 1970
//	40 16  the size of a ring, twice; or zeros
//	56  8  end, as CheckedWord gives it
//	64  8  state
//	72  8  alive, likewise
//	80  8  tail, likewise
const (
	HeaderSize   = 88
	v1HeaderSize = 72
	AliveOffset  = 72
	TailOffset   = 80
	EndOffset    = 56
	StateOffset  = 64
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
	Version uint32 // of a header that was read
	ID      [16]byte
	Start   int64
	Ring    Ring
	// End is where the next chunk will go, or 0 in a stream. In a ring it counts
	// all the bytes of segments ever used.
	End   int64
	State uint64
	// Alive is the latest time at which the program is known to have lived, or 0.
	Alive int64
	// Tail is where a file that reached its cap goes on as a ring, or 0.
	Tail int64
}

// Size returns where the chunks start.
func (h Header) Size() int64 {
	if h.Version == 1 {
		return v1HeaderSize
	}
	return HeaderSize
}

// CheckedWord gives a value a check byte, so that one store can change both.
func CheckedWord(value int64) uint64 {
	check := uint64(value)
	check ^= check >> 32
	check ^= check >> 16
	return uint64(value)<<8 | uint64(byte(check^check>>8)^0xa5)
}

// Append encodes h.
func (h Header) Append(b []byte) []byte {
	at := len(b)
	b = le.AppendUint32(le.AppendUint32(append(b, Magic...), Version), 0)
	b = le.AppendUint64(append(b, h.ID[:]...), uint64(h.Start))
	b = le.AppendUint64(le.AppendUint64(b, uint64(h.Ring)), uint64(h.Ring))
	le.PutUint32(b[at+12:], crc32.Update(Version, castagnoli, b[at+16:]))
	b = le.AppendUint64(le.AppendUint64(b, CheckedWord(h.End)), h.State)
	return le.AppendUint64(le.AppendUint64(b, CheckedWord(h.Alive)), CheckedWord(h.Tail))
}

// ReadHeader is ParseHeader for the start of a file.
func ReadHeader(r io.ReaderAt, size int64) (Header, error) {
	var b [HeaderSize]byte
	n, err := r.ReadAt(b[:min(max(size, 0), HeaderSize)], 0)
	if err != nil && !errors.Is(err, io.EOF) {
		return Header{}, err
	}
	return ParseHeader(b[:n], size)
}

// ParseHeader decodes the start of a file of the given size. With
// ErrHeaderDamaged, the header is the best guess.
func ParseHeader(b []byte, size int64) (Header, error) {
	if n := min(len(b), len(Magic)); n == 0 || string(b[:n]) != Magic[:n] {
		return Header{}, ErrNotTrace
	}
	cut := fmt.Errorf("this trace.bin is cut inside its header, at %d bytes", len(b))
	if len(b) < v1HeaderSize {
		return Header{}, cut
	}
	// The checksum tells a damaged version from a newer one.
	stated := le.Uint32(b[8:])
	h, whole := Header{Version: stated, ID: [16]byte(b[16:]), State: le.Uint64(b[StateOffset:])}, false
	for version := uint32(1); version <= Version; version++ {
		if le.Uint32(b[12:]) == crc32.Update(version, castagnoli, b[16:EndOffset]) {
			h.Version, whole = version, version == stated
		}
	}
	if h.Version > Version {
		return Header{}, fmt.Errorf("this trace.bin has format version %d, and this release reads up to %d: "+
			"upgrade timingview", stated, Version)
	}
	if int64(len(b)) < h.Size() {
		return Header{}, cut
	}
	word := func(at int) int64 { return int64(le.Uint64(b[at:])) }
	h.Start = word(32)
	if first, second := Ring(word(40)), Ring(word(48)); first.Valid() && (first == second || first == Ring(size)) {
		h.Ring = first
	} else if second.Valid() && second == Ring(size) {
		h.Ring = second
	}
	checked := func(at int, otherwise int64) int64 {
		if w := le.Uint64(b[at:]); w == CheckedWord(int64(w>>8)) {
			return int64(w >> 8)
		}
		whole = false
		return otherwise
	}
	if h.Ring == 0 {
		h.End = checked(EndOffset, size)
	} else {
		h.End = checked(EndOffset, 0)
	}
	if h.Version != 1 {
		h.Alive, h.Tail = checked(AliveOffset, 0), checked(TailOffset, 0)
	}
	if !whole {
		return h, ErrHeaderDamaged
	}
	return h, nil
}
