package labels

import (
	"iter"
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

	// Up to this many values are kept as they are, in less room than one page.
	fewValues = 16
)

// A Histogram counts values in buckets 3% wide. The zero value is empty.
type Histogram struct {
	pages []*[pageSize]int64 // pages[0] is the power of two numbered first
	first int32
	blind bool // some values are missing, so the rest say nothing
	few   []float64
}

func bucket(v float64) int { return int(math.Float64bits(v) >> bucketShift) }

// counter returns the count of v's bucket, or nil if it has no page yet.
func (h *Histogram) counter(v float64) *int64 {
	b := bucket(v)
	if i := uint(b>>pageBits - int(h.first)); i < uint(len(h.pages)) && h.pages[i] != nil {
		return &h.pages[i][b%pageSize]
	}
	return nil
}

// Add counts v n times.
func (h *Histogram) Add(v float64, n int64) {
	if h.blind || n <= 0 || math.IsNaN(v) {
		return
	}
	if h.pages == nil && n <= int64(fewValues-len(h.few)) {
		for range n {
			h.few = append(h.few, v)
		}
		return
	}
	for _, earlier := range h.few {
		*h.grow(earlier)++
	}
	h.few = nil
	*h.grow(v) += n
}

// grow is like counter, but makes the page.
func (h *Histogram) grow(v float64) *int64 {
	b := bucket(min(max(v, smallest), largest))
	page := int32(b >> pageBits)
	if h.pages == nil {
		h.first = page
	}
	if page < h.first {
		h.pages = append(make([]*[pageSize]int64, h.first-page), h.pages...)
		h.first = page
	}
	i := int(page - h.first)
	for len(h.pages) <= i {
		h.pages = append(h.pages, nil)
	}
	if h.pages[i] == nil {
		h.pages[i] = new([pageSize]int64)
	}
	return &h.pages[i][b%pageSize]
}

// Forget empties h for good: it says that some values were not kept, so that
// neither h nor a histogram that it is merged into gives a false quantile.
func (h *Histogram) Forget() { *h = Histogram{blind: true} }

// All yields values in rising order with their counts. A value is exact, or the
// middle of a bucket.
func (h *Histogram) All() iter.Seq2[float64, int64] {
	return func(yield func(float64, int64) bool) {
		var sorted [fewValues]float64
		few := sorted[:copy(sorted[:], h.few)]
		slices.Sort(few)
		for _, v := range few {
			if !yield(v, 1) {
				return
			}
		}
		for i, page := range h.pages {
			for j := 0; page != nil && j < pageSize; j++ {
				b := (int(h.first)+i)<<pageBits | j
				if page[j] != 0 && !yield(middle(b), page[j]) {
					return
				}
			}
		}
	}
}

func middle(b int) float64 {
	if b == bucket(smallest) {
		return 0
	}
	return math.Float64frombits(uint64(b)<<bucketShift | 1<<(bucketShift-1))
}

func (h *Histogram) merge(o *Histogram) {
	if o.blind {
		h.Forget()
	}
	for v, n := range o.All() {
		h.Add(v, n)
	}
}

func (h *Histogram) quantile(q float64) (float64, bool) {
	var total int64
	for _, n := range h.All() {
		total += n
	}
	rank := min(int64(math.Ceil(q*float64(total))), total)
	for v, n := range h.All() {
		if rank -= n; rank <= 0 {
			return v, true
		}
	}
	return 0, false
}
