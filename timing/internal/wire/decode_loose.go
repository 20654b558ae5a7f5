package wire

import (
	"cmp"
	"iter"
	"slices"

	"github.com/timingview/timingview/internal/events"
	"github.com/timingview/timingview/labels"
)

// A slot holds an open span of a loose track. Its children on that track may
// overlap, so its self time is its length less the time in which any was open.
type slot struct {
	labels.Span
	open     bool
	number   uint32
	parent   int // a slot, or -1
	children events.Cover
}

// slot returns a slot, making it if need be, or nil if there can be none. Slots
// are taken in order but for gaps in the track. Those past a gap are kept apart,
// so that a few bytes cannot claim much memory.
func (t *track) slot(i uint64) *slot {
	if s := t.findSlot(i); s != nil || i >= MaxSlots || !t.Track.Loose {
		return s
	}
	if i == uint64(len(t.slots)) {
		t.slots = append(t.slots, slot{number: uint32(i)})
		return &t.slots[i]
	}
	if t.far == nil {
		t.far = map[uint64]*slot{}
	}
	t.far[i] = &slot{number: uint32(i)}
	return t.far[i]
}

func (t *track) findSlot(i uint64) *slot {
	if i < uint64(len(t.slots)) {
		return &t.slots[i]
	}
	if t.far == nil {
		return nil
	}
	return t.far[i]
}

// open reports false if the slot cannot be used. parent and root go with LinkRemote.
func (d *Decoder) open(t *track, index, path, link uint64, parent, root labels.SpanID, sink labels.Sink) bool {
	s := t.findSlot(index)
	if s == nil {
		s = t.slot(index)
	}
	if s == nil || s.open {
		return false
	}
	if link != LinkRemote {
		root = t.nextID
	}
	s.parent, s.children = -1, events.Cover{}
	s.Flags, s.Depth, s.Attrs = 0, 0, s.Attrs[:0]
	if link == LinkRemote {
		s.Flags = labels.Concurrent
	} else if link >= FirstSlot {
		if p := t.findSlot(link - FirstSlot); p != nil && p.open {
			p.children.Begin(t.wall)
			s.parent, s.Depth, parent, root = int(p.number), p.Depth+1, p.ID, p.Root
		}
	}
	s.open = true
	s.ID, s.Parent, s.Root, s.Track, s.Path, s.Start = t.nextID, parent, root, t.Track, d.path(path), t.wall
	t.begin(&s.Span)
	sink.Begin(&s.Span)
	return true
}

// shutSlot ignores a slot that is not open: its span began in a gap.
func (t *track) shutSlot(i uint64, flags labels.Flags, iterations int64, r *reader, sink labels.Sink) {
	if s := t.findSlot(i); s != nil && s.open && !r.bad {
		t.shut(s, flags, iterations, sink)
	}
}

func (t *track) shut(s *slot, flags labels.Flags, iterations int64, sink labels.Sink) {
	s.open = false
	if s.parent >= 0 {
		if p := t.findSlot(uint64(s.parent)); p != nil && p.open && p.ID == s.Parent {
			p.children.End(t.wall)
		}
	}
	s.Wall = max(t.wall-s.Start, 0)
	s.Self = min(max(s.Wall-s.children.Until(t.wall), 0), s.Wall)
	s.CPU, s.SelfCPU, s.Iterations = labels.Unknown, labels.Unknown, iterations
	s.Flags |= flags
	t.checkGoroutine(&s.Span)
	sink.End(&s.Span)
}

func (t *track) eachOpenSlot() iter.Seq[*slot] {
	return func(yield func(*slot) bool) {
		for i := range t.slots {
			if t.slots[i].open && !yield(&t.slots[i]) {
				return
			}
		}
		for _, s := range t.far {
			if s.open && !yield(s) {
				return
			}
		}
	}
}

// openSlots returns the open slots, parents first.
func (t *track) openSlots() []*slot {
	return slices.SortedFunc(t.eachOpenSlot(), func(a, b *slot) int {
		return cmp.Or(cmp.Compare(a.ID, b.ID), cmp.Compare(a.number, b.number))
	})
}

func (t *track) shutAll(flags labels.Flags, sink labels.Sink) {
	if len(t.slots)+len(t.far) == 0 {
		return
	}
	for _, s := range slices.Backward(t.openSlots()) {
		t.shut(s, flags, 1, sink)
	}
	t.slots, t.far = nil, nil
}
