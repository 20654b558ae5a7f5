package record

import (
	"github.com/timingview/timingview/timing/internal/arch"
	"github.com/timingview/timingview/timing/internal/clock"
	"github.com/timingview/timingview/timing/internal/hook"
	"github.com/timingview/timingview/timing/internal/wire"
)

// This file gives spans what their goroutines use, in a build with hooks in the runtime.
// Nothing else calls it: every call is behind hook.On.
//
// A stack has an owner: the goroutine that began its innermost span. What the owner
// uses between two events goes to that span, whichever goroutine makes the events.
// A span of a lane gets what its goroutine used from its beginning to its end. A span
// that another goroutine ends has no one goroutine, and gets neither.

func allocationsOf(g *hook.Goroutine) wire.Allocations {
	objects, bytes := g.Allocations()
	return wire.Allocations{Objects: int64(objects), Bytes: int64(bytes)}
}

func appendAllocated(b []byte, a wire.Allocations) []byte {
	if a == (wire.Allocations{}) {
		return b
	}
	return wire.AppendNumbers(b, wire.Allocated, uint64(a.Objects), uint64(a.Bytes))
}

func allocatedBody(a wire.Allocations) wire.Body {
	return wire.Allocated.Body().Then(uint64(a.Objects)).Then(uint64(a.Bytes))
}

// tryWriteUsage writes what a span has waited and allocated by the direct path, ahead
// of the event that it belongs to. It reports false if it may have left a part out.
func (w *writer) tryWriteUsage(tick uint64, caller arch.Caller, waited int64, a wire.Allocations) bool {
	try := func(body wire.Body) bool { return body.Fits() && w.tryWrite(tick, caller, body, w.inner) }
	if waited > 0 {
		if !try(wire.OffCPU.Body().Then(uint64(waited))) {
			return false
		}
		if !w.track.Loose {
			w.offCPU += waited
		}
	}
	return a == wire.Allocations{} || try(allocatedBody(a))
}

// A stackUsage is the part of a stack's writer that follows the owner.
type stackUsage struct {
	owner     hook.Ref
	seen      wire.Allocations // the owner's, at the last reading
	unwritten wire.Allocations
	// moved says that the track has a new parent, of which the reader has yet to hear.
	moved bool
}

// followOwner is the direct path's reading of the owner, who is the caller. It returns
// what to write for an event, which includes all of usage.unwritten, or 0 if the general
// path must write it.
func (w *writer) followOwner(tick uint64, caller arch.Caller, event wire.Body) wire.Body {
	var waited int64
	if w.clock.ByGoroutine() {
		cpu, ok := hook.TryCPU(tick)
		if !ok {
			return 0
		}
		waited = w.clock.TakeCPU(cpu)
	}
	self, u := hook.Self(), &w.usage
	w.rec.claim(self)
	now := allocationsOf(self)
	allocated := now.Less(u.seen).Plus(u.unwritten)
	if waited == 0 && allocated == (wire.Allocations{}) {
		return event
	}
	u.seen, u.unwritten = now, allocated
	both := allocatedBody(allocated).ThenEnd()
	if waited == 0 && event == wire.EndBody && both.Fits() {
		return both
	}
	// These writes come back here, and must find nothing more to say.
	u.unwritten = wire.Allocations{}
	if !w.tryWriteUsage(tick, caller, waited, allocated) {
		u.unwritten = allocated
		w.forbidDirect() // which would not see that the wait is unwritten
		return 0
	}
	return event
}

// appendUsage adds to an event of the general path what must go before it.
func (w *writer) appendUsage(b []byte) []byte {
	if w.usage.moved {
		b = wire.AppendNumbers(b, wire.Under, uint64(w.track.Parent), uint64(w.track.Root))
	}
	b = appendAllocated(b, w.usage.unwritten)
	w.usage.moved, w.usage.unwritten = false, wire.Allocations{}
	return b
}

// readAllocations goes with each of the general path's readings of the clock.
func (t *track) readAllocations() {
	s := t.running
	if g := s.usage.owner.Goroutine(); g != nil {
		now := allocationsOf(g)
		if len(s.frames) > 0 {
			s.usage.unwritten = s.usage.unwritten.Plus(now.Less(s.usage.seen))
		}
		s.usage.seen = now
	}
}

