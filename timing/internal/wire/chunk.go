package wire

import (
	"hash/crc32"

	"github.com/timingview/timingview/timing/internal/arch"
)

// A Kind says what a chunk holds.
type Kind byte

// The kinds of chunk.
const (
	KindTable      Kind = 'T' // paths, and facts about the recording
	KindEvents     Kind = 'E' // one track's events, as recorded
	KindRecords    Kind = 'R' // spans spelled out, totals, and a decoder's state
	KindScheduler  Kind = 'S' // a piece of a Go execution trace
	KindCheckpoint Kind = 'C' // in a ring: a segment's number, then chunks
)

// A chunk starts at a multiple of 8, where the capacity of the one before ends or
// 8 bytes later. Other zeros are damage.
//
//	 0  3  "\xf7tv"
//	 3  1  kind
//	 4  4  capacity: the bytes reserved, this header included
//	 8  4  used: the bytes of payload; rises while the chunk is open
//	12  4  checksum; "open" while the chunk is open
const (
	ChunkHeaderSize = 16
	UsedOffset      = 8
	chunkMagic      = 0xf7 | 't'<<8 | 'v'<<16
	// openMark is not 0, lest a zeroed checksum let damage pass.
	openMark = 'o' | 'p'<<8 | 'e'<<16 | 'n'<<24

	// MaxChunk bounds the capacity of every chunk but a checkpoint.
	MaxChunk = 64 << 10
	// MaxRecord bounds one event or record, with its attributes.
	MaxRecord = 10 << 10
)

// Align rounds n up to where a chunk may start.
func Align(n int) int { return (n + 7) &^ 7 }

// Checksum returns the checksum of a sealed chunk, which is never 0.
func Checksum(kind Kind, payload []byte) uint32 {
	if sum := crc32.Update(uint32(kind), castagnoli, payload); sum != 0 && sum != openMark {
		return sum
	}
	return 1
}

// OpenChunk makes all of the aligned b an empty, open chunk. The magic is
// stored last, so that a reader never finds half a header.
func OpenChunk(b []byte, kind Kind) {
	le.PutUint32(b[4:], uint32(len(b)))
	le.PutUint64(b[UsedOffset:], openMark<<32)
	arch.Publish32((*[4]byte)(b), chunkMagic|uint32(kind)<<24)
}

// SplitChunk makes the open chunk b end at the aligned offset, and the rest an
// empty, open chunk. A reader finds the chain whole at every moment.
func SplitChunk(b []byte, at int) {
	OpenChunk(b[at:], Kind(b[3]))
	arch.Publish32((*[4]byte)(b[4:]), uint32(at))
}

// SealChunk closes the chunk at b with used bytes of payload, and returns its
// checksum. It returns 0 if b no longer holds a chunk.
func SealChunk(b []byte, used int) uint32 {
	if le.Uint32(b)&0xffffff != chunkMagic {
		return 0
	}
	sum := Checksum(Kind(b[3]), b[ChunkHeaderSize:][:used])
	arch.Publish32((*[4]byte)(b[UsedOffset:]), uint32(used))
	arch.Publish32((*[4]byte)(b[12:]), sum)
	return sum
}

// AppendChunk encodes a sealed chunk.
func AppendChunk(b []byte, kind Kind, payload []byte) []byte {
	size := Align(ChunkHeaderSize + len(payload))
	for _, v := range [...]uint32{
		chunkMagic | uint32(kind)<<24, uint32(size), uint32(len(payload)), Checksum(kind, payload),
	} {
		b = le.AppendUint32(b, v)
	}
	return append(append(b, payload...), make([]byte, size-ChunkHeaderSize-len(payload))...)
}

// ChunkHeader is a decoded header of a chunk.
type ChunkHeader struct {
	Kind           Kind
	Capacity, Used int
	Sum            uint32 // 0 if the chunk is open
}

// ParseChunk decodes a chunk's header, and reports whether b starts with one
// whose capacity is at most limit.
func ParseChunk(b []byte, limit int64) (ChunkHeader, bool) {
	if len(b) < ChunkHeaderSize || le.Uint32(b)&0xffffff != chunkMagic {
		return ChunkHeader{}, false
	}
	capacity, used := int64(le.Uint32(b[4:])), int64(le.Uint32(b[UsedOffset:]))
	ok := capacity%8 == 0 && capacity <= min(limit, 1<<31-1) && ChunkHeaderSize+used <= capacity
	h := ChunkHeader{Kind: Kind(b[3]), Capacity: int(capacity), Used: int(used)}
	if sum := le.Uint32(b[12:]); sum != openMark {
		h.Sum, ok = sum, ok && sum != 0
	}
	return h, ok
}
