package timing

import (
	"cmp"
	"sync"
	"sync/atomic"
	"time"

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

	// only is the first lane, which takes every span until two goroutines meet in it.
	only  atomic.Pointer[stream]
	first sync.Once
}

// A link is where a span of a lane is, so that a sibling can follow it.
type link struct {
	parent place
	slot   int // the parent's, if it is in the same lane
}

var noParent link

// pick returns a lane, or nil if the recorder is closed.
func (ls *lanes) pick(r *Recorder) *stream {
	if s := ls.only.Load(); s != nil {
		return s
	}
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
		ls.first.Do(func() { ls.only.Store(&t.main) })
	}
	return &t.main
}

// lockCrowded takes the lock of a lane that was found in use.
func (t *track) lockCrowded() {
	for _, ls := range [...]*lanes{&t.rec.poolLanes, &t.rec.contextLanes} {
		if ls.only.Load() == &t.main {
			ls.only.Store(nil)
		}
	}
	t.mu.Lock()
}

func (r *Recorder) newLane(name string) *track {
	t := r.newTrack(name, place{}, false, nil)
	s := &t.main
	s.header.Loose = true
	s.frames, s.links, s.free = make([]frame, 0, firstSlots), make([]link, 0, firstSlots), make([]uint32, 0, firstSlots)
	if !r.register(t, nil) {
		return nil
	}
	return t
}

// start begins a span in a lane, under a span that is open there or under any other.
// It also returns when the span began.
func (s *stream) start(from *link, name string, attrs []labels.Attr) (span Span, at time.Duration) {
	if s == nil {
		return Span{}, 0
	}
	if !s.track.mu.TryLock() {
		s.track.lockCrowded()
	}
	if len(attrs) == 0 && s.chunk.Free() >= openRoom || s.reserveWith(openRoom, attrs) {
		span = s.open(from, name, true)
		at = time.Duration(s.wall)
	}
	s.track.mu.Unlock()
	return span, at
}

// open is push for a lane.
func (s *stream) open(from *link, name string, readClock bool) Span {
	t, at := s.track, &from.parent
	l := t.rec.names.find(at.path, name)
	last := len(s.free) - 1
	if last < 0 || l.path == at.path {
		if !s.addSlot(at.path, l) {
			return Span{}
		}
		last = 0
	}
	slot, path, to := uint64(s.free[last]), uint64(l.path), uint64(wire.LinkRemote)
	if at.span == 0 {
		to = wire.LinkNone
	} else if s.isOpen(at.span, from.slot) {
		to = wire.FirstSlot + uint64(from.slot)
	}
	word, n := short(path)
	if !readClock || len(s.ahead) > 0 || to == wire.LinkRemote || slot|to >= 1<<7 || n > 2 ||
		!s.now(0, wire.OpOpen|slot<<8|word<<16|to<<((16+8*uint(n))&63), n+3) {
		s.emitOpen(at, readClock, slot, path, to)
	}
	id, root := s.nextID, at.root
	if at.span == 0 {
		root = id
	}
	s.nextID, s.free = id+1, s.free[:last]
	s.frames[slot], s.links[slot] = frame{id: id, start: s.wall, label: l}, *from
	return Span{s, id, root, slot<<32 | path}
}

// addSlot makes a slot for a span under parent. Past a cap it counts the span
// instead, and reports false.
func (s *stream) addSlot(parent labels.PathID, l *label) bool {
	if l.path == parent || len(s.frames) == wire.MaxSlots {
		s.count(s.track.rec.names.find(parent, labels.Overflow))
		return false
	}
	s.free = append(s.free, uint32(len(s.frames)))
	s.frames, s.links = append(s.frames, frame{}), append(s.links, link{})
	return true
}

func (s *stream) emitOpen(at *place, readClock bool, slot, path, to uint64) {
	if readClock {
		s.track.clock.Enter()
	}
	if to == wire.LinkRemote {
		s.emitOp(wire.OpOpen, slot, path, to, uint64(at.span), uint64(at.root))
	} else {
		s.emitOp(wire.OpOpen, slot, path, to)
	}
}

// shutQuickly ends a span of a lane the short way, and returns when, if it can.
func (s *stream) shutQuickly(id labels.SpanID, slot int) (at time.Duration, ok bool) {
	s.track.mu.Lock()
	if s.isOpen(id, slot) && s.frames[slot].label.watch == nil {
		if word, n := short(uint64(slot)); s.now(0, wire.OpShut|word<<8, n+1) {
			s.release(slot)
			at, ok = time.Duration(s.wall), true
		}
	}
	s.track.mu.Unlock()
	return at, ok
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
