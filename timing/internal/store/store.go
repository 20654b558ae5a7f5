// Package store holds a recorder's chunks: in memory, in a file that grows, or in
// a ring. A file that reaches its cap goes on as a ring at its end.
//
// Tracks take chunks from the newest of a list of segments, fill them without
// any shared lock, and seal them into a log. When there are too many segments
// the oldest is retired, and unless a growing file keeps it, its chunks are
// folded into the base. These hold throughout:
//
//  1. The base and the log together hold every sealed event once. Otherwise
//     totals would be wrong.
//  2. A track's chunks lie in rising segments, so that folding by segment keeps
//     each track in order.
//  3. No track has a chunk in a segment that is unmapped or reused.
//  4. Locks are taken in the order foldMu, a track's, growMu, mu. A track lets
//     go of its own before it waits for room, since making room takes it.
//  5. Mapped memory is touched only under a guard: anyone may truncate the file.
//  6. An open chunk is read only under its owner's lock or under foldMu. Retiring
//     its segment takes both, so the bytes are not unmapped or reused meanwhile.
package store

import (
	"cmp"
	"fmt"
	"sync"
	"sync/atomic"
	"time"

	"github.com/timingview/timingview/labels"
	"github.com/timingview/timingview/timing/internal/arch"
	"github.com/timingview/timingview/timing/internal/wire"
	"github.com/timingview/timingview/timing/tree"
)

const (
	firstHeapSegment = 4 << 10
	heapSegment      = 256 << 10

	// history is how many bytes of events a recorder in memory keeps unfolded.
	history = 4 << 20
	// Past this, tracks fold for themselves, so that they cannot outrun the
	// background. While a snapshot holds up the folding they may use more.
	heapLimit        = 2 * history
	heapLimitReading = 16 * history

	// maxLog bounds the index of a growing file. Past it, the oldest chunks are
	// folded, logStep at a time.
	maxLog  = 1 << 17
	logStep = 1 << 10
)

// A Segment is a stretch of memory that chunks are carved from.
type Segment struct {
	number int64
	since  uint64 // the entries that were sealed before it was taken
	buf    []byte
	used   int
	offset int64 // in the file, or inHeap
	inRing bool
	owners map[*Chunk]Owner // of the chunks that are open in it
}

const inHeap = -1

// An Owner has chunks.
type Owner interface {
	// Vacate seals the owner's chunk if it lies in the segment.
	Vacate(*Segment)
}

// A Store is safe for concurrent use.
type Store struct {
	paths *labels.Paths
	ids   atomic.Uint64

	mu        sync.Mutex
	segments  []*Segment // not yet retired, oldest first
	numbered  int64      // segments so far
	heapBytes int
	recycled  [][]byte
	copying   int // readers of the log's memory, which is not reused meanwhile
	log       []entry
	spared    spared
	kept      keptSet
	partial   []labels.PathID // see MarkPartial
	opening   []byte          // see SetOpening
	sealed    uint64          // entries so far
	folded    folded
	chunks    int64 // of events, so far
	file      *file // nil for a recorder in memory
	mapped    bool  // new chunks go to the file
	stream    *stream
	working   bool // a goroutine is making room
	closed    bool
	err       error
	refused   error

	growMu sync.Mutex
	pieces pieceWriter

	foldMu   sync.Mutex
	base     tree.Fold
	pastCap  *tree.Fold    // the part of base that a file with a cap does not hold one by one
	cappedAt time.Duration // when that part starts
	decoder  *wire.Decoder
	views    map[*View]struct{}
	scratch  []byte
	checkDue int64        // see takesCheckEvery
	reading  atomic.Int32 // snapshots that hold or want foldMu
}

// New returns a store in memory.
func New(paths *labels.Paths) *Store {
	return &Store{paths: paths, decoder: wire.NewDecoder(paths), views: map[*View]struct{}{}}
}

