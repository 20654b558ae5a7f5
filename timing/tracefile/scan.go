package tracefile

import (
	"bytes"
	"encoding/binary"
	"errors"
	"io"
	"io/fs"
	"math"
	"slices"

	"github.com/timingview/timingview/timing/internal/wire"
)

// A scanner is the first pass over a file. It checks every chunk, reads the
// tables, and lists the rest. A path may be defined after a chunk that uses it,
// so events cannot be decoded until this is done.
type scanner struct {
	file   *File
	window window
	again  window // for a second look at a live file

	tablesOnly bool
	mayBeCut   bool // a chunk that runs past the end is cut, not damaged
	copies     bool // the file will be overwritten, so chunks keep their payloads

	damaged int64 // bytes
	missing int64 // bytes known to have been cut off
}

// linear scans a file that grows, and the ring that it may have gone on as.
func (s *scanner) linear(r io.ReaderAt, size int64) error {
	f := s.file
	h, start := f.header, f.header.Size()
	if !f.live || h.End == 0 {
		s.mayBeCut, s.missing = h.End == 0 || h.End > size, max(h.End-size, 0)
		end := size
		if h.Tail != 0 {
			end = min(h.Tail, size)
		}
		if err := s.scan(&extent{r, start, end, min(h.End, size)}); err != nil {
			return err
		}
		return s.tail(h.Tail, r, size)
	}
	// Beyond the header's end, chunks are still being laid out. Events read just
	// now may use paths that were defined there, so look again for those.
	if err := s.scan(&extent{r, start, h.End, h.End}); err != nil {
		return err
	}
	later, err := f.readHeader(r, size)
	if err != nil && !errors.Is(err, wire.ErrHeaderDamaged) {
		return err
	}
	s.tablesOnly = true
	if err := s.scan(&extent{r, h.End, later.End, 0}); err != nil {
		return err
	}
	// The ring's events follow on only if there were no more before them.
	s.tablesOnly = later.End != h.End
	return s.tail(later.Tail, r, math.MaxInt64)
}

// tail scans the ring at an offset, unless that is 0.
func (s *scanner) tail(offset int64, r io.ReaderAt, size int64) error {
	if offset == 0 {
		return nil
	}
	size = max(size-offset, 0)
	ring := io.NewSectionReader(r, offset, size)
	h, err := s.file.readHeader(ring, size)
	if errors.Is(err, wire.ErrHeaderDamaged) {
		s.damaged += wire.HeaderSize
	} else if failed := (*fs.PathError)(nil); errors.As(err, &failed) {
		return err
	}
	if h.Ring == 0 {
		s.file.note("the file reached its cap, and the totals of what came after are missing", 0)
		return nil
	}
	return s.ring(h, ring, min(size, int64(h.Ring)))
}

// scan steps over each chunk's payload and then looks for the next, without
// trusting its capacity: the checksum does not cover that.
func (s *scanner) scan(e *extent) error {
	// Zeros are as they should be up to reserved, and anything is up to open.
	reserved, open, zeros := e.start, e.start, int64(0)
	for offset, lost := e.start, false; offset < e.end; {
		b, err := s.window.at(e, offset, wire.ChunkHeaderSize)
		if err != nil || len(b) < 8 {
			return err
		}
		zero, short := binary.LittleEndian.Uint64(b) == 0, len(b) < wire.ChunkHeaderSize
		h, ok := wire.ChunkHeader{}, false
		if due := offset >= reserved && !lost; !zero || due && s.file.live {
			h, ok, err = s.chunk(e, offset, !lost)
			if err != nil {
				return err
			}
		}
		if ok {
			s.damaged += zeros
			reserved, zeros, lost = offset+int64(h.Capacity), 0, false
			if h.Sum == 0 {
				open = reserved
			}
			// In a live file, what follows the payload is newer than the header.
			offset += int64(wire.Align(wire.ChunkHeaderSize + h.Used))
			if h.Sum == 0 && s.file.live {
				offset = reserved
			}
			continue
		}
		switch {
		case offset < open, zero && offset <= reserved, short && s.mayBeCut:
		case zero && offset >= e.filled:
			zeros, lost = zeros+8, true
		default:
			s.damaged, lost = s.damaged+8, true
		}
		offset += 8
	}
	return nil
}

