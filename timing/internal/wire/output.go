package wire

import (
	"io"

	"github.com/timingview/timingview/internal/caps"
	"github.com/timingview/timingview/labels"
)

// An Output writes sealed chunks to a stream.
type Output struct {
	w       io.Writer
	paths   *labels.Paths
	defined int // the paths that have been written
	chunks  int64
	dropped Dropped
	out     []byte
	written int64
	err     error
}

// NewOutput returns an output that defines paths ahead of the chunks that may
// use them.
func NewOutput(w io.Writer, paths *labels.Paths) *Output {
	return &Output{w: w, paths: paths, defined: 1}
}

// Header writes the start of a file.
func (w *Output) Header(info labels.Info, state uint64) {
	h := Header{ID: info.ID, State: state}
	if !info.Start.IsZero() {
		h.Start = info.Start.UnixNano()
	}
	w.out = h.Append(w.out)
	w.Chunk(KindTable, AppendMetrics(AppendInfo(nil, info)))
}

// Chunk writes a chunk.
func (w *Output) Chunk(kind Kind, payload []byte) {
	if kind == KindEvents || kind == KindRecords {
		w.chunks++
		w.define()
	}
	w.out = AppendChunk(w.out, kind, payload)
	if len(w.out) >= MaxChunk {
		w.send()
	}
}

func (w *Output) define() {
	var table []byte
	for n := w.paths.Len(); w.defined < n; {
		table = AppendPath(table, w.paths, labels.PathID(w.defined))
		w.defined++
		if w.defined == n || len(table) > MaxChunk-MaxRecord-caps.MaxName {
			w.Chunk(KindTable, table)
			table = table[:0]
		}
	}
}

func (w *Output) send() {
	if w.err == nil && len(w.out) > 0 {
		var n int
		n, w.err = w.w.Write(w.out)
		w.written += int64(n)
		if w.err == nil && n < len(w.out) {
			w.err = io.ErrShortWrite
		}
	}
	w.out = w.out[:0]
}

// Flush writes all that is pending, and returns the bytes written so far and
// the first error.
func (w *Output) Flush() (int64, error) {
	w.send()
	return w.written, w.err
}

// Close writes the record that ends a file, and flushes.
func (w *Output) Close() (int64, error) {
	w.Chunk(KindTable, AppendClose(nil, w.chunks))
	return w.Flush()
}

// Dropped records what has been dropped so far, if that is news.
func (w *Output) Dropped(d Dropped) {
	if d != w.dropped {
		w.dropped = d
		w.Chunk(KindTable, appendDropped(nil, d))
	}
}
