package timing

import (
	"cmp"
	"sync/atomic"

	"github.com/timingview/timingview/labels"
	"github.com/timingview/timingview/timing/internal/arch"
	"github.com/timingview/timingview/timing/internal/wire"
)

// openRoom is beginRoom for a lane, where a span may name a parent and a root.
const openRoom = beginRoom + 24

// lanes take the spans that belong to no goroutine's stack. A lane is a loose
// track that any goroutine writes to, and each processor tends to its own. A
// span ends in the lane where it began, and its children go there too: their
// order then tells the reader how much of the parent they cover.
type lanes struct {
	name  string
	lanes [64]atomic.Pointer[track]
}

// A link is where a span of a lane is, so that a sibling can follow it.
type link struct {
	parent place
	slot   int // the parent's, if it is in the same lane
}

// pick returns a lane, or nil if the recorder is closed.
func (ls *lanes) pick(r *Recorder) *stream {
	slot := &ls.lanes[arch.Shard()%uint(len(ls.lanes))]
	t := slot.Load()
	if t == nil {
		if t = r.newLane(ls.name); t == nil {
			return nil
		}
		if !slot.CompareAndSwap(nil, t) {
			t.close()
			t = slot.Load()
		}
	}
	return &t.main
}

func (r *Recorder) newLane(name string) *track {
	t := r.newTrack(name, place{}, false, nil)
	t.main.header.Loose = true
	if !r.register(t, nil) {
		return nil
	}
	return t
}

// start begins a span in a lane, under the span at parentSlot if that is open.
func (s *stream) start(at place, parentSlot int, name string, attrs []labels.Attr) (span Span) {
	if s == nil {
		return Span{}
	}
	s.track.mu.Lock()
	if len(attrs) == 0 && s.chunk.Free() >= openRoom || s.reserve(openRoom+attrRoom(attrs)) {
		span = s.open(at, parentSlot, name, attrs, true)
	}
	s.track.mu.Unlock()
	return span
}

// open is push for a lane.
func (s *stream) open(at place, parentSlot int, name string, attrs []labels.Attr, readClock bool) Span {
	t := s.track
	full := len(s.free) == 0 && len(s.frames) == wire.MaxSlots
	if full {
		name = labels.Overflow
	}
	l := t.rec.names.find(at.path, name)
	if full || l.path == at.path {
		s.emitOp(wire.OpCount, uint64(l.path))
		return Span{}
	}
	if len(attrs) > 0 {
		s.putAttrs(attrs)
	}
	to := uint64(wire.LinkRemote)
	if at.span == 0 {
		to = wire.LinkNone
	} else if s.isOpen(at.span, parentSlot) {
		to = wire.FirstSlot + uint64(parentSlot)
	}
	slot := uint64(len(s.frames))
	if last := len(s.free) - 1; last >= 0 {
		slot, s.free = uint64(s.free[last]), s.free[:last]
	} else {
		s.frames, s.links = append(s.frames, frame{}), append(s.links, link{})
	}
	path := uint64(l.path)
	word, n := short(path)
	if !readClock || len(attrs) > 0 || to == wire.LinkRemote || slot|to >= 1<<7 || n > 2 ||
		!s.now(wire.OpOpen|slot<<8|word<<16|to<<((16+8*uint(n))&63), n+3) {
		if readClock {
			t.clock.Enter()
		}
		if to == wire.LinkRemote {
			s.emitOp(wire.OpOpen, slot, path, to, uint64(at.span), uint64(at.root))
		} else {
			s.emitOp(wire.OpOpen, slot, path, to)
		}
	}
	id, root := s.nextID, at.root
	if at.span == 0 {
		root = id
	}
	s.nextID++
	s.frames[slot], s.links[slot] = frame{id: id, start: s.wall, label: l}, link{at, parentSlot}
	return Span{s, id, root, slot<<32 | uint64(l.path)}
}

// shut is pop for a lane.
func (s *stream) shut(slot int, flags labels.Flags, iterations uint64) {
	if flags == 0 && iterations == 1 {
		s.emitOp(wire.OpShut, uint64(slot))
	} else {
		s.emitOp(wire.OpShutWith, uint64(slot), uint64(flags), iterations)
	}
	s.catch(slot, cmp.Or(s.links[slot].parent.root, s.frames[slot].id))
	s.release(slot)
}

func (s *stream) release(slot int) {
	s.frames[slot].id = 0
	s.free = append(s.free, uint32(slot))
}
