package store

import (
	"io"
	"slices"
	"sync/atomic"

	"github.com/timingview/timingview/internal/notes"
	"github.com/timingview/timingview/labels"
	"github.com/timingview/timingview/timing/internal/wire"
)

// An Index says whose subtrees a chunk has events of, so that the others need not
// be read.
type Index struct {
	Writer      uint64
	First, Next labels.SpanID // the spans from First up to Next began in it
	Depth       int           // of a stack, at its start
	Links
}

// Links name spans that began outside a chunk, or that something waits for.
type Links struct {
	Under  []labels.SpanID // of a lane: spans of earlier chunks that it has a part of
	Remote []labels.SpanID // parents in other stacks or lanes, or that have ended
	Holds  []*Hold
}

// AddRemote adds a parent, unless that is none.
func (l *Links) AddRemote(parent labels.SpanID) {
	if last := len(l.Remote) - 1; parent != 0 && (last < 0 || l.Remote[last] != parent) {
		l.Remote = append(l.Remote, parent)
	}
}

// A Hold keeps a copy of its chunks when they leave the log, until it is released.
type Hold struct{ released atomic.Bool }

// Release does nothing to a nil hold.
func (h *Hold) Release() {
	if h != nil {
		h.released.Store(true)
	}
}

// An entry is a sealed chunk.
type entry struct {
	number   uint64 // rises in order of sealing
	segment  int64
	offset   int64         // of the payload in the file, if data is nil
	data     []byte        // the payload
	newestID labels.SpanID // no span with a higher id had begun anywhere
	used     int32
	sum      uint32
	kind     wire.Kind
	inRing   bool
	pastCap  bool

	depth       int32
	writer      uint64
	first, next labels.SpanID
	links       *Links // nil if there are none
}

func (e *entry) describe(index Index) {
	e.writer, e.first, e.next, e.depth = index.Writer, index.First, index.Next, int32(index.Depth)
	if len(index.Under)+len(index.Remote)+len(index.Holds) > 0 {
		slices.Sort(index.Under)
		slices.Sort(index.Remote)
		e.links = &Links{index.Under, slices.Compact(index.Remote), index.Holds}
	}
}

func (e *entry) isHeld() bool {
	return e.links != nil && slices.ContainsFunc(e.links.Holds, func(h *Hold) bool { return !h.released.Load() })
}

// reader returns the file, for entries that have no data.
func (s *Store) reader() io.ReaderAt {
	if s.file == nil {
		return nil
	}
	return s.file.File
}

// payload returns a chunk's bytes, or nil if the file no longer has them.
func (e *entry) payload(file io.ReaderAt, scratch *[]byte) []byte {
	if e.data != nil {
		return e.data
	}
	b := slices.Grow((*scratch)[:0], int(e.used))[:e.used]
	*scratch = b
	if _, err := file.ReadAt(b, e.offset); err != nil || wire.Checksum(e.kind, b) != e.sum {
		return nil
	}
	return b
}

// withOwnBytes returns e with a copy of its payload, unless that is lost.
func (s *Store) withOwnBytes(e entry) entry {
	if e.data != nil {
		e.data = slices.Clone(e.data)
	} else {
		e.data = e.payload(s.reader(), new([]byte))
	}
	return e
}

var noteLostBytes = notes.Define("bytes-lost",
	"byte of events was lost from the file", "bytes of events were lost from the file")

func (e *entry) decode(d *wire.Decoder, file io.ReaderAt, scratch *[]byte, sink labels.Sink) {
	if e.kind != wire.KindEvents {
		return
	}
	if b := e.payload(file, scratch); b == nil || !d.Decode(e.kind, b, false, sink) {
		noteLostBytes.Send(sink, "", int64(e.used))
	}
}

func sizeOf(entries []entry) (size int64) {
	for i := range entries {
		size += int64(entries[i].used)
	}
	return size
}
