package tracefile

import (
	"bytes"
	"encoding/binary"
	"io"
	"slices"

	"github.com/timingview/timingview/timing/internal/wire"
)

const checkpointLost = "the ring's checkpoint is damaged, so the totals lack earlier spans"

// A ringScanner scans a file of fixed size: its newest checkpoint, the segments
// that follow it, and last the table, which then has every path that they use.
type ringScanner struct {
	*scanner
	header wire.Header
	r      io.ReaderAt
	size   int64
	last   int64 // the newest segment, as the header has it
}

func (s *scanner) ring(header wire.Header, r io.ReaderAt, size int64) error {
	s.missing = max(int64(header.Ring)-size, 0)
	s.mayBeCut = s.missing > 0
	rs := ringScanner{s, header, r, size, max(header.End-1, 0) / header.Ring.SegmentSize()}
	events := rs.still
	if s.file.live {
		events = rs.live
	}
	if err := events(); err != nil {
		return err
	}
	s.tablesOnly = true
	damaged := s.damaged
	err := s.scan(&extent{r: r, start: header.Size(), end: min(header.Ring.Eighth(), size)})
	if s.file.live {
		s.damaged = damaged // the newest definition may be half written, and is not in use yet
	}
	return err
}

func (s ringScanner) segment(n int64) *extent {
	header := s.header
	start, size := header.Ring.Segment(n), header.Ring.SegmentSize()
	filled := start + min(header.End-n*size, size)
	return &extent{s.r, start, min(start+size, s.size), filled}
}

// still scans a ring that nobody is writing to. The place of the segment before
// the checkpoint may still hold what the checkpoint sums up, so it is read only
// if the header says that it is in use again.
func (s ringScanner) still() error {
	first, checkpoint, err := s.newestCheckpoint()
	if err != nil {
		return err
	}
	if oldest := s.last - wire.RingSegments + 1; oldest > first {
		s.file.note(checkpointLost, 0)
		first = oldest
	}
	err = s.scan(checkpoint)
	for n := first; err == nil && n < first+wire.RingSegments; n++ {
		if n < first+wire.RingSegments-1 || n == s.last {
			err = s.scan(s.segment(n))
		}
	}
	return err
}

// live scans a ring that is overwritten as it is read, so its segments are copied
// first and the checkpoint is read after them. A recorder saves a checkpoint past
// a segment before it reuses that segment, so the copies that it leads to are good.
func (s ringScanner) live() error {
	f := s.file
	oldest := max(s.last-wire.RingSegments+1, 0)
	var chunks [][]chunk
	var damaged []int64
	earlier, damagedEarlier := f.chunks, s.damaged // of a file that grew before it became a ring
	f.chunks, s.damaged, s.copies = nil, 0, true
	for n := oldest; n <= s.last; n++ {
		e := s.segment(n)
		e.end = min(e.end, e.filled)
		if err := s.scan(e); err != nil {
			return err
		}
		chunks, damaged = append(chunks, f.chunks), append(damaged, s.damaged)
		f.chunks, s.damaged = nil, 0
	}
	f.chunks, s.damaged, s.copies = earlier, damagedEarlier, false
	first, checkpoint, err := s.newestCheckpoint()
	if err != nil {
		return err
	}
	if first < oldest {
		f.note(checkpointLost, 0)
	}
	err = s.scan(checkpoint)
	for i := max(first-oldest, 0); i < int64(len(chunks)); i++ {
		f.chunks = append(f.chunks, chunks[i]...)
		s.damaged += damaged[i]
	}
	return err
}

// maxTurns bounds the wait for a header or checkpoint that holds still while it is read.
const maxTurns = 64

// newestCheckpoint returns the later of the two that is whole, and the number of
// the segment that follows it. Without either, that is 0 and it is empty. While
// one is being written the other is the newest, if it is read afterwards.
func (s ringScanner) newestCheckpoint() (int64, *extent, error) {
	next, newest, whole := int64(0), new(extent), false
	for turn := int64(0); turn < 2 || s.file.live && !whole && turn < maxTurns; turn++ {
		payload, ok, err := s.checkpoint(turn)
		if err != nil {
			return 0, nil, err
		}
		whole = ok
		if number, n := binary.Uvarint(payload); n > 0 && number > uint64(next) && number < 1<<62 {
			next, newest = int64(number), &extent{r: bytes.NewReader(payload[n:]), end: int64(len(payload) - n)}
		}
	}
	return next, newest, nil
}

// checkpoint returns a payload, and whether it is whole or was never written.
func (s ringScanner) checkpoint(turn int64) ([]byte, bool, error) {
	ring, w := s.header.Ring, window{exact: true}
	area := &extent{r: s.r, start: ring.Checkpoint(turn), end: min(ring.Checkpoint(turn)+ring.Eighth(), s.size)}
	b, err := w.at(area, area.start, wire.ChunkHeaderSize)
	h, ok := wire.ParseChunk(b, area.end-area.start)
	if !ok {
		return nil, !slices.ContainsFunc(b, func(c byte) bool { return c != 0 }), err
	}
	b, err = w.at(area, area.start+wire.ChunkHeaderSize, h.Used)
	if wire.Checksum(wire.KindCheckpoint, b) != h.Sum {
		return nil, false, err
	}
	return b, true, nil
}
