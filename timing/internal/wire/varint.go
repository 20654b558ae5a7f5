package wire

import (
	"encoding/binary"
	"math"
	"math/bits"
	"slices"
)

// AppendUints encodes unsigned varints.
func AppendUints(b []byte, values ...uint64) []byte {
	for _, v := range values {
		b = binary.AppendUvarint(b, v)
	}
	return b
}

// AppendInts encodes signed varints.
func AppendInts(b []byte, values ...int64) []byte {
	for _, v := range values {
		b = binary.AppendVarint(b, v)
	}
	return b
}

// AppendText encodes a length and that many bytes.
func AppendText[T ~string | ~[]byte](b []byte, text T) []byte {
	return append(binary.AppendUvarint(b, uint64(len(text))), text...)
}

// fillLength puts the length of b[start:] in the byte before, which was left for
// it, and makes more room if that is too little.
func fillLength(b []byte, start int) []byte {
	length := len(b) - start
	if length < 0x80 {
		b[start-1] = byte(length)
		return b
	}
	var room [binary.MaxVarintLen64]byte
	return slices.Replace(b, start-1, start, binary.AppendUvarint(room[:0], uint64(length))...)
}

// appendFloat reverses the bytes, since most values end in zeros.
func appendFloat(b []byte, v float64) []byte {
	return binary.AppendUvarint(b, bits.ReverseBytes64(math.Float64bits(v)))
}

func bit(set bool) uint64 {
	if set {
		return 1
	}
	return 0
}

// A reader decodes fields. After the first that is cut or malformed it is bad,
// and gives zeros.
type reader struct {
	b   []byte
	bad bool
}

func (r *reader) fail() { r.b, r.bad = nil, true }

// sized returns a reader of the next record. From version 2 on that starts with its
// length; in version 1 it ends where its last field does. Give it back to resume.
func (r *reader) sized(version uint32) reader {
	if version == 1 {
		return *r
	}
	return reader{b: r.bytes(), bad: r.bad}
}

func (r *reader) resume(record reader, version uint32) {
	if version == 1 || record.bad {
		*r = record
	}
}

func (r *reader) uint() uint64 {
	if len(r.b) > 0 && r.b[0] < 0x80 {
		v := r.b[0]
		r.b = r.b[1:]
		return uint64(v)
	}
	v, n := binary.Uvarint(r.b)
	if n <= 0 {
		r.fail()
		return 0
	}
	r.b = r.b[n:]
	return v
}

// size reads a count or a length of time, which fits an int64.
func (r *reader) size() int64 { return int64(r.upTo(math.MaxInt64)) }

func (r *reader) upTo(limit uint64) uint64 {
	v := r.uint()
	if v > limit {
		r.fail()
		return 0
	}
	return v
}

func (r *reader) int() int64 {
	v := r.uint()
	return int64(v>>1) ^ -int64(v&1)
}

func (r *reader) take(n uint64) []byte {
	if n > uint64(len(r.b)) {
		r.fail()
		return nil
	}
	b := r.b[:n]
	r.b = r.b[n:]
	return b
}

func (r *reader) bytes() []byte { return r.take(r.uint()) }

func (r *reader) text() string { return string(r.bytes()) }

func (r *reader) float() float64 { return r.floatUpTo(1 << 63) }

func (r *reader) floatUpTo(limit float64) float64 {
	v := math.Float64frombits(bits.ReverseBytes64(r.uint()))
	if !(v >= 0 && v <= limit) {
		r.fail()
		return 0
	}
	return v
}