// takeOver makes the caller the owner of s, before it begins a span there. It returns
// who must be the owner again after that span, if anyone.
func (t *track) takeOver(s *stack) (previous hook.Ref) {
	if !s.track.HasAllocations {
		return previous
	}
	t.rec.claim(hook.Self())
	if s.usage.owner.IsCaller() {
		return previous
	}
	if len(s.frames) > 0 {
		previous = s.usage.owner
		t.leave(s, s.inner)
	}
	t.setOwner(s, hook.Caller())
	return previous
}

// setOwner gives s what a goroutine uses from the clock's last reading on.
func (t *track) setOwner(s *stack, owner hook.Ref) {
	s.usage.owner = owner
	if g := owner.Goroutine(); g != nil {
		s.usage.seen = allocationsOf(g)
	}
	if s == t.running {
		t.clock.Follow(owner)
	}
}

// endUsage comes before the end of the innermost span is written. A span that is ended
// by force has what its owner has used so far, if that can still be told.
func (s *stack) endUsage(how ending) {
	owner := s.usage.owner
	if s.track.HasAllocations && !owner.IsCaller() && (how.flags == 0 || owner.Goroutine() == nil) {
		s.before = wire.AppendNumbers(s.before, wire.Unmeasured)
	}
}

// A slotUsage is what a goroutine had used when it began a span of a lane.
type slotUsage struct {
	owner     hook.Ref
	cpu       int64
	allocated wire.Allocations
	apart     bool // another goroutine began its parent
}

func (ln *lane) usesHooks() bool { return hook.On && ln.track.HasAllocations }

// callersCPU returns 0 if the lane has no CPU time.
func (ln *lane) callersCPU() int64 {
	if !ln.track.HasCPU {
		return 0
	}
	return hook.CPU()
}

// tryCallersCPU is callersCPU for the direct path.
func (ln *lane) tryCallersCPU(tick uint64) (int64, bool) {
	if !ln.track.HasCPU {
		return 0, true
	}
	return hook.TryCPU(ln.clock.Ticks(tick))
}

// startUsage follows the beginning of the span in a slot, when the caller had used cpu.
func (ln *lane) startUsage(index int, cpu int64) {
	u := slotUsage{owner: hook.Caller(), cpu: cpu, allocated: allocationsOf(hook.Self())}
	for index >= len(ln.usages) {
		ln.usages = append(ln.usages, slotUsage{})
	}
	s := &ln.slots[index]
	u.apart = ln.isOpen(s.parent.span, int(s.parentSlot)) && ln.usages[s.parentSlot].owner != u.owner
	ln.usages[index] = u
}

// usedBy returns what the caller has waited and allocated in its span, up to a
// reading of both clocks.
func (ln *lane) usedBy(index int, wall, cpu int64) (waited int64, allocated wire.Allocations) {
	u := &ln.usages[index]
	if ln.track.HasCPU {
		waited = clock.Waited(wall-ln.slots[index].start, cpu-u.cpu)
	}
	return waited, allocationsOf(hook.Self()).Less(u.allocated)
}

// tryEndUsage is endUsage for the direct path. If it fails half way, endUsage says
// the same again, and the reader takes the later.
func (ln *lane) tryEndUsage(tick uint64, caller arch.Caller, index int) bool {
	cpu, ok := ln.tryCallersCPU(tick)
	tick = ln.clock.Ticks(tick)
	u := &ln.usages[index]
	if !ok || !u.owner.IsCaller() || u.apart || !ln.clock.Carry(tick, &ln.inner.trust) {
		return false
	}
	waited, allocated := ln.usedBy(index, ln.clock.Wall, cpu)
	return ln.tryWriteUsage(tick, caller, waited, allocated)
}

// endUsage comes before the end of the span in a slot is written.
func (ln *lane) endUsage(index int, wall int64) {
	u := &ln.usages[index]
	if !u.owner.IsCaller() {
		ln.before = wire.AppendNumbers(ln.before, wire.Unmeasured)
		return
	}
	waited, allocated := ln.usedBy(index, wall, ln.callersCPU())
	if waited > 0 {
		ln.before = wire.AppendNumbers(ln.before, wire.OffCPU, uint64(waited))
	}
	ln.before = appendAllocated(ln.before, allocated)
	if u.apart {
		ln.before = wire.AppendNumbers(ln.before, wire.Apart)
	}
}
