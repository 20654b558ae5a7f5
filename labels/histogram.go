package labels

import (
	"encoding/binary"
	"math"
	"slices"
)

// A bucket is the exponent and the top five bits of a float64, so its middle is
// within 1/64 of every value in it. One page holds one power of two.
const (
	pageBits    = 5
	pageSize    = 1 << pageBits
	bucketShift = 52 - pageBits

	// Values outside this range share the first and last buckets.
	smallest = 1.0 / (1 << 16)
	largest  = 1 << 63

	firstPage = 1023 - 16 // the exponent of smallest
	numPages  = 16 + 63 + 1

	// Values are kept as they are while they fit in this many bytes, which is
	// less than buckets take. Most paths of a wide tree never outgrow it.
	maxPacked = 512
)

// A histogram counts values in buckets 3% wide. The zero value is empty.
type histogram struct {
	pages  *pages // nil while the values are packed
	packed []byte
}

type pages [numPages]*[pageSize]int64

func bucket(v float64) uint { return uint(math.Float64bits(v) >> bucketShift) }

// counter returns the count of v's bucket, or nil if it has no page yet.
func (p *pages) counter(v float64) *int64 {
	b := bucket(v)
	if i := b>>pageBits - firstPage; p != nil && i < numPages && p[i] != nil {
		return &p[i][b%pageSize]
	}
	return nil
}

func (p *pages) add(v float64, n int64) {
	b := bucket(min(max(v, smallest), largest))
	p.page(b>>pageBits - firstPage)[b%pageSize] += n
}

func (p *pages) page(i uint) *[pageSize]int64 {
	if p[i] == nil {
		p[i] = new([pageSize]int64)
	}
	return p[i]
}

// pack appends a whole number as a varint of one more, and any other value as a
// zero and its bits.
func pack(b []byte, v float64) []byte {
	if whole := int64(v); v >= 0 && v < 1<<53 && float64(whole) == v {
		return binary.AppendUvarint(b, uint64(whole)+1)
	}
	return binary.LittleEndian.AppendUint64(append(b, 0), math.Float64bits(v))
}

// unpack returns the first value that pack appended, and the rest.
func unpack(b []byte) (v float64, rest []byte) {
	whole, size := binary.Uvarint(b)
	if whole == 0 {
		return math.Float64frombits(binary.LittleEndian.Uint64(b[1:])), b[9:]
	}
	return float64(int64(whole - 1)), b[size:]
}

// sorted appends the packed values in rising order.
func (h *histogram) sorted(values []float64) []float64 {
	for rest := h.packed; len(rest) > 0; {
		var v float64
		v, rest = unpack(rest)
		values = append(values, v)
	}
	slices.Sort(values)
	return values
}

// add counts v n times.
func (h *histogram) add(v float64, n int64) {
	if math.IsNaN(v) {
		return
	}
	for ; n > 0 && h.pages == nil; n-- {
		h.packed = pack(h.packed, v)
		if len(h.packed) > maxPacked {
			h.spill()
		}
	}
	if n > 0 {
		h.pages.add(v, n)
	}
}

// spill moves the packed values into buckets.
func (h *histogram) spill() {
	if h.pages == nil {
		h.pages = new(pages)
	}
	h.pages.addPacked(h.packed)
	h.packed = nil
}

func (p *pages) addPacked(b []byte) {
	for len(b) > 0 {
		var v float64
		v, b = unpack(b)
		p.add(v, 1)
	}
}

// all yields values in rising order with their counts.
func (h *histogram) all(yield func(float64, int64) bool) {
	if h.pages != nil {
		h.pages.each(yield)
		return
	}
	var room [maxPacked]float64
	values := h.sorted(room[:0])
	for first, i := 0, 1; i <= len(values); i++ {
		if i < len(values) && values[i] == values[first] {
			continue
		}
		if !yield(values[first], int64(i-first)) {
			return
		}
		first = i
	}
}

func (p *pages) each(yield func(float64, int64) bool) {
	for i, page := range p {
		for j := 0; page != nil && j < pageSize; j++ {
			if page[j] != 0 && !yield(middle(uint((firstPage+i)<<pageBits|j)), page[j]) {
				return
			}
		}
	}
}

func middle(b uint) float64 {
	if b == bucket(smallest) {
		return 0
	}
	return math.Float64frombits(uint64(b)<<bucketShift | 1<<(bucketShift-1))
}

func (h *histogram) merge(o *histogram) {
	if h.pages == nil && o.pages == nil && len(h.packed)+len(o.packed) <= maxPacked {
		h.packed = append(h.packed, o.packed...)
		return
	}
	h.spill()
	h.pages.addPacked(o.packed)
	for i := uint(0); o.pages != nil && i < numPages; i++ {
		if from := o.pages[i]; from != nil {
			into := h.pages.page(i)
			for j, n := range from {
				into[j] += n
			}
		}
	}
}

func (h *histogram) quantile(q float64) (float64, bool) {
	rank := func(total int64) int64 { return max(min(int64(math.Ceil(q*float64(total))), total), 1) }
	if len(h.packed) > 0 {
		var room [maxPacked]float64
		values := h.sorted(room[:0])
		return values[rank(int64(len(values)))-1], true
	}
	var total int64
	for _, n := range h.all {
		total += n
	}
	left := rank(total)
	for v, n := range h.all {
		left -= n
		if left <= 0 {
			return v, true
		}
	}
	return 0, false
}