// chunk takes in the chunk at an offset, if there is one. One read of a live
// file may catch a header and a payload at different moments, so unless the
// checksum holds they are read again, in the order opposite to their writing.
func (s *scanner) chunk(e *extent, offset int64, retry bool) (wire.ChunkHeader, bool, error) {
	h, payload, ok, err := s.read(&s.window, e, offset)
	if s.file.live && err == nil && (ok && h.Sum == 0 || !ok && retry) {
		s.again.exact = true
		h, payload, ok, err = s.read(&s.again, e, offset)
	}
	if !ok {
		return h, false, err
	}
	c := chunk{
		extent: e, offset: offset + wire.ChunkHeaderSize, used: int32(len(payload)), kind: h.Kind,
		sum: h.Sum, growing: h.Sum == 0 && s.file.live, cut: len(payload) < h.Used,
	}
	if h.Sum == 0 || c.cut {
		c.sum = wire.Checksum(h.Kind, payload)
	}
	if s.copies && c.kind != wire.KindTable {
		c.extent, c.offset = &extent{r: bytes.NewReader(slices.Clone(payload)), end: int64(len(payload))}, 0
	}
	s.take(c, payload)
	return h, true, nil
}

func (s *scanner) read(w *window, e *extent, offset int64) (h wire.ChunkHeader, payload []byte, ok bool, err error) {
	b, err := w.at(e, offset, wire.ChunkHeaderSize)
	h, ok = wire.ParseChunk(b, wire.MaxChunk)
	if !ok {
		return h, nil, false, err
	}
	payload, err = w.at(e, offset+wire.ChunkHeaderSize, h.Used)
	if err != nil {
		return h, nil, false, err
	}
	switch header := s.file.header; {
	case h.Sum == 0 && (header.State == wire.StateClosed || header.End == 0 && header.Ring == 0):
		ok = false // neither a closed file nor a stream has open chunks
	case len(payload) < h.Used:
		ok = s.mayBeCut
	default:
		ok = h.Sum == 0 || h.Sum == wire.Checksum(h.Kind, payload)
	}
	return h, payload, ok, nil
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
		f.scheduler.add(c, payload, f.header.Version)
	case len(payload) > 0:
		c.Place = f.table.PlaceOf(payload)
		if len(f.chunks) == cap(f.chunks) {
			// There may be a million, and append would add only a quarter.
			f.chunks = slices.Grow(f.chunks, len(f.chunks))
		}
		f.chunks = append(f.chunks, c)
	}
}

// report says what the file lacks.
func (s *scanner) report() {
	f := s.file
	if s.damaged > 0 {
		f.note("bytes of the file are damaged, and were skipped", s.damaged)
	}
	switch lost := f.table.Chunks - int64(len(f.chunks)); {
	case f.live:
		f.note("the file is still being recorded", 0)
	case s.missing > 0:
		f.note("bytes are missing from the end of the file", s.missing)
	case f.table.Closed:
		if lost > 0 && f.header.Ring == 0 && f.header.Tail == 0 {
			f.note("chunks of events are missing from the file", lost)
		}
	case f.header.State == wire.StateFailed:
		f.note("the recorder could not go on writing to this file, so its end is missing", 0)
	case f.header.State == wire.StateClosed:
		f.note("the end of the file is missing", 0)
	case f.header.End == 0 && f.header.Ring == 0:
		f.note("the recording was not closed, or the end of the file is missing", 0)
	default:
		f.note("the recording was not closed: its program crashed, was killed, or did not call Close", 0)
	}
}
