package store

import (
	"io"
	"math"
	"slices"
	"sort"

	"github.com/timingview/timingview/labels"
	"github.com/timingview/timingview/timing/internal/wire"
	"github.com/timingview/timingview/timing/tree"
)

// Held is what a store held at one moment. It is a source, and does not change.
type Held struct {
	store    *Store
	info     labels.Info
	base     *tree.Fold
	decoder  *wire.Decoder
	entries  []entry
	readings wire.Readings
}

// Hold returns all that the store holds. flush is as for Snapshot.
func (s *Store) Hold(info labels.Info, flush func() wire.Readings) *Held {
	defer s.lockFold()()
	h := &Held{store: s, info: info, readings: flush(), base: s.base.Clone(), decoder: s.decoder.Clone()}
	s.noteFailure(h.base)
	s.mu.Lock()
	entries := slices.Clone(s.log)
	s.mu.Unlock()
	h.entries = s.copyOut(entries)
	return h
}

// maxWindow is how many bytes of events are searched for one span's subtree.
const maxWindow = 4 * History

// HoldSince returns the newest chunks, and whether they reach back to where a
// span began. They hold other spans too, and no totals.
func (s *Store) HoldSince(info labels.Info, span labels.SpanID, flush func() wire.Readings) (*Held, bool) {
	h := &Held{store: s, info: info, readings: flush(), base: new(tree.Fold), decoder: wire.NewDecoder(s.paths)}
	s.mu.Lock()
	first := sort.Search(len(s.log), func(i int) bool { return s.log[i].nextID > span })
	from := len(s.log)
	for size := 0; from > first && size < maxWindow; from-- {
		size += int(s.log[from-1].used)
	}
	h.entries = slices.Clone(s.log[from:])
	whole := from == first && s.foldedID <= span
	s.copying++
	s.mu.Unlock()
	// The file may be overwritten meanwhile: a checksum tells if it was.
	for i, e := range h.entries {
		if e.data != nil {
			h.entries[i].data = slices.Clone(e.data)
		} else {
			h.entries[i].data = s.payload(e, new([]byte))
		}
		whole = whole && h.entries[i].data != nil
	}
	s.mu.Lock()
	defer s.mu.Unlock()
	s.copying--
	return h, whole
}

// copyOut gives entries their own bytes, unless a growing file keeps them.
func (s *Store) copyOut(entries []entry) []entry {
	for i, e := range entries {
		if e.data != nil {
			entries[i].data = slices.Clone(e.data)
		} else if s.file.isRing() || e.offset < smallFile {
			entries[i].data = s.payload(e, new([]byte))
		}
	}
	return entries
}

// Info implements labels.Source.
func (h *Held) Info() labels.Info { return h.info }

// Replay implements labels.Source.
func (h *Held) Replay(sink labels.Sink) error {
	h.base.Replay(sink)
	d := h.decoder.Clone()
	d.BeginOpen(sink)
	var scratch []byte
	for _, e := range h.entries {
		h.store.decode(d, e, &scratch, sink)
	}
	d.EndOpen(h.readings, 0, sink)
	return nil
}

// WriteTo writes h as a trace.bin.
func (h *Held) WriteTo(out io.Writer) (int64, error) {
	w := wire.NewWriter(out, h.info.Paths)
	w.Header(h.info, wire.StateClosed)
	h.base.Replay(w)
	w.State(h.decoder, math.MaxInt)
	w.Readings(h.readings)
	var scratch []byte
	for _, e := range h.entries {
		if b := h.store.payload(e, &scratch); b != nil {
			w.Chunk(e.kind, b)
		} else {
			noteLostBytes.Send(w, "", int64(e.used))
		}
	}
	return w.Close()
}
