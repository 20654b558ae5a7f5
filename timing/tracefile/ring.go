package tracefile

import (
	"bytes"
	"encoding/binary"
	"errors"
	"io"
	"math"

	"github.com/timingview/timingview/timing/internal/wire"
)

// maxRingSegments is far above what a recorder writes.
const maxRingSegments = 1024

// ring scans a file of fixed size: its newest checkpoint, then the segments that
// follow it, then the table.
//
// A live ring is overwritten as it is read, so its segments are copied first and
// the checkpoint is read after them. A recorder saves a checkpoint past a
// segment before it reuses that segment, so the copies that it leads to are good.
func (s *scanner) ring(r io.ReaderAt, size int64) error {
	f := s.file
	ring, end := f.header.Ring, f.header.End
	if ring.Segments == 0 || ring.Segments > maxRingSegments || ring.SegmentSize == 0 || end < 0 {
		return errors.New("this trace.bin has a ring of impossible sizes")
	}
	s.missing = max(ring.Size()-size, 0)
	s.mayBeCut = s.missing > 0
	last := max(end-1, 0) / ring.SegmentSize
	oldest := max(last-ring.Segments+1, 0)
	var segments []*extent
	for n := oldest; n <= last; n++ {
		start := ring.Segment(n)
		e := &extent{r, start, min(start+min(end-n*ring.SegmentSize, ring.SegmentSize), size)}
		if f.live {
			var err error
			if e, err = load(e); err != nil {
				return err
			}
		}
		segments = append(segments, e)
	}
	first, checkpoint, err := newestCheckpoint(r, ring, size)
	if err != nil {
		return err
	}
	if s.bounded = first > 0 || oldest > 0; first < oldest {
		f.note("the ring's checkpoint is damaged, so the totals lack earlier spans", 0)
	}
	segments = segments[min(max(first-oldest, 0), int64(len(segments))):]
	for _, e := range append([]*extent{checkpoint}, segments...) {
		if err := s.scan(e); err != nil {
			return err
		}
	}
	s.tablesOnly = true
	damaged := s.damaged
	err = s.scan(&extent{r, wire.HeaderSize, min(ring.TableEnd, size)})
	if f.live {
		s.damaged = damaged // the newest definition may be half written, and is not in use yet
	}
	return err
}

// load copies an extent to memory.
func load(e *extent) (*extent, error) {
	b := make([]byte, max(e.end-e.start, 0))
	n, err := e.r.ReadAt(b, e.start)
	if errors.Is(err, io.EOF) {
		err = nil
	}
	return &extent{bytes.NewReader(b[:n]), 0, int64(n)}, err
}

// newestCheckpoint returns the later of the two that is whole, and the number of
// the segment that follows it. Without either, that is 0 and it is empty.
func newestCheckpoint(r io.ReaderAt, ring wire.Ring, size int64) (int64, *extent, error) {
	next, newest := int64(0), new(extent)
	for turn := range int64(2) {
		var w window
		area := &extent{r, ring.Checkpoint(turn), min(ring.Checkpoint(turn)+ring.CheckpointSize, size)}
		b, err := w.at(area, area.start, wire.ChunkHeaderSize)
		h, ok := wire.ParseChunk(b, area.end-area.start)
		if ok {
			b, err = w.at(area, area.start+wire.ChunkHeaderSize, h.Used)
		}
		if err != nil {
			return 0, nil, err
		}
		if !ok || wire.Checksum(wire.KindCheckpoint, b) != h.Sum {
			continue
		}
		if number, n := binary.Uvarint(b); n > 0 && number > uint64(next) && number <= math.MaxInt64 {
			next, newest = int64(number), &extent{bytes.NewReader(b[n:]), 0, int64(len(b) - n)}
		}
	}
	return next, newest, nil
}
