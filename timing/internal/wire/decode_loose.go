package wire

import (
	"cmp"
	"slices"

	"github.com/timingview/timingview/labels"
)

// A slot holds an open span of a loose track. Its children on that track may
// overlap, so its self time is its length less the time in which any was open.
type slot struct {
	labels.Span
	open     bool
	parent   int // a slot, or -1
	children int64
	since    int64 // when children last rose from 0
	covered  int64
}

// maxSlotJump bounds how far past the slots in use a slot may be, so that a few
// bytes cannot claim much memory. Slots are taken in order, and only a gap in
// the track can skip some.
const maxSlotJump = 1 << 16

func (t *track) slot(i uint64) *slot {
	if i >= uint64(len(t.slots)) {
		if i >= min(uint64(len(t.slots))+min(t.begun+1, maxSlotJump), MaxSlots) {
			return nil
		}
		t.slots = append(t.slots, make([]slot, int(i)+1-len(t.slots))...)
	}
	return &t.slots[i]
}

// open reports false if the slot cannot be used. parent and root go with LinkRemote.
func (d *Decoder) open(t *track, index, path, link uint64, parent, root labels.SpanID, sink labels.Sink) bool {
	var s *slot
	if index < uint64(len(t.slots)) {
		s = &t.slots[index]
	} else {
		s = t.slot(index)
	}
	if s == nil || s.open {
		return false
	}
	if link != LinkRemote {
		root = t.nextID
	}
	s.parent, s.children, s.covered = -1, 0, 0
	s.Flags, s.Depth, s.Attrs = 0, 0, s.Attrs[:0]
	if link == LinkRemote {
		s.Flags = labels.Concurrent
	} else if i := link - FirstSlot; i < uint64(len(t.slots)) && t.slots[i].open {
		p := &t.slots[i]
		if p.children++; p.children == 1 {
			p.since = t.wall
		}
		s.parent, s.Depth, parent, root = int(i), p.Depth+1, p.ID, p.Root
	}
	s.open = true
	s.ID, s.Parent, s.Root, s.Track, s.Path, s.Start = t.nextID, parent, root, t.Track, d.path(path), t.wall
	t.begin(&s.Span)
	sink.Begin(&s.Span)
	return true
}

// shutSlot ignores a slot that is not open: its span began in a gap.
func (t *track) shutSlot(i uint64, flags labels.Flags, iterations int64, r *reader, sink labels.Sink) {
	if !r.bad && i < uint64(len(t.slots)) && t.slots[i].open {
		t.shut(&t.slots[i], flags, iterations, sink)
	}
}

func (t *track) shut(s *slot, flags labels.Flags, iterations int64, sink labels.Sink) {
	s.open = false
	if s.children > 0 {
		s.covered += t.wall - s.since
	}
	if s.parent >= 0 && s.parent < len(t.slots) {
		if p := &t.slots[s.parent]; p.open && p.ID == s.Parent {
			if p.children--; p.children == 0 {
				p.covered += t.wall - p.since
			}
		}
	}
	s.Wall = max(t.wall-s.Start, 0)
	s.Self = min(max(s.Wall-s.covered, 0), s.Wall)
	s.CPU, s.SelfCPU, s.Iterations = labels.Unknown, labels.Unknown, iterations
	s.Flags |= flags
	t.checkGoroutine(&s.Span)
	sink.End(&s.Span)
}

// openSlots returns the open slots, parents first.
func (t *track) openSlots() []*slot {
	var open []*slot
	for i := range t.slots {
		if t.slots[i].open {
			open = append(open, &t.slots[i])
		}
	}
	slices.SortFunc(open, func(a, b *slot) int { return cmp.Compare(a.ID, b.ID) })
	return open
}

func (t *track) shutAll(flags labels.Flags, sink labels.Sink) {
	for _, s := range slices.Backward(t.openSlots()) {
		t.shut(s, flags, 1, sink)
	}
}
