package wire

import (
	"container/heap"
	"math"

	"github.com/timingview/timingview/internal/events"
	"github.com/timingview/timingview/labels"
)

// A Merger decodes chunks of events side by side, so that a sink gets those of all tracks
// in order of time. It holds the chunks that have begun and not ended.
type Merger struct {
	// Senseless counts the chunks that were read only in part.
	Senseless int64

	decoder *Decoder
	sink    labels.Sink
	cursors cursors
	spare   events.Spares[cursor]
}

// A cursor is in the middle of a chunk.
type cursor struct {
	reader
	track        *track
	next         int64 // the time of its next event
	buf          []byte
	growing, cut bool
}

// Merger returns one that sends d's events to a sink.
func (d *Decoder) Merger(sink labels.Sink) *Merger { return &Merger{decoder: d, sink: sink} }

// Add takes the chunks in order of their starts. See [Decoder.Decode] for growing. A chunk
// that is cut may end within an event.
func (m *Merger) Add(payload []byte, start int64, growing, cut bool) {
	m.decodeUntil(start)
	d, c := m.decoder, m.spare.Take()
	c.buf = append(c.buf[:0], payload...)
	c.reader, c.track, c.growing, c.cut = reader{b: c.buf}, nil, growing, cut

	// Only in a damaged file is a track still in its last chunk.
	preamble := (&reader{b: payload}).sized(d.version)
	id := preamble.uint()
	if d.tracks.byID[id].isMerging() {
		m.Finish()
	}
	d.closeGap(m.sink)
	c.track = d.resume(&c.reader, m.sink)
	if c.track == nil || len(c.b) == 0 {
		m.retire(c)
		return
	}
	c.peek()
	heap.Push(&m.cursors, c)
}

// Finish decodes the rest of the chunks so far.
func (m *Merger) Finish() { m.decodeUntil(math.MaxInt64) }

func (m *Merger) decodeUntil(until int64) {
	for len(m.cursors) > 0 && m.cursors[0].next <= until {
		c, turn := m.cursors[0], until
		for _, other := range m.cursors[1:min(3, len(m.cursors))] {
			turn = min(turn, other.next)
		}
		c.track = m.decoder.decodeEvents(c.track, &c.reader, turn, m.sink)
		if len(c.b) == 0 {
			heap.Pop(&m.cursors)
			m.retire(c)
		} else {
			c.peek()
			heap.Fix(&m.cursors, 0)
		}
	}
}

func (c *cursor) peek() {
	head, _ := uvarint(c.b, 0)
	c.next, c.track.merging = c.track.wall+int64(head>>1), true
}

func (m *Merger) retire(c *cursor) {
	if c.track != nil {
		c.track.merging = false
		m.decoder.endChunk(c.track, c.growing)
	}
	if c.bad && !c.cut {
		m.Senseless++
	}
	m.spare.Put(c)
}

func (t *track) isMerging() bool { return t != nil && t.merging }

// cursors is a heap, with the earliest next event first.
type cursors []*cursor

func (h cursors) Len() int           { return len(h) }
func (h cursors) Less(i, j int) bool { return h[i].next < h[j].next }
func (h cursors) Swap(i, j int)      { h[i], h[j] = h[j], h[i] }
func (h *cursors) Push(c any)        { *h = append(*h, c.(*cursor)) }

func (h *cursors) Pop() any {
	*h = (*h)[:len(*h)-1]
	return nil
}
