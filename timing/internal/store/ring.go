package store

import (
	"bytes"
	"errors"
	"fmt"
	"math"
	"os"

	"github.com/timingview/timingview/labels"
	"github.com/timingview/timingview/timing/internal/wire"
)

const (
	// ringSlack segments are kept ready, so that tracks do not wait for folding.
	ringSlack = 2

	// A ring takes one path for this many bytes of its size, which leaves every
	// path and its overflow child room for their sums in a checkpoint.
	ringBytesPerPath = 2048
	// In the table, such a pair takes at most this much besides its name.
	tableBytesPerPath = 80
	tableReserve      = 8 << 10 // for the records that are not paths
)

// A Ring asks Create for a file of fixed size.
type Ring struct {
	size int64
	// Only NewRing names the code for checkpoints, so that only programs with a
	// ring link it.
	recycle func(*Store, *Segment)
}

// NewRing returns a ring of at most size bytes.
func NewRing(size int64) *Ring { return &Ring{size, (*Store).recycleRing} }

func (r *Ring) apply(f *file) error {
	f.ring, f.recycle = wire.Ring(r.size-r.size%wire.RingUnit), r.recycle
	if !f.ring.Valid() || r.size > wire.MaxRing {
		return fmt.Errorf("a ring of %d bytes: the size must be from 1 MiB to 4 GiB", max(r.size, 0))
	}
	return nil
}

func (f *file) isRing() bool { return f.ring != 0 }

// prefaulted bounds how much of a new ring is made ready for its first lap.
const prefaulted = 64 << 20

func (f *file) startRing(paths *labels.Paths) error {
	all, err := f.extend(0, int64(f.ring))
	if err != nil {
		return err
	}
	f.header, f.size, f.freeBelow = all.buf, int64(f.ring), wire.RingSegments
	f.table = Segment{buf: all.buf[:f.ring.Eighth()], used: wire.HeaderSize}
	first := f.ring.Segment(0) &^ int64(os.Getpagesize()-1)
	prefault(all.buf[first:min(first+prefaulted, f.size)])
	limit := int(f.size / ringBytesPerPath)
	paths.Limit(limit, len(f.table.buf)-tableReserve-limit*tableBytesPerPath)
	return nil
}

func (f *file) ringSegment(number int64) *Segment {
	if number >= f.freeBelow {
		return nil
	}
	at := f.ring.Segment(number)
	return &Segment{buf: f.header[at : at+f.ring.SegmentSize()], offset: at}
}

// carveTable takes room in a ring's table. The cap on paths sees that there is.
func (f *file) carveTable(size int) (*Segment, int, []byte) {
	if !f.isRing() {
		return nil, 0, nil
	}
	at := f.table.used
	f.table.used += size
	return &f.table, at, f.table.buf[at:f.table.used]
}

// recycleRing saves the base, which now holds seg, and only then clears seg. At
// any moment, one whole checkpoint and the segments after it are in the file.
func (s *Store) recycleRing(seg *Segment) {
	f := s.file
	size, mapped := s.fileSize()
	if !mapped {
		return
	}
	checkpoint, err := s.checkpoint(seg.number + 1)
	if err == nil {
		err = f.check(size)
	}
	if err == nil {
		_, err = f.WriteAt(checkpoint, f.ring.Checkpoint(seg.number+1))
	}
	if err == nil && !guard(func() { clear(seg.buf) }) {
		err = errTruncated
	}
	s.mu.Lock()
	defer s.mu.Unlock()
	if err != nil {
		s.fail(err)
	}
	f.freeBelow++
}

// A saver encodes checkpoints.
type saver struct {
	buf     bytes.Buffer
	chunk   []byte
	level   int  // of the last checkpoint: how much it had to leave out
	partial bool // it did not list every open span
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
	c, limit := &s.file.saver, s.file.ring.Eighth()
	if next%wire.RingSegments == 0 {
		c.level = 0
	}
	for ; ; c.level++ {
		room := math.MaxInt
		if c.level >= listFewer {
			room = int(limit/listedBytes) >> (c.level - listFewer)
		}
		c.buf.Reset()
		c.buf.Write(wire.AppendUints(nil, uint64(next)))
		w := wire.NewWriter(&c.buf, nil)
		w.NoHistograms, w.NoAttrs = c.level >= noHistograms, c.level >= noAttrs
		s.base.ReplayTotals(w)
		c.partial = !w.State(s.decoder, room)
		_, _ = w.Flush() // a buffer takes everything
		if int64(c.buf.Len()+2*wire.ChunkHeaderSize) <= limit {
			c.chunk = wire.AppendChunk(c.chunk[:0], wire.KindCheckpoint, c.buf.Bytes())
			return c.chunk, nil
		}
		if room == 0 {
			return nil, errors.New("the ring is too small for its totals and notes")
		}
	}
}

// mendRing makes the totals of a ring exact before it is closed, by folding until
// the spans that its checkpoint could not list have ended.
func (s *Store) mendRing() {
	for s.file != nil {
		s.foldMu.Lock()
		partial := s.file.saver.partial
		s.foldMu.Unlock()
		if _, mapped := s.fileSize(); !mapped || !partial ||
			!s.retire(func() bool { return len(s.segments) > 0 }) {
			return
		}
	}
}
