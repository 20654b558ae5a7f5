package store

import (
	"errors"
	"math"
	"os"

	"github.com/timingview/timingview/internal/events"
	"github.com/timingview/timingview/labels"
	"github.com/timingview/timingview/timing/internal/arch"
	"github.com/timingview/timingview/timing/internal/wire"
)

const (
	// ringSlack segments are kept ready, so that tracks do not wait for folding.
	ringSlack = 2

	// A ring takes one path for this many bytes of its size, which leaves every
	// path and its overflow child room for their sums in a checkpoint.
	ringBytesPerPath = 2048
	// In the table, such a pair takes at most this much besides its name, with the
	// record of MarkPartial.
	tableBytesPerPath = 104
	tableReserve      = 8 << 10 // for the records that are not paths

	// prefaulted bounds how much of a new ring is made ready for its first lap.
	prefaulted = 64 << 20
)

// A ring is the whole of a file, or the end of one that has reached its limit.
// Either way it starts with a header of its own.
type ring struct {
	wire.Ring
	offset    int64
	mapped    []byte
	table     Segment
	first     int64 // the store's number for its segment 0, or -1 before that is taken
	freeBelow int64 // its first segment that is not ready for use

	// Store.foldMu guards these.
	records, chunk []byte
	level          int  // of the last checkpoint: how much it had to leave out
	partial        bool // it did not list every open span
	kept           keptChunks
}

func (f *file) newRing(offset int64, size wire.Ring, paths *labels.Paths) (*ring, error) {
	header := f.header
	header.Ring, header.End = size, 0
	all, err := f.extend(offset, int64(size), header.Append(nil))
	if err != nil {
		return nil, err
	}
	r := &ring{Ring: size, offset: offset, mapped: all.buf, first: -1, freeBelow: wire.RingSegments}
	r.table = Segment{buf: all.buf[:size.Eighth()], offset: offset, used: wire.HeaderSize}
	first := size.Segment(0) &^ int64(os.Getpagesize()-1)
	prefault(all.buf[first:min(first+prefaulted, int64(size))])
	limit := int(size / ringBytesPerPath)
	paths.Limit(limit, len(r.table.buf)-tableReserve-limit*tableBytesPerPath)
	return r, nil
}

// isFull reports whether the store's segment of some number must wait for an old
// one to be recycled.
func (r *ring) isFull(number int64) bool {
	return r != nil && r.first >= 0 && number-r.first >= r.freeBelow
}

func (r *ring) segment(number int64) *Segment {
	if r.first < 0 {
		r.first = number
	}
	if r.isFull(number) {
		return nil
	}
	at := r.Segment(number - r.first)
	return &Segment{buf: r.mapped[at : at+r.SegmentSize()], offset: r.offset + at, inRing: true}
}

func (r *ring) setEnd(seg *Segment) bool {
	return publish(r.mapped, wire.EndOffset, wire.CheckedWord((seg.number-r.first)*r.SegmentSize()+int64(seg.used)))
}

// carveTable takes room in the table, if there is a ring. The cap on paths sees
// that it has some.
func (r *ring) carveTable(size int) (*Segment, int, []byte) {
	if r == nil || r.table.used+size > len(r.table.buf) {
		return nil, 0, nil
	}
	at := r.table.used
	r.table.used += size
	return &r.table, at, r.table.buf[at:r.table.used]
}

// recycle saves the base, which now holds seg, and only then clears seg. At any
// moment, one whole checkpoint and the segments after it are in the file.
func (s *Store) recycle(seg *Segment) {
	size, mapped := s.fileSize()
	if !mapped {
		return
	}
	f, r := s.file, s.file.ring
	next := seg.number - r.first + 1
	checkpoint, err := s.checkpoint(next)
	if err == nil {
		err = f.check(size)
	}
	if err == nil {
		_, err = f.WriteAt(checkpoint, r.offset+r.Checkpoint(next))
	}
	if err == nil && !arch.Guard(seg.buf, func() { clear(seg.buf) }) {
		err = errTruncated
	}
	s.mu.Lock()
	defer s.mu.Unlock()
	if err != nil {
		s.fail(err)
	}
	r.freeBelow++
}

// The levels of a checkpoint. Those past listFewer halve the list each time.
const (
	noHistograms = 1 + iota
	noAttrs
	listFewer

	listedBytes = 64 // about what a track or an open span takes
)

// checkpoint encodes the base. What does not fit is left out in order of worth.
// Counts never are. It starts at the last level that did, but for once a lap.
func (s *Store) checkpoint(next int64) ([]byte, error) {
	r := s.file.ring
	limit := r.Eighth()
	if next%wire.RingSegments == 0 {
		r.level = 0
	}
	kept := r.kept.update(s, int(limit/4))
	for ; ; r.level++ {
		// However small the spans are, no more than this many could fit.
		room := int(min(limit/16, math.MaxInt32))
		if r.level >= listFewer {
			room = int(limit/listedBytes) >> (r.level - listFewer)
		}
		r.records = wire.AppendUints(r.records[:0], uint64(next))
		w := wire.NewRecords(s.paths, func(payload []byte) { r.records = wire.AppendChunk(r.records, wire.KindRecords, payload) })
		w.NoHistograms, w.NoAttrs = r.level >= noHistograms, r.level >= noAttrs
		s.writeTotals(w)
		r.partial = !w.State(s.decoder, room)
		w.EndChunk()
		spare := limit - int64(len(r.records)+2*wire.ChunkHeaderSize)
		if spare >= int64(len(kept)) {
			r.records = append(r.records, kept...)
		}
		if spare >= int64(len(kept)) || spare >= 0 && room == 0 {
			r.chunk = wire.AppendChunk(r.chunk[:0], wire.KindCheckpoint, r.records)
			return r.chunk, nil
		}
		if room == 0 {
			return nil, errors.New("the ring is too small for its totals and notes")
		}
	}
}

// writeTotals writes those of the spans that the file does not hold one by one.
func (s *Store) writeTotals(w *wire.Records) {
	switch {
	case s.file.ring.offset == 0:
		s.base.ReplayTotals(w)
	case s.pastCap != nil:
		w.Gap()
		w.Event(events.Note(s.file.quota.note(s.cappedAt, true)))
		s.pastCap.ReplayTotals(w)
	default:
		w.Gap()
	}
}

// mendRing makes a ring whole before it is closed. It folds until the spans that
// its checkpoint could not list have ended, and until that has every kept subtree.
func (s *Store) mendRing() {
	for s.ringIsBehind() {
		if !s.retire(func() bool { return len(s.segments) > 0 }) {
			return
		}
	}
}

func (s *Store) ringIsBehind() bool {
	s.foldMu.Lock()
	defer s.foldMu.Unlock()
	s.mu.Lock()
	defer s.mu.Unlock()
	if !s.mapped || s.file.ring == nil {
		return false
	}
	r := s.file.ring
	return r.partial || r.freeBelow > wire.RingSegments && r.kept.version != s.kept.version
}
