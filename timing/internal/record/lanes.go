package record

import (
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
	r.addLaneEntry(span)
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
