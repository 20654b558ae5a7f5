package record

import (
	"cmp"
	"runtime"
	"time"

	"github.com/timingview/timingview/labels"
	"github.com/timingview/timingview/timing/internal/arch"
	"github.com/timingview/timingview/timing/internal/clock"
	"github.com/timingview/timingview/timing/internal/store"
	"github.com/timingview/timingview/timing/internal/wire"
)

const (
	// A span of a lane may have to name a parent and a root.
	slotBeginRoom = beginRoom + 24

	// A subtree is read in whole chunks, and a lane's hold other spans too.
	maxLaneChunk = 8 << 10

	noSlot = -1
)

// A lane holds spans that belong to no stack, and may overlap. Any goroutine writes
// to it. A span ends in the lane where it began, and its children go there too:
// their order then tells the reader how much of the parent they cover.
type lane struct {
	mu arch.Lock
	writer
	slots []slot
	free  []int32
	clock clock.Clock

	set     *lanes // nil for a lane of a bubble, which takes no further outermost span
	closed  bool
	watched []int32 // the slots with a watch that the open chunk touches
	holds   holds
	meters  map[labels.SpanID]meter
	usages  []slotUsage // by slot
	evictAt int
}

// A slot holds an open span, or nothing while its id is 0.
type slot struct {
	id     labels.SpanID
	start  int64
	label  *label
	handle handleRef
	link
	inner int32  // the slot of the child that Recorder.Begin put in it, or noSlot
	chunk uint32 // the last that it was touched in
}

// A link says what a span of a lane is under.
type link struct {
	parent     place
	parentSlot int32 // if the parent is in the same lane; otherwise noSlot
	kind       slotKind
}

type slotKind uint8

const (
	flatSpan    slotKind = iota // nothing nests under it
	contextSpan                 // it may outlive its parent
	nestedSpan                  // it ends with its parent, as on a stack
)

func (ln *lane) isOpen(id labels.SpanID, index int) bool {
	return uint(index) < uint(len(ln.slots)) && ln.slots[index].id == id && id != 0
}

// begin opens a span, and also returns when. It gets the CPU time of cpuFrom, if
// that is set.
func (ln *lane) begin(under *link, name string, attrs []labels.Attr, cpuFrom *Handle) (span Span, at int64) {
	l := ln.rec.names.find(under.parent.path, name)
	tick, caller := arch.TSC()
	if !ln.mu.TryLock() {
		ln.set.noteCrowded(ln)
		ln.mu.Lock()
	}
	if len(attrs) == 0 && cpuFrom == nil {
		span, at = ln.tryBegin(tick, caller, under, l), ln.wall
	}
	if span.Handle == nil {
		return ln.beginInGeneral(under, l, attrs, cpuFrom)
	}
	ln.mu.Unlock()
	return span, at
}

func (ln *lane) tryBegin(tick uint64, caller arch.Caller, under *link, l *label) Span {
	last := len(ln.free) - 1
	if last < 0 || l.path == under.parent.path {
		return Span{}
	}
	to := ln.linkTo(under)
	body := wire.SlotBegin.Body().Then(uint64(ln.free[last])).Then(uint64(l.path)).Then(to)
	cpu, ok := int64(0), true
	if ln.usesHooks() {
		cpu, ok = ln.tryCallersCPU(tick)
	}
	if !ok || to == wire.LinkRemote || !body.Fits() || !ln.tryWrite(tick, caller, body, l) {
		return Span{}
	}
	return ln.fill(under, l, to, cpu)
}

// linkTo returns how the format names a span's parent.
func (ln *lane) linkTo(under *link) uint64 {
	switch {
	case under.parent.span == 0:
		return wire.LinkNone
	case ln.isOpen(under.parent.span, int(under.parentSlot)):
		return wire.FirstSlot + uint64(under.parentSlot)
	}
	return wire.LinkRemote
}

// beginInGeneral is called with the lock, and frees it.
func (ln *lane) beginInGeneral(under *link, l *label, attrs []labels.Attr, cpuFrom *Handle) (Span, int64) {
	defer ln.mu.Unlock()
	if !ln.makeSlot(slotBeginRoom + attrRoom(attrs)) {
		return Span{}, 0
	}
	if l.path == under.parent.path {
		ln.countUntimed(l)
		return Span{}, 0
	}
	m := borrowCPU(cpuFrom, l.outer, l)
	if ln.usesHooks() {
		ln.callersCPU() // any system call falls here, before the span
	}
	return ln.beginAt(ln.now(), under, l, attrs, m), ln.wall
}

