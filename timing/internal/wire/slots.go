package wire

import (
	"cmp"
	"slices"

	"github.com/timingview/timingview/internal/events"
	"github.com/timingview/timingview/labels"
)

// A slot holds an open span of a loose track. Its children on that track may
// overlap, so its self time is its length less the time in which any was open.
// Until it ends, its SelfCPU sums their CPU time.
type slot struct {
	labels.Span
	open      bool
	number    uint32
	parent    int // a slot, or -1
	children  events.Cover
	allocated Allocations // by its children
}

// slot returns a slot, making it if need be, or nil if there can be none. Slots
// are taken in order but for lost chunks. Those past a hole are kept apart, so
// that a few bytes cannot claim much memory.
func (t *track) slot(i uint64) *slot {
	if s := t.findSlot(i); s != nil || i >= MaxSlots || !t.Track.Loose {
		return s
	}
	if i == uint64(len(t.slots)) {
		if len(t.slots) == cap(t.slots) {
			// Slots are large, and append would add only a quarter.
			t.slots = slices.Grow(t.slots, len(t.slots))
		}
		t.slots = append(t.slots, slot{number: uint32(i)})
		// Those that were kept apart join as the row reaches them.
		for s := t.far[i+1]; s != nil; s = t.far[uint64(len(t.slots))] {
			delete(t.far, uint64(s.number))
			t.slots = append(t.slots, *s)
		}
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

// shrinkSlots frees the room of a past crowd of spans.
func (t *track) shrinkSlots() {
	const few = 1024
	if len(t.far) > few && len(t.far) > 4*t.usedSlots {
		far := map[uint64]*slot{}
		for i, s := range t.far {
			if s.open {
				far[i] = s
			}
		}
		t.far = far
	}
	if len(t.slots) < few || len(t.slots) < 4*t.usedSlots {
		return
	}
	// The few that are open move to far, where a recorder will not reuse them soon.
	if t.far == nil {
		t.far = map[uint64]*slot{}
	}
	keep := max(few/2, 2*t.usedSlots)
	for _, s := range t.slots[keep:] {
		if s.open {
			t.far[uint64(s.number)] = new(s)
		}
	}
	t.slots, t.late = slices.Clone(t.slots[:keep]), nil
}

// beginSlot reports false if the slot cannot be used. remote has the parent's id
// and its root's, for LinkRemote.
func (d *Decoder) beginSlot(t *track, index, path, link uint64, remote []uint64, sink labels.Sink) bool {
	s := t.findSlot(index)
	if s == nil {
		s = t.slot(index)
	}
	if s != nil && s.open && d.Selective {
		t.cutSlot(s, labels.Forced, sink)
	}
	if s == nil || s.open {
		return false
	}
	s.parent, s.children, s.allocated, s.Values = -1, events.Cover{}, Allocations{}, nil
	s.Parent, s.Root, s.Flags, s.Depth, s.SelfCPU, s.Attrs = 0, t.nextID, 0, 0, 0, s.Attrs[:0]
	if link == LinkRemote {
		s.Parent, s.Root, s.Flags = labels.SpanID(remote[0]), labels.SpanID(remote[1]), labels.Concurrent
	} else if link >= FirstSlot {
		if p := t.findSlot(link - FirstSlot); p != nil && p.open {
			p.children.Begin(t.wall)
			s.parent, s.Depth, s.Parent, s.Root = int(p.number), p.Depth+1, p.ID, p.Root
		}
	}
	s.open = true
	t.usedSlots++
	s.ID, s.Track, s.Path, s.Start = t.nextID, t.Track, d.path(path), t.wall
	t.begin(&s.Span)
	sink.Begin(&s.Span)
	return true
}

// endSlotAt ignores a slot that is not open: its span began in a lost chunk.
func (t *track) endSlotAt(index uint64, flags labels.Flags, iterations int64, sink labels.Sink) {
	if s := t.findSlot(index); s != nil && s.open {
		t.endSlot(s, flags, iterations, sink)
	}
	t.next = noNextEnd
}

// cutSlot ends a span that no event has.
func (t *track) cutSlot(s *slot, flags labels.Flags, sink labels.Sink) {
	next := t.next
	t.next = nextEnd{cpu: labels.Unknown, unmeasured: true}
	t.endSlot(s, flags, 1, sink)
	t.next = next
}

func (t *track) endSlot(s *slot, flags labels.Flags, iterations int64, sink labels.Sink) {
	s.open = false
	t.usedSlots--
	childrenCPU := s.SelfCPU
	t.finishSlot(s, flags, iterations)
	parent := t.openParentOf(s)
	if t.hasAllocations {
		t.measureSlot(s, parent, childrenCPU)
	}
	if parent != nil {
		parent.children.End(t.wall)
		if !t.hasCPU {
			parent.SelfCPU = addCPU(parent.SelfCPU, s.CPU)
		}
	}
	sink.End(&s.Span)
}

func (t *track) openParentOf(s *slot) *slot {
	if s.parent < 0 {
		return nil
	}
	if p := t.findSlot(uint64(s.parent)); p != nil && p.open && p.ID == s.Parent {
		return p
	}
	return nil
}

func addCPU(a, b int64) int64 {
	if a < 0 || b < 0 {
		return labels.Unknown
	}
	return a + b
}

// finishSlot gives a span its times, as of the track's present time.
func (t *track) finishSlot(s *slot, flags labels.Flags, iterations int64) {
	s.Wall = max(t.wall-s.Start, 0)
	s.Self = min(max(s.Wall-s.children.Until(t.wall), 0), s.Wall)
	children := s.SelfCPU
	s.CPU, s.SelfCPU, s.Iterations = labels.Unknown, labels.Unknown, iterations
	if t.next.cpu >= 0 {
		s.CPU = t.takeSpanCPU(s.Wall)
		if children >= 0 && s.children.Open == 0 {
			s.SelfCPU = max(s.CPU-children, 0)
		}
	}
	s.Flags |= flags
	t.checkGoroutine(&s.Span)
}

// openSlots returns the open slots, parents first.
func (t *track) openSlots() []*slot {
	var open []*slot
	for i := range t.slots {
		if t.slots[i].open {
			open = append(open, &t.slots[i])
		}
	}
	for _, s := range t.far {
		if s.open {
			open = append(open, s)
		}
	}
	slices.SortFunc(open, func(a, b *slot) int { return cmp.Or(cmp.Compare(a.ID, b.ID), cmp.Compare(a.number, b.number)) })
	return open
}

func (t *track) endSlots(flags labels.Flags, sink labels.Sink) {
	for _, s := range slices.Backward(t.openSlots()) {
		t.cutSlot(s, flags, sink)
	}
	t.slots, t.far = nil, nil
}