// Reserve returns the first of n new span ids.
func (s *Store) Reserve(n int) labels.SpanID {
	return labels.SpanID(s.ids.Add(uint64(n)) - uint64(n) + 1)
}

// carve takes between need and want bytes from the newest segment, as an open
// chunk. It fails if room has to be made first, unless it may overdraw memory.
func (s *Store) carve(kind wire.Kind, need, want int, overdraw bool) (*Segment, int, []byte) {
	var seg *Segment
	if n := len(s.segments); n > 0 {
		seg = s.segments[n-1]
	}
	if seg == nil || len(seg.buf)-seg.used < need || s.mapped != (seg.offset != inHeap) {
		next := s.nextSegment(need, overdraw)
		if next == nil {
			return nil, 0, nil
		}
		if seg != nil && s.mapped {
			seg.pad()
		}
		seg = next
		seg.number, seg.since = s.numbered, s.sealed
		s.numbered++
		s.segments = append(s.segments, seg)
		s.wake()
	}
	at := seg.used
	seg.used = min(at+want, len(seg.buf))
	b := seg.buf[at:seg.used:seg.used]
	if !s.mapped {
		wire.OpenChunk(b, kind)
		return seg, at, b
	}
	opened := s.file.isOurs() && arch.Guard(b, func() { wire.OpenChunk(b, kind) }) && s.file.setEnd(seg)
	if !opened {
		s.fail(errTruncated)
		return s.carve(kind, need, want, true)
	}
	return seg, at, b
}

// pad fills what is left with an empty chunk, since zeros would read as damage.
func (seg *Segment) pad() {
	if rest := seg.buf[seg.used:]; len(rest) >= wire.ChunkHeaderSize {
		arch.Guard(rest, func() {
			wire.OpenChunk(rest, wire.KindEvents)
			wire.SealChunk(rest, 0)
		})
	}
}

func (s *Store) nextSegment(need int, overdraw bool) *Segment {
	if s.mapped {
		return s.file.next(s.numbered)
	}
	if !overdraw && s.overdrawn() {
		return nil
	}
	seg := &Segment{offset: inHeap}
	if last := len(s.recycled) - 1; last >= 0 {
		seg.buf, s.recycled = s.recycled[last], s.recycled[:last]
	} else {
		seg.buf = make([]byte, min(max(firstHeapSegment, s.heapBytes, need), heapSegment))
	}
	s.heapBytes += len(seg.buf)
	return seg
}

// overdrawn reports whether tracks must fold before they take more memory. They
// do not wait while the chunks of a failed file are folded, which may be long.
func (s *Store) overdrawn() bool {
	if len(s.log) > 0 && s.log[0].data == nil {
		return false
	}
	return s.heapBytes >= heapLimitReading || s.heapBytes >= heapLimit && s.reading.Load() == 0
}

// fail leaves the file, and goes on in memory.
func (s *Store) fail(err error) {
	if s.mapped || s.err == nil {
		s.err = both(s.err, fmt.Errorf("recording to %s: %w", s.file.path, err))
	}
	if s.mapped {
		s.mapped = false
		s.file.setState(wire.StateFailed)
		s.wake()
	}
}

// Fail adds to what has gone wrong with the recording. Callers add a cause only once.
func (s *Store) Fail(err error) {
	s.mu.Lock()
	defer s.mu.Unlock()
	s.err = both(s.err, err)
}

// Refuse is Fail for an option that is not honoured. The recording is none the worse.
func (s *Store) Refuse(err error) {
	s.mu.Lock()
	defer s.mu.Unlock()
	s.refused = both(s.refused, err)
}

// Err returns all that has failed or was refused, or nil.
func (s *Store) Err() error {
	s.mu.Lock()
	defer s.mu.Unlock()
	return both(s.refused, s.err)
}

// both is [errors.Join] on one line, as a note must be.
func both(first, second error) error {
	if first == nil || second == nil {
		return cmp.Or(first, second)
	}
	return fmt.Errorf("%w; %w", first, second)
}