// makeSlot sees to a free slot and room for an event, and reports false if the lane
// is closed. A full lane gives up old spans, so that new ones keep their names.
func (ln *lane) makeSlot(room int) bool {
	for !ln.closed {
		switch {
		case !ln.reserve(room + ln.evictionRoom()):
		case len(ln.free) > 0:
			return true
		case len(ln.slots) < wire.MaxSlots:
			ln.free, ln.slots = append(ln.free, int32(len(ln.slots))), append(ln.slots, slot{})
			ln.rec.sweepIfOver(len(ln.slots))
		default:
			ln.evict()
		}
	}
	return false
}

// now reads the clock, for the general path.
func (ln *lane) now() moment {
	var caller uint64
	if ln.rec.scheduler {
		caller = ln.rec.callerID()
	}
	root := &ln.rec.names.root.trust
	ln.clock.Leave(root, root)
	return moment{wall: ln.clock.Wall, hasCPU: ln.track.HasCPU, goroutine: caller}
}

// write is the writer's, and then allows the direct path.
func (ln *lane) write(at moment, e *wire.Event) {
	ln.writer.write(at, e)
	ln.allowDirect(at.goroutine, !ln.rec.scheduler)
}

// beginAt needs room and a free slot.
func (ln *lane) beginAt(at moment, under *link, l *label, attrs []labels.Attr, m meter) Span {
	var cpu int64
	if ln.usesHooks() {
		cpu = ln.callersCPU()
	}
	to := ln.linkTo(under)
	numbers := []uint64{
		uint64(ln.free[len(ln.free)-1]), uint64(l.path), to, uint64(under.parent.span), uint64(under.parent.root),
	}
	ln.addAttrs(attrs)
	ln.write(at, &wire.Event{Kind: wire.SlotBegin, Numbers: numbers})
	span := ln.fill(under, l, to, cpu)
	if m.isSet() {
		if ln.meters == nil {
			ln.meters = map[labels.SpanID]meter{}
		}
		ln.meters[span.ID] = m
	}
	return span
}

// fill follows the writing of a span's beginning, in the last free slot. cpu is for
// startUsage.
func (ln *lane) fill(under *link, l *label, to uint64, cpu int64) Span {
	last := len(ln.free) - 1
	index := ln.free[last]
	ln.free = ln.free[:last]
	s := &ln.slots[index]
	s.id, s.start, s.label, s.link, s.inner, s.chunk = ln.newID(), ln.wall, l, *under, noSlot, uint32(ln.chunks)
	root := under.parent.root
	switch to {
	case wire.LinkNone:
		root = s.id
	case wire.LinkRemote:
		ln.touchParentOf(s)
	default:
		ln.touch(int(under.parentSlot))
		if under.kind == nestedSpan {
			ln.slots[under.parentSlot].inner = index
		}
	}
	if l.watch != nil {
		ln.watched = append(ln.watched, index)
	}
	if s.handle.strong == nil {
		s.handle = handleRef{strong: &Handle{lane: ln}}
	}
	if ln.usesHooks() {
		ln.startUsage(int(index), cpu)
	}
	return newSpan(s.handle.strong, s.id, root, int(index), l.path)
}

// touch implements openSpans. It is small enough to be inlined.
func (ln *lane) touch(index int) {
	if ln.slots[index].chunk != uint32(ln.chunks) {
		ln.touchOld(index)
	}
}

// touchOld lists in the chunk's index a span from an earlier chunk, and its ancestors.
func (ln *lane) touchOld(index int) {
	s := &ln.slots[index]
	s.chunk = uint32(ln.chunks)
	ln.index.Under = append(ln.index.Under, s.id)
	if s.label.watch != nil {
		ln.watched = append(ln.watched, int32(index))
	}
	ln.touchParentOf(s)
}

func (ln *lane) touchParentOf(s *slot) {
	if ln.isOpen(s.parent.span, int(s.parentSlot)) {
		ln.touch(int(s.parentSlot))
		return
	}
	ln.addRemote(s.parent.span)
	if s.parentSlot != noSlot {
		ln.noteShared(s.parent.span) // it has ended, so nothing else leads from it to s
	}
}

func (*lane) restate(*wire.Preamble) {}

func (ln *lane) holdWatched(index *store.Index) {
	for _, i := range ln.watched {
		if int(i) < len(ln.slots) && ln.slots[i].id != 0 && ln.slots[i].label.watch != nil {
			index.Holds = append(index.Holds, ln.holds.of(ln.slots[i].id))
		}
	}
	ln.watched = ln.watched[:0]
}

func (ln *lane) end(h *Handle, id labels.SpanID, index int, iterations uint64) {
	span := newSpan(h, id, 0, index, 0)
	tick, caller := arch.TSC()
	ln.mu.Lock()
	if ln.tryEnd(tick, caller, span, iterations) {
		ln.mu.Unlock()
		return
	}
	ln.endInGeneral(span, iterations).report()
	runtime.KeepAlive(span.Handle)
}

