package tracefile

import (
	"encoding/binary"
	"io"
	"math"

	"github.com/timingview/timingview/timing/internal/wire"
)

// A scanner is the first pass over a file. It checks every chunk, reads the
// tables, and lists the rest. A path may be defined after a chunk that uses it,
// so events cannot be decoded until this is done.
type scanner struct {
	file   *File
	window window

	tablesOnly bool
	mayBeCut   bool // a chunk that runs past the end is cut, not damaged

	damaged    int64 // bytes
	missing    int64 // bytes known to have been cut off
	dataChunks int64
	bounded    bool // old chunks were overwritten by design
}

// linear scans a file that grows.
func (s *scanner) linear(r io.ReaderAt, size int64) error {
	f := s.file
	end := f.header.End
	if !f.live || end == 0 {
		s.mayBeCut, s.missing = end == 0 || end > size, max(end-size, 0)
		return s.scan(&extent{r, wire.HeaderSize, size})
	}
	// Beyond the header's end, chunks are still being laid out. Events read just
	// now may use paths that were defined there, so look again for those.
	if err := s.scan(&extent{r, wire.HeaderSize, end}); err != nil {
		return err
	}
	later, err := readHeader(r, math.MaxInt64)
	if err != nil {
		return err
	}
	s.tablesOnly = true
	return s.scan(&extent{r, end, later.End})
}

func (s *scanner) scan(e *extent) error {
	for offset := e.start; offset < e.end; {
		b, err := s.window.at(e, offset, wire.ChunkHeaderSize)
		if err != nil || len(b) == 0 {
			return err
		}
		size := 0
		if h, ok := wire.ParseChunk(b, wire.MaxChunk); ok {
			if size, err = s.chunk(e, offset, h); err != nil {
				return err
			}
		}
		if size == 0 {
			size = 8
			if len(b) >= 8 && binary.LittleEndian.Uint64(b) != 0 && (len(b) > 15 || !s.mayBeCut) {
				s.damaged += 8
			}
		}
		offset += int64(size)
	}
	return nil
}

// chunk takes in the chunk at an offset, and returns how far it reaches, or 0 if
// it is damaged.
func (s *scanner) chunk(e *extent, offset int64, h wire.ChunkHeader) (int, error) {
	f := s.file
	open := h.Sum == 0
	if open && f.live && h.Kind == wire.KindTable {
		// The recorder was just writing it. A later chunk may need it by now.
		s.window.forget()
		b, err := s.window.at(e, offset, wire.ChunkHeaderSize)
		if again, ok := wire.ParseChunk(b, wire.MaxChunk); err == nil && ok {
			h, open = again, again.Sum == 0
		}
	}
	payload, err := s.window.at(e, offset+wire.ChunkHeaderSize, h.Used)
	if err != nil {
		return 0, err
	}
	c := chunk{
		extent: e, offset: offset + wire.ChunkHeaderSize, used: int32(len(payload)), kind: h.Kind,
		sum: wire.Checksum(h.Kind, payload), growing: open, cut: len(payload) < h.Used,
	}
	switch {
	case c.cut && !s.mayBeCut, open && f.header.State == wire.StateClosed:
		return 0, nil
	case !c.cut && !open && c.sum != h.Sum && f.live:
		// One read may straddle the last writes to a chunk.
		s.window.forget()
		if payload, err = s.window.at(e, c.offset, h.Used); err != nil || wire.Checksum(h.Kind, payload) != h.Sum {
			return 0, err
		}
		c.sum = h.Sum
	case !c.cut && !open && c.sum != h.Sum:
		return 0, nil
	}
	s.take(c, payload)
	if open {
		return h.Capacity, nil
	}
	return wire.Align(wire.ChunkHeaderSize + h.Used), nil
}

func (s *scanner) take(c chunk, payload []byte) {
	f := s.file
	switch {
	case c.kind == wire.KindTable:
		if !f.table.Decode(payload) && !c.cut {
			s.damaged += int64(len(payload))
		}
	case s.tablesOnly:
	case c.kind == wire.KindScheduler:
		if number, n := binary.Uvarint(payload); n > 0 && number == uint64(len(f.scheduler)) {
			f.scheduler = append(f.scheduler, c)
		}
	case len(payload) > 0 || c.growing:
		f.chunks = append(f.chunks, c)
		s.dataChunks++
	}
}

// report says what the file lacks.
func (s *scanner) report() {
	f := s.file
	if s.damaged > 0 {
		f.note("bytes of the file are damaged, and were skipped", s.damaged)
	}
	if f.table.Dropped > 0 {
		f.note("spans were dropped because the trace's writer was too slow", f.table.Dropped)
	}
	switch lost := f.table.Chunks - s.dataChunks; {
	case f.live:
		f.note("the file is still being recorded", 0)
	case s.missing > 0:
		f.note("bytes are missing from the end of the file", s.missing)
	case f.table.Closed:
		if lost > 0 && !s.bounded {
			f.note("chunks of events are missing from the file", lost)
		}
	case f.header.State == wire.StateFailed:
		f.note("the recorder could not go on writing to this file, so its end is missing", 0)
	case f.header.State == wire.StateClosed:
		f.note("the end of the file is missing", 0)
	case f.header.End == 0:
		f.note("the recording was not closed, or the end of the file is missing", 0)
	default:
		f.note("the recording was not closed: its program crashed, was killed, or did not call Close", 0)
	}
}
