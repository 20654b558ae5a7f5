package record

import (
	"slices"
	"sync"
	"sync/atomic"
	"time"

	"github.com/timingview/timingview/labels"
	"github.com/timingview/timingview/timing/internal/arch"
	"github.com/timingview/timingview/timing/internal/clock"
	"github.com/timingview/timingview/timing/internal/wire"
)

// Slots are written at every event, so they start as whole cache lines.
const firstSlots = 16

// lanes has a lane for each processor, once two goroutines have met in the first.
type lanes struct {
	name    string
	byShard [64]atomic.Pointer[lane]
	only    atomic.Pointer[lane]
	first   sync.Once
}

// Start begins a context span under parent, which may be no span.
func (r *Recorder) Start(parent Span, name string, attrs []labels.Attr) Span {
	under := link{parent: parent.place(), parentSlot: int32(parent.Index()), kind: contextSpan}
	var ln *lane
	if parent.Handle != nil {
		ln = parent.Handle.lane
	}
	if ln == nil || r.bubbles && arch.InBubble() != (ln.set == nil) {
		parent.share()
		ln, under.parentSlot = r.contextLanes.pick(r), noSlot
	}
	if ln == nil {
		return Span{}
	}
	span, _ := ln.begin(&under, name, attrs, nil)
	r.enter(span)
	return span
}

var noParent = link{parentSlot: noSlot, kind: flatSpan}

// Time begins a flat span, and also returns when.
func (r *Recorder) Time(name string, attrs []labels.Attr) (Span, time.Duration) {
	ln := r.poolLanes.pick(r)
	if ln == nil {
		return Span{}, 0
	}
	span, at := ln.begin(&noParent, name, attrs, nil)
	return span, time.Duration(at)
}

// pick returns a lane for an outermost span, or nil if the recorder is closed.
func (ls *lanes) pick(r *Recorder) *lane {
	if ln := ls.only.Load(); ln != nil && !r.bubbles {
		return ln
	}
	return ls.pickAmongMany(r)
}

func (ls *lanes) pickAmongMany(r *Recorder) *lane {
	if src := r.source(); src != r.clock {
		// Each bubble's time starts afresh, and a lane's never falls.
		return r.newLane(ls.name, src, nil)
	}
	if ln := ls.only.Load(); ln != nil {
		return ln
	}
	place := &ls.byShard[arch.Shard()%uint(len(ls.byShard))]
	if place.Load() == nil {
		ln := r.newLane(ls.name, r.clock, ls)
		if ln != nil && !place.CompareAndSwap(nil, ln) {
			ln.shutDown()
		}
		ls.first.Do(func() { ls.only.Store(place.Load()) })
	}
	return place.Load()
}

func (ls *lanes) noteCrowded(ln *lane) {
	if ls != nil {
		ls.only.CompareAndSwap(ln, nil)
	}
}

func (r *Recorder) newLane(name string, src *clock.Source, set *lanes) *lane {
	ln := &lane{set: set, slots: make([]slot, 0, firstSlots), free: make([]int32, 0, firstSlots)}
	ln.clock.Open(src)
	ln.init(r, ln, &ln.mu, &ln.clock, ln, maxLaneChunk)
	ln.startTrack(&wire.TrackHeader{
		Track: labels.Track{Name: name, Loose: true}, HasCPU: src.HasGoroutineCPU(), HasAllocations: src.UsesHooks(),
	})
	if !r.register(ln) {
		return nil
	}
	return ln
}

// record writes an event that belongs to no span, unless ln is nil.
func (ln *lane) record(room int, e *wire.Event) {
	if ln == nil {
		return
	}
	ln.mu.Lock()
	defer ln.mu.Unlock()
	for !ln.closed {
		if ln.reserve(eventRoom + room) {
			ln.write(ln.now(), e)
			return
		}
	}
}

// flush implements part.
func (ln *lane) flush(readings wire.Readings) {
	ln.mu.Lock()
	defer ln.mu.Unlock()
	ln.seal(true)
	if readings != nil && len(ln.slots) > len(ln.free) {
		wall, _, _ := ln.clock.Peek()
		readings[ln.track.ID] = wire.Reading{Wall: wall}
	}
}

// shutDown implements part. A reader ends the open spans by force.
func (ln *lane) shutDown() {
	ln.mu.Lock()
	defer ln.mu.Unlock()
	ln.close()
}

func (ln *lane) close() {
	for !ln.closed && ln.chunks > 0 {
		if ln.reserve(eventRoom) {
			ln.write(ln.now(), &wire.Event{Kind: wire.TrackEnd})
			break
		}
	}
	ln.seal(false)
	ln.forbidDirect()
	ln.closed, ln.slots, ln.free, ln.meters, ln.usages = true, nil, nil, nil, nil
	ln.rec.unregister(ln)
}

// sweep implements part. It gives up the spans that the program has forgotten,
// a batch at a time so that no other span waits long.
func (ln *lane) sweep() {
	const batch = 256
	from := 0
	for ln.sweepSlots(from, from+batch) {
		from += batch
	}
	ln.mu.Lock()
	defer ln.mu.Unlock()
	if ln.set == nil && ln.chunks > 0 && len(ln.slots) == len(ln.free) && !ln.handlesHeld() {
		ln.close()
	}
	ln.shrink()
	ln.rec.sweepIfOver(len(ln.slots))
}

// handlesHeld reports whether the program may still begin a child in the lane.
func (ln *lane) handlesHeld() (held bool) {
	for i := range ln.slots {
		held = !ln.slots[i].handle.forgotten() || held
	}
	return held
}

// sweepSlots reports whether there are more.
func (ln *lane) sweepSlots(from, to int) bool {
	ln.mu.Lock()
	defer ln.mu.Unlock()
	for i := from; i < min(to, len(ln.slots)); {
		switch count := ln.forgottenFrom(i); {
		case count == 0:
			i++
		case ln.reserve(2*eventRoom*count + givenUpRoom):
			ln.giveUp(i, count, kindForgotten)
		}
	}
	return to < len(ln.slots)
}

// forgottenFrom counts the forgotten spans of one label in the slots from first on. A
// few share a note, which takes twenty times the room of a span's end.
func (ln *lane) forgottenFrom(first int) (count int) {
	const most = 12
	for i := first; i < min(first+most, len(ln.slots)); i++ {
		s := &ln.slots[i]
		if s.id == 0 || s.label != ln.slots[first].label || !s.handle.forgotten() {
			break
		}
		count++
	}
	return count
}

// shrink frees the room of a past crowd of spans, and has the lowest slots used
// first, so that it can.
func (ln *lane) shrink() {
	if len(ln.free) < sweepThreshold || len(ln.free) < len(ln.slots)/2 {
		return
	}
	used := len(ln.slots)
	for used > 0 && ln.slots[used-1].id == 0 {
		used--
	}
	ln.slots = append(make([]slot, 0, used+firstSlots), ln.slots[:used]...)
	ln.usages = slices.Clone(ln.usages[:min(used, len(ln.usages))])
	ln.free = make([]int32, 0, firstSlots)
	for i, s := range slices.Backward(ln.slots) {
		if s.id == 0 {
			ln.free = append(ln.free, int32(i))
		}
	}
}
