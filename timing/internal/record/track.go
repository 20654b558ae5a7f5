package record

import (
	"sync/atomic"
	"time"

	"github.com/timingview/timingview/labels"
	"github.com/timingview/timingview/timing/internal/arch"
	"github.com/timingview/timingview/timing/internal/clock"
	"github.com/timingview/timingview/timing/internal/hook"
	"github.com/timingview/timingview/timing/internal/wire"
)

// A track is a clock and its stacks, under one lock. Once closed it may be opened
// again for another handle.
type track struct {
	mu arch.Lock
	// topmost says that the goroutine of the last event began the last span here,
	// and has begun none elsewhere since. Another track's Begin clears it.
	topmost atomic.Bool
	// lendWhenIdle says to offer the track to other goroutines once it has no open span.
	lendWhenIdle bool
	running      *stack
	clock        clock.Clock
	main         stack

	rec        *Recorder
	kind       trackKind
	reusable   bool // it is on the recorder's own clock
	closing    bool // it is being closed, by a goroutine that may let go of the lock
	retired    bool // the recorder no longer lists it
	pin        *clock.Pin
	caller     uint64        // the goroutine of the last event, if that is needed
	beginner   uint64        // the goroutine that opened it, or last began a span on it
	favourAt   uint64        // see favourIfBusy
	sweptAt    labels.SpanID // main's next id at the last sweep
	coroutines map[*stack]struct{}

	counters counting
	switches uint64 // of stacks or counters, after which earlier counts do not stand
}

type trackKind uint8

const (
	namedTrack  trackKind = iota
	lentTrack             // a goroutine has borrowed it, for Recorder.Begin
	deviceTrack           // its clock is a device's
)

// beginInGeneral is the general path of Begin. With ownOnly it records
// nothing if another goroutine than the caller has taken the track over. A span
// that would have no CPU time gets that of cpuFrom, if that is set.
func (h *Handle) beginInGeneral(caller uint64, ownOnly bool, name string, attrs []labels.Attr, cpuFrom *Handle) (
	span Span, arrived arrival,
) {
	t := h.track
	t.mu.Lock()
	defer t.mu.Unlock()
	s := h.runningWithRoom(beginRoom + attrRoom(attrs))
	if s == nil || ownOnly && t.beginner != caller {
		return Span{}, arrival{}
	}
	arrived = t.noteBeginner(caller, s)
	l := s.findLabel(name)
	if l == s.inner {
		s.countUntimed(l)
		return Span{}, arrived
	}
	var m meter
	t.startMeter(&m, s, cpuFrom, l)
	t.clock.Enter(&s.inner.trust, &l.trust)
	if hook.On {
		t.readAllocations()
	}
	span = s.begin(h.running, t.momentOf(s), l, attrs, &m)
	t.allowDirect(s)
	return span, arrived
}

// runningWithRoom returns the running stack, with room for an event, or nil if h
// is closed. It may let go of the lock meanwhile.
func (h *Handle) runningWithRoom(room int) *stack {
	for h.running != nil {
		if s := h.running.stack; s.reserve(room + h.track.noteRoom()) {
			return s
		}
	}
	return nil
}

// enterGeneralPath starts the general path of an event, by the goroutine with the given id.
func (t *track) enterGeneralPath(caller uint64) {
	t.running.forbidDirect()
	if caller != t.caller {
		t.caller, t.favourAt = caller, t.main.spansBegun()+busySpans
		t.topmost.Store(false)
	}
}

// isForeign reports whether the clock has the CPU time of a thread that is not
// the caller's.
func (t *track) isForeign() bool {
	return t.pin != nil && t.clock.HasCPU && !t.clock.ByGoroutine() && !t.pin.Mine()
}

// noteRoom is the room that noteBeginner needs.
func (t *track) noteRoom() int {
	if t.isForeign() {
		return wire.NoteRoom(noteBorrowed(t.main.track.Name))
	}
	return 0
}

// noteBeginner is enterGeneralPath for an event that begins a span on s. Unless the track was
// topmost already, the goroutine must be told of its arrival.
func (t *track) noteBeginner(caller uint64, s *stack) arrival {
	if t.isForeign() {
		t.clock.DropCPU()
		s.writeNote(noteBorrowed(t.main.track.Name))
	}
	t.enterGeneralPath(caller)
	return t.makeTopmost(caller)
}

func (t *track) makeTopmost(caller uint64) arrival {
	t.beginner = caller
	if t.topmost.Load() {
		return arrival{}
	}
	t.topmost.Store(true)
	if t.kind == deviceTrack {
		return arrival{}
	}
	return arrival{t.main.handle.get(), t.main.nextID}
}

// allowDirect follows an event that was written to s by the general path.
func (t *track) allowDirect(s *stack) {
	if hook.On && s.track.HasAllocations && !s.usage.owner.IsCaller() {
		return
	}
	if s == t.running && t.counters.Set == nil && s.metered == 0 && !t.isForeign() {
		s.allowDirect(t.caller, false)
		t.favourIfBusy()
	}
}

// busySpans is for how many spans in a row a goroutine must have had a track to
// itself before the lock favours it. Withdrawing that costs as much as a tenth of them.
const busySpans = 2000

func (t *track) favourIfBusy() {
	if spans := t.main.spansBegun(); spans >= t.favourAt {
		t.favourAt = spans + busySpans
		t.mu.Favour()
	}
}

