package tracefile

import (
	"bytes"
	"cmp"
	"io"
	"slices"
	"sort"
	"sync"

	"github.com/timingview/timingview/timing/internal/wire"
)

// Scheduler returns the Go execution trace that timing.WithScheduler stored, or nil if
// there is none. Where a ring, a cap or damage has taken pieces away, whole generations
// are missing from it.
func (f *File) Scheduler() io.Reader {
	r, whole, opening := new(pieceReader), f.scheduler.whole(), f.table.Opening
	if len(whole) == 0 || whole[0].number > 0 {
		if len(opening.Header) == 0 {
			return nil
		}
		in := &extent{r: bytes.NewReader(opening.Header), end: int64(len(opening.Header))}
		r.add(piece{chunk: chunk{extent: in, used: int32(in.end), sum: wire.Checksum(0, opening.Header)}})
	}
	for _, p := range whole {
		r.add(p)
	}
	return executionTrace{io.NewSectionReader(r, 0, r.size), opening.Origin}
}

// An executionTrace can be read anywhere, and tells package gotrace how the clocks relate.
type executionTrace struct {
	*io.SectionReader
	origin int64
}

// Origin returns Go's monotonic clock at the recording's start, or 0 if that is unknown.
func (t executionTrace) Origin() int64 { return t.origin }

type piece struct {
	chunk
	number       uint64
	skip         int32 // the bytes of the payload before those of the trace
	starts, ends bool  // a generation
}

// pieces are in the order of the scan. A ring that is overwritten meanwhile may give new
// ones first.
type pieces []piece

func (s *pieces) add(c chunk, payload []byte, version uint32) {
	if p, ok := wire.ParsePiece(payload, version); ok {
		*s = append(*s, piece{c, p.Number, int32(len(payload) - len(p.Data)), p.Starts, p.Ends})
	}
}

// whole returns the pieces of the generations that lack none, in order.
func (s pieces) whole() []piece {
	sorted := slices.Clone(s)
	slices.SortStableFunc(sorted, func(a, b piece) int { return cmp.Compare(a.number, b.number) })
	kept, ended := sorted[:0], 0
	for _, p := range sorted {
		switch last := len(kept) - 1; {
		case last >= 0 && p.number == kept[last].number+1:
		case p.starts && (last < 0 || p.number > kept[last].number):
			kept = kept[:ended]
		default:
			continue
		}
		kept = append(kept, p)
		if p.ends {
			ended = len(kept)
		}
	}
	return kept[:ended]
}

// A pieceReader reads pieces as one row of bytes.
type pieceReader struct {
	pieces []piece
	ends   []int64 // of each in the row
	size   int64

	mu     sync.Mutex
	window window
	latest int // the piece that was read last
	data   []byte
}

func (r *pieceReader) add(p piece) {
	r.size += int64(p.used - p.skip)
	r.pieces, r.ends = append(r.pieces, p), append(r.ends, r.size)
}

func (r *pieceReader) ReadAt(b []byte, offset int64) (n int, err error) {
	r.mu.Lock()
	defer r.mu.Unlock()
	r.window.exact = true // threads take turns, so reading ahead would be wasted
	for n < len(b) {
		i := sort.Search(len(r.ends), func(i int) bool { return r.ends[i] > offset+int64(n) })
		if i == len(r.ends) {
			return n, io.EOF
		}
		if r.data == nil || i != r.latest {
			r.latest = i
			r.data, err = r.pieces[i].read(&r.window)
		}
		if err != nil {
			r.data = nil
			return n, err
		}
		n += copy(b[n:], r.data[int64(len(r.data))-(r.ends[i]-offset-int64(n)):])
	}
	return n, nil
}
