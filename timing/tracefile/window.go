package tracefile

import (
	"errors"
	"io"

	"github.com/timingview/timingview/timing/internal/wire"
)

const windowSize = 4 * wire.MaxChunk

// An extent is a stretch of a file that holds chunks.
type extent struct {
	r          io.ReaderAt
	start, end int64
	filled     int64 // zeros before this offset are damage
}

// A window reads ahead, so that small chunks do not each cost a system call. The
// file is read and not mapped, since a mapping faults if someone truncates it.
type window struct {
	extent *extent
	offset int64
	buf    []byte
	exact  bool // read just what is asked for, and afresh each time
}

// at returns n bytes at an offset, or fewer where the extent ends. They are
// valid until the next call.
func (w *window) at(e *extent, offset int64, n int) ([]byte, error) {
	end := max(min(offset+int64(n), e.end), offset)
	if w.exact || w.extent != e || offset < w.offset || end > w.offset+int64(len(w.buf)) {
		size := int(end - offset)
		if !w.exact {
			size = max(size, int(max(min(windowSize, e.end-offset), 0)))
		}
		if cap(w.buf) < size {
			w.buf = make([]byte, size)
		}
		got, err := e.r.ReadAt(w.buf[:size], offset)
		if err != nil && !errors.Is(err, io.EOF) {
			return nil, err
		}
		w.extent, w.offset, w.buf = e, offset, w.buf[:got]
	}
	return w.buf[offset-w.offset : min(end-w.offset, int64(len(w.buf)))], nil
}

// A chunk is a payload as the scan found it.
type chunk struct {
	wire.Place // of a chunk of events

	extent  *extent
	offset  int64
	used    int32
	sum     uint32
	kind    wire.Kind
	growing bool // a recorder may have added to it since
	cut     bool // the file ends within it
}

func (c chunk) read(w *window) ([]byte, error) {
	b, err := w.at(c.extent, c.offset, int(c.used))
	if err == nil && wire.Checksum(c.kind, b) != c.sum {
		err = errors.New("the file was truncated or overwritten while it was being read")
	}
	return b, err
}
