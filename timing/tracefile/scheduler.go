package tracefile

import (
	"bytes"
	"io"
	"sort"
	"sync"

	"github.com/timingview/timingview/timing/internal/wire"
)

// Scheduler returns the Go execution trace that timing.WithScheduler stored, as an
// [*io.SectionReader], or nil if there is none. Where a ring, a cap or damage has taken
// pieces away, whole generations are missing from it.
func (f *File) Scheduler() io.Reader {
	r := &pieceReader{}
	whole := f.scheduler.all[:f.scheduler.whole]
	if opening := f.table.Opening; len(opening) > 0 && (len(whole) == 0 || whole[0].number > 0) {
		in := &extent{r: bytes.NewReader(opening), end: int64(len(opening))}
		r.add(piece{chunk: chunk{extent: in, used: int32(len(opening)), sum: wire.Checksum(0, opening)}})
	} else if len(whole) == 0 || whole[0].number > 0 {
		return nil
	}
	for _, p := range whole {
		r.add(p)
	}
	return io.NewSectionReader(r, 0, r.size)
}

type piece struct {
	chunk
	number uint64
	skip   int32 // the bytes of the payload before those of the trace
}

// pieces gathers those of whole generations.
type pieces struct {
	all   []piece
	whole int // how many of them are known to be
}

func (s *pieces) add(c chunk, payload []byte, version uint32) {
	p, ok := wire.ParsePiece(payload, version)
	last := len(s.all) - 1
	switch {
	case !ok, last >= 0 && p.Number <= s.all[last].number:
		return
	case last >= 0 && p.Number == s.all[last].number+1:
	case p.Starts:
		s.all = s.all[:s.whole]
	default:
		return
	}
	s.all = append(s.all, piece{c, p.Number, int32(len(payload) - len(p.Data))})
	if p.Ends {
		s.whole = len(s.all)
	}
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