func (ln *lane) tryEnd(tick uint64, caller arch.Caller, span Span, iterations uint64) bool {
	index := span.Index()
	if iterations != 1 || !ln.isOpen(span.ID, index) {
		return false
	}
	s := &ln.slots[index]
	if s.inner != noSlot || s.label.watch != nil || len(ln.meters) > 0 ||
		ln.usesHooks() && !ln.tryEndUsage(tick, caller, index) ||
		!ln.tryWrite(tick, caller, wire.SlotEnd.Body().Then(uint64(index)), s.label) {
		return false
	}
	ln.empty(index)
	return true
}

// TryEnd ends a span of a lane and returns when, if the direct path can. That
// calls no callback.
func (s Span) TryEnd() (at time.Duration, ok bool) {
	ln := s.Handle.lane
	tick, caller := arch.TSC()
	ln.mu.Lock()
	defer ln.mu.Unlock()
	ok = ln.tryEnd(tick, caller, s, 1)
	return time.Duration(ln.wall), ok
}

// endInGeneral is called with the lock, and frees it.
func (ln *lane) endInGeneral(span Span, iterations uint64) (ended watched) {
	defer ln.mu.Unlock()
	if ln.isOpen(span.ID, span.Index()) {
		ln.unwind(ln.now(), span, finished(iterations), 0, &ended)
	}
	return ended
}

// unwind ends a span and those nested in it, and leaves room to spare. It reports
// false if someone else ended it while it waited for room.
func (ln *lane) unwind(at moment, span Span, how ending, spare int, ended *watched) bool {
	var path []int32 // from the span down to the innermost
	for ln.isOpen(span.ID, span.Index()) {
		if !ln.reserve(2*eventRoom + spare) {
			path = path[:0]
			continue
		}
		index := int32(span.Index())
		if len(path) > 0 {
			index, path = path[len(path)-1], path[:len(path)-1]
		}
		for ; ln.slots[index].inner != noSlot; index = ln.slots[index].inner {
			path = append(path, index)
		}
		if int(index) == span.Index() {
			ln.endAt(at, int(index), how, ended)
			return true
		}
		ln.endAt(at, int(index), forced, ended)
	}
	return false
}

// endAt ends one span. It needs room.
func (ln *lane) endAt(at moment, index int, how ending, ended *watched) {
	s := &ln.slots[index]
	if m, ok := ln.meters[s.id]; ok {
		delete(ln.meters, s.id)
		found := m.stopCPU(s.label)
		found.addCPU(&ln.writer)
	}
	if ln.usesHooks() {
		ln.endUsage(index, at.wall)
	}
	if how == finished(1) {
		ln.write(at, &wire.Event{Kind: wire.SlotEnd, Numbers: []uint64{uint64(index)}})
	} else {
		numbers := []uint64{uint64(index), uint64(how.flags), how.iterations}
		ln.write(at, &wire.Event{Kind: wire.SlotEndWith, Numbers: numbers})
	}
	if s.label.watch != nil {
		top := store.Top{ID: s.id, Root: cmp.Or(s.parent.root, s.id), Index: index}
		ended.add(&ln.writer, s.label.watch, top, ln.wall-s.start, ln.holds.take(s.id))
	}
	ln.empty(index)
}

// empty follows the writing of a span's end.
func (ln *lane) empty(index int) {
	ln.touch(index)
	s := &ln.slots[index]
	if s.kind == nestedSpan && ln.isOpen(s.parent.span, int(s.parentSlot)) && ln.slots[s.parentSlot].inner == int32(index) {
		ln.slots[s.parentSlot].inner = noSlot
	}
	s.id = 0
	ln.free = append(ln.free, int32(index))
}

func (ln *lane) next(span Span, iterations uint64, name string, attrs []labels.Attr) Span {
	sibling, kind, ended := ln.nextLocked(span, iterations, name, attrs)
	if kind != flatSpan {
		ln.rec.addLaneEntry(sibling)
	}
	ended.report()
	return sibling
}

func (ln *lane) nextLocked(span Span, iterations uint64, name string, attrs []labels.Attr) (
	sibling Span, kind slotKind, ended watched,
) {
	ln.mu.Lock()
	defer ln.mu.Unlock()
	if !ln.isOpen(span.ID, span.Index()) {
		return Span{}, flatSpan, nil
	}
	under, cpuFrom, at := ln.slots[span.Index()].link, ln.meters[span.ID].cpuFrom, ln.now()
	if !ln.unwind(at, span, finished(iterations), slotBeginRoom+attrRoom(attrs), &ended) {
		return Span{}, flatSpan, ended
	}
	l := ln.rec.names.find(under.parent.path, name)
	return ln.beginAt(at, &under, l, attrs, borrowCPU(cpuFrom, l.outer, l)), under.kind, ended
}
