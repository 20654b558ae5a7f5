package store

import (
	"io"
	"math"
	"os"
	"slices"

	"github.com/timingview/timingview/labels"
	"github.com/timingview/timingview/timing/internal/wire"
	"github.com/timingview/timingview/timing/tree"
)

// A Copy is what a store held at one moment. It is a source, and does not change.
type Copy struct {
	info     labels.Info
	base     *tree.Fold
	decoder  *wire.Decoder
	entries  []entry
	file     *os.File // of its own, for entries that are too many to copy
	kept     []*Kept
	partial  []labels.PathID
	opening  []byte
	readings wire.Readings
}

// Copy returns all that the store holds. info is called after flush.
func (s *Store) Copy(info func() labels.Info, flush Flush) *Copy {
	s.lockFold()
	defer s.unlockFold()
	readings := wire.Readings{}
	flush(readings, nil)
	c := &Copy{readings: readings, base: s.base.Clone(), decoder: s.decoder.Clone()}
	s.checkFile()
	s.noteFailure(c.base)
	s.mu.Lock()
	c.entries, c.kept, c.partial = slices.Clone(s.log), s.kept.slowestFirst(), s.partial
	c.opening = s.opening
	s.mu.Unlock()
	c.info = info()
	if s.file != nil && sizeOf(c.entries) > maxWindow {
		c.file = duplicate(s.file.File)
	}
	for i, e := range c.entries {
		if c.file == nil || e.data != nil || e.inRing {
			c.entries[i] = s.withOwnBytes(e)
		}
	}
	return c
}

// Close frees the file that a large copy has open, before the collector would.
func (c *Copy) Close() { _ = c.file.Close() }

// Info implements labels.Source.
func (c *Copy) Info() labels.Info { return c.info }

// Replay implements labels.Source.
func (c *Copy) Replay(sink labels.Sink) error {
	c.base.Replay(sink)
	c.sendKept(sink)
	d := c.decoder.Clone()
	d.BeginOpen(sink)
	var scratch []byte
	for _, e := range c.entries {
		e.decode(d, c.file, &scratch, sink)
	}
	d.EndOpen(c.readings, 0, sink)
	return nil
}

func (c *Copy) sendKept(sink labels.Sink) {
	sendFolded(c.kept, c.entries, false, math.MaxInt, sink)
}

// WriteTo writes c as a trace.bin.
func (c *Copy) WriteTo(out io.Writer) (int64, error) {
	w := wire.NewWriter(out, c.info)
	if c.opening != nil {
		w.Chunk(wire.KindTable, c.opening)
	}
	for _, path := range c.partial {
		w.Chunk(wire.KindTable, wire.AppendPartial(nil, path))
	}
	c.base.Replay(w)
	c.sendKept(w)
	w.State(c.decoder, math.MaxInt)
	w.Readings(c.readings)
	var scratch []byte
	for _, e := range c.entries {
		if b := e.payload(c.file, &scratch); b != nil {
			w.Chunk(e.kind, b)
		} else {
			noteLostBytes.Send(w, "", int64(e.used))
		}
	}
	return w.Close()
}