// momentOf returns the clock's last reading as s sees it.
func (t *track) momentOf(s *stack) moment {
	at := moment{wall: t.clock.Wall, offCPU: t.offCPUOf(s, t.clock.Wall, t.clock.OffCPU), hasCPU: t.clock.HasCPU}
	// The scheduler knows nothing of a device's time, nor of which coroutine runs.
	if t.rec.scheduler && t.kind != deviceTrack && s == &t.main {
		at.goroutine = t.caller
	}
	return at
}

func (t *track) offCPUOf(s *stack, wall, clockOffCPU int64) int64 {
	if s != t.running {
		return s.bias + wall - s.suspendedAt
	}
	return s.bias + clockOffCPU
}

// end is the general path of End.
func (t *track) end(span Span, iterations uint64) (ended watched) {
	t.mu.Lock()
	defer t.mu.Unlock()
	s := span.Handle.stack
	if !s.isOpen(span.ID, span.Index()) {
		return nil
	}
	t.enterGeneralPath(t.rec.callerID())
	t.leave(s, s.frames[span.Index()].label.outer)
	if t.unwind(span, finished(iterations), eventRoom, &ended) {
		t.allowDirect(s)
	}
	if t.lendWhenIdle && len(t.main.frames) == 0 {
		t.offerToOthers()
	}
	return ended
}

// leave reads the clock for an event on s, after which its innermost label is next.
func (t *track) leave(s *stack, next *label) {
	if s != t.running {
		next = t.running.inner
	}
	t.read(next)
}

// read ends a gap of the running stack, and starts one of a label.
func (t *track) read(next *label) {
	t.clock.Leave(&t.running.inner.trust, &next.trust)
	if hook.On {
		t.readAllocations()
	}
}

// unwind ends a span and those inside it at the clock's last reading, and leaves
// room to spare. It reports false if someone else ended it while it waited for room.
func (t *track) unwind(span Span, how ending, spare int, ended *watched) bool {
	s := span.Handle.stack
	for s.isOpen(span.ID, span.Index()) {
		switch {
		case !s.reserve(spare + meterRoom(s)):
		case span.Index() < len(s.frames)-1:
			t.endInnermost(s, forced, ended)
		default:
			t.endInnermost(s, how, ended)
			return true
		}
	}
	return false
}

func (t *track) endInnermost(s *stack, how ending, ended *watched) {
	if hook.On {
		s.endUsage(how)
	}
	if s.metered == 0 {
		s.end(t.momentOf(s), how, measured{}, ended)
		return
	}
	m := s.takeMeter()
	s.end(t.momentOf(s), how, t.stopMeter(&m, s), ended)
	if hook.On && m.outerOwner != (hook.Ref{}) {
		t.setOwner(s, m.outerOwner)
	}
}

// nextInGeneral is the general path of Next.
func (t *track) nextInGeneral(span Span, iterations uint64, name string, attrs []labels.Attr) (
	sibling Span, arrived arrival, ended watched,
) {
	t.mu.Lock()
	defer t.mu.Unlock()
	s, depth := span.Handle.stack, span.Index()
	if !s.isOpen(span.ID, depth) {
		return Span{}, arrival{}, nil
	}
	outer := s.frames[depth].label.outer
	l := t.rec.names.find(outer.path, name)
	var cpuFrom *Handle
	if depth < len(s.meters) {
		cpuFrom = s.meters[depth].cpuFrom
	}
	caller := t.rec.callerID()
	t.enterGeneralPath(caller)
	t.leave(s, l)
	if !t.unwind(span, finished(iterations), eventRoom+beginRoom+attrRoom(attrs)+t.noteRoom(), &ended) {
		return Span{}, arrival{}, ended
	}
	arrived = t.noteBeginner(caller, s)
	var m meter
	t.startMeter(&m, s, cpuFrom, l)
	sibling = s.begin(span.Handle, t.momentOf(s), l, attrs, &m)
	t.allowDirect(s)
	return sibling, arrived, ended
}

// Add records a duration that was measured elsewhere, as a span that ends now.
func (h *Handle) Add(name string, d time.Duration, attrs []labels.Attr) {
	h.record(eventRoom+attrRoom(attrs), func(s *stack, now moment) {
		l := s.rec.names.find(s.inner.path, name)
		if l == s.inner {
			s.write(now, &wire.Event{Kind: wire.Untimed, Numbers: []uint64{uint64(l.path)}})
			return
		}
		s.addAttrs(attrs)
		s.write(now, &wire.Event{Kind: wire.Added, Numbers: []uint64{uint64(l.path), uint64(max(d, 0))}})
		s.newID()
	})
}

// Note adds a note to every report of the recording.
func (h *Handle) Note(n labels.Note) {
	h.record(wire.NoteRoom(n), func(s *stack, now moment) { s.write(now, wire.NoteEvent(n)) })
}

// record has write add one event to the running stack, at the present moment.
func (h *Handle) record(room int, write func(*stack, moment)) {
	t := h.track
	if t == nil {
		return
	}
	t.mu.Lock()
	defer t.mu.Unlock()
	if s := h.runningWithRoom(room + eventRoom); s != nil {
		t.enterGeneralPath(t.rec.callerID())
		t.leave(s, s.inner)
		write(s, t.momentOf(s))
		t.allowDirect(s)
	}
}
