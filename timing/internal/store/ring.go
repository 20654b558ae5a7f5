package store

import (
	"bytes"
	"errors"
	"fmt"

	"github.com/timingview/timingview/labels"
	"github.com/timingview/timingview/timing/internal/wire"
)

// The sizes that a ring may have.
const (
	MinRing = 1 << 20
	MaxRing = 4 << 30
)

const (
	ringSegments = 16
	// ringSlack segments are kept ready, so that tracks do not wait for folding.
	ringSlack = 2

	// A ring takes one path for this many bytes of its size, which leaves every
	// path and its overflow child room for their sums in a checkpoint.
	ringBytesPerPath = 2048
	// In the table, such a pair takes at most this much besides its name.
	tableBytesPerPath = 80
	tableReserve      = 8 << 10 // for the records that are not paths
)

// ringLayout gives an eighth each to the table and the two checkpoints.
func ringLayout(size int64) (wire.Ring, error) {
	if size == 0 {
		return wire.Ring{}, nil
	}
	if size < MinRing || size > MaxRing {
		return wire.Ring{}, fmt.Errorf("a ring of %d bytes: the size must be from 1 MiB to 4 GiB", size)
	}
	eighth := size / 8 &^ 7
	segment := (size - 3*eighth) / ringSegments &^ 7
	return wire.Ring{SegmentSize: segment, Segments: ringSegments, TableEnd: eighth, CheckpointSize: eighth}, nil
}

func (f *file) isRing() bool { return f.ring.Segments > 0 }

func (f *file) startRing(paths *labels.Paths) error {
	all, err := f.extend(0, f.ring.Size())
	if err != nil {
		return err
	}
	f.header, f.size, f.freeBelow = all.buf, f.ring.Size(), f.ring.Segments
	f.table = Segment{buf: all.buf[:f.ring.TableEnd], used: wire.HeaderSize}
	limit := int(f.size / ringBytesPerPath)
	paths.Limit(limit, int(f.ring.TableEnd)-tableReserve-limit*tableBytesPerPath)
	return nil
}

func (f *file) ringSegment(number int64) *Segment {
	if number >= f.freeBelow {
		return nil
	}
	at := f.ring.Segment(number)
	return &Segment{buf: f.header[at : at+f.ring.SegmentSize], offset: at}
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
	s.mu.Lock()
	f, mapped := s.file, s.mapped
	s.mu.Unlock()
	if !mapped {
		return
	}
	checkpoint, err := s.checkpoint(seg.number + 1)
	if err == nil {
		err = f.check()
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

// checkpoint encodes the base. What does not fit is left out in order of worth:
// histograms, the attributes of open spans, the open spans themselves.
func (s *Store) checkpoint(next int64) ([]byte, error) {
	for level := range 4 {
		buf := bytes.NewBuffer(wire.AppendUints(nil, uint64(next)))
		w := wire.NewWriter(buf, nil)
		w.NoHistograms, w.NoAttrs = level >= 1, level >= 2
		s.base.ReplayTotals(w)
		w.State(s.decoder, level < 3)
		_, _ = w.Flush() // a buffer takes everything
		if int64(buf.Len()+2*wire.ChunkHeaderSize) <= s.file.ring.CheckpointSize {
			return wire.AppendChunk(nil, wire.KindCheckpoint, buf.Bytes()), nil
		}
	}
	return nil, errors.New("the ring is too small for the totals of this many tracks")
}
