package record

import (
	"math"
	"sync"
	"sync/atomic"

	"github.com/timingview/timingview/labels"
	"github.com/timingview/timingview/timing/internal/arch"
	"github.com/timingview/timingview/timing/internal/clock"
	"github.com/timingview/timingview/timing/internal/hook"
	"github.com/timingview/timingview/timing/internal/store"
	"github.com/timingview/timingview/timing/internal/wire"
)

const (
	// Chunks double in size as they fill.
	firstChunk = 128

	// An event without texts or counters takes at most eventRoom bytes, with all
	// that may have to go before it. A span's beginning asks for more, so that
	// chunks fill up before a span and not within.
	eventRoom = 56 + hook.EventRoom
	beginRoom = 96 + hook.EventRoom
)

// A writer encodes the events of one stack or lane, whose lock guards it.
//
// An event is written before the stack or lane takes it in. If the write finds
// the file gone, a new chunk can then restate the open spans and take the same event.
type writer struct {
	chunk  store.Chunk
	clock  *clock.Clock
	nextID labels.SpanID
	inner  *label // of a stack's innermost span, or else of its place
	// The direct path is open to the goroutines whose id matches user in the bits of
	// userMask. That says that the reader's state is the clock's, so that an event needs
	// nothing written before it.
	user, userMask uint64
	moment         // as of the last event

	rec         *Recorder
	part        part
	lock        *arch.Lock
	spans       openSpans
	track       wire.TrackHeader
	unannounced bool   // the open chunk has yet to hear of this track
	before      []byte // events that are written together with the next
	index       store.Index
	chunks      uint64        // of this track, so far
	begun       uint64        // its spans before firstID
	firstID     labels.SpanID // of its spans in the open chunk
	size        int           // that the next chunk should have
	maxChunk    int
	ofDevice    bool
	linked      bool  // it is among the recorder's linkedWriters
	linkedAt    int32 // and where; their lock guards this
	usage       stackUsage
	bookmark    *bookmark

	// shared is the latest of its spans that is the parent of one in another writer.
	shared atomic.Uint64
}

// A moment is what a reader knows of a track at an event.
type moment struct {
	wall, offCPU int64
	hasCPU       bool
	goroutine    uint64 // if the trace needs it
}

// openSpans is what a writer needs of its stack or lane.
type openSpans interface {
	// restate says what is open.
	restate(*wire.Preamble)
	// holdWatched adds the open spans that a watch is waiting for, if the chunk that
	// is being sealed may have a part of their subtrees.
	holdWatched(*store.Index)
	isOpen(id labels.SpanID, index int) bool
	// touch says that the open chunk has an event of an open span's subtree.
	touch(index int)
}

func (w *writer) init(r *Recorder, p part, lock *arch.Lock, c *clock.Clock, spans openSpans, maxChunk int) {
	w.rec, w.part, w.lock, w.clock, w.spans, w.size, w.maxChunk = r, p, lock, c, spans, firstChunk, maxChunk
	w.index.Writer, w.inner = r.trackIDs.Add(1), &r.names.root
	w.forbidDirect()
}

// startTrack makes the events that follow those of a new track. If a chunk is
// open it goes on in that, which makes a short track cheap.
func (w *writer) startTrack(header *wire.TrackHeader) {
	id := w.rec.trackIDs.Add(1)
	w.track, w.unannounced = *header, true
	w.track.ID = id
	w.forbidDirect()
	w.chunks, w.begun, w.firstID, w.hasCPU, w.goroutine = 0, 0, w.nextID, header.HasCPU, 0
}

// endTrack says that the track is closed, unless it has had no event. It needs room.
func (w *writer) endTrack() {
	if w.chunks > 0 {
		w.write(w.moment, &wire.Event{Kind: wire.TrackEnd})
	}
	w.forbidDirect()
}

// allowDirect opens the direct path to a goroutine, or with everyone to all. It
// follows an event of the general path.
func (w *writer) allowDirect(id uint64, everyone bool) {
	switch {
	case !arch.CanSetPanicOnFault():
		w.forbidDirect()
	case everyone:
		w.user, w.userMask = 0, 0
	case id != 0 && arch.CheapIDs():
		w.user, w.userMask = id, math.MaxUint64
	}
}

// mayWriteDirect reports whether the direct path is open to someone.
func (w *writer) mayWriteDirect() bool { return w.user != math.MaxUint64 }

func (w *writer) forbidDirect() { w.user, w.userMask = math.MaxUint64, math.MaxUint64 }

// tryWrite is the direct path: it stores an event in one word, given the results of
// [arch.TSC]. It reports false, having written nothing, unless all is ordinary. The event
// starts a gap of a label.
//
// A call would add a twentieth to a span, so this is all one function.
func (w *writer) tryWrite(tick uint64, caller arch.Caller, body wire.Body, starting *label) (ok bool) {
	c := w.clock
	if (caller.ID()^w.user)&w.userMask != 0 || w.chunk.Free() < beginRoom {
		return false
	}
	if hook.On {
		tick = c.Ticks(tick)
	}
	if !c.Carry(tick, &starting.trust) && !c.CarryTrusted(tick, &w.inner.trust, &starting.trust) && !c.TryRead() {
		return false
	}
	if hook.On && w.usage.owner != (hook.Ref{}) {
		body = w.followOwner(tick, caller, body)
		if body == 0 {
			return false
		}
	}
	wall := w.clock.Wall
	if wall-w.wall >= wire.MaxGap {
		return false
	}
	word, size := body.After(uint64(wall - w.wall))
	if w.chunk.IsMapped() {
		// If the file is gone, the general path will find that again, and cope.
		if caller.SetPanicOnFault(true) {
			return false // the program's own setting must stay, and the general path keeps it
		}
		defer arch.RecoverFault()
		w.chunk.PutWord(word, size)
		caller.SetPanicOnFault(false)
	} else {
		w.chunk.PutWord(word, size)
	}
	w.wall = wall
	if hook.On {
		w.usage.unwritten = wire.Allocations{}
	}
	return true
}

// write is the general path: it writes any event, at a moment. It needs room.
func (w *writer) write(at moment, e *wire.Event) {
	at.hasCPU = at.hasCPU && w.hasCPU
	if !at.hasCPU || at.offCPU < w.offCPU {
		at.offCPU = w.offCPU
	}
	b := w.before
	if hook.On {
		if w.usage.moved {
			w.addRemote(w.track.Parent)
		}
		b = w.appendUsage(b)
	}
	if at.hasCPU != w.hasCPU {
		b = wire.AppendNumbers(b, wire.NoCPU)
	}
	if at.offCPU != w.offCPU {
		b = wire.AppendNumbers(b, wire.OffCPU, uint64(at.offCPU-w.offCPU))
	}
	if at.goroutine != w.goroutine {
		b = wire.AppendNumbers(b, wire.Goroutine, at.goroutine)
	}
	at.wall = max(at.wall, w.wall)
	b = e.Append(b, uint64(at.wall-w.wall))
	if !w.chunk.Put(b) {
		// The new chunk is in memory, and has room for all that this one was to take.
		w.rec.store.Lost()
		w.startChunk(len(b) + wire.MaxRecord)
		w.chunk.Put(b)
	}
	w.before, w.moment = b[:0], at
}

// attrRoom bounds the bytes of an event that holds attributes.
func attrRoom(attrs []labels.Attr) int {
	if len(attrs) == 0 {
		return 0
	}
	return 24 + labels.PackedSize(attrs...)
}

// addAttrs gives attributes to the next event, which must begin a span.
func (w *writer) addAttrs(attrs []labels.Attr) {
	if len(attrs) > 0 {
		w.before = wire.AppendAttributes(w.before, attrs)
	}
}

// setAttrs adds attributes to the open span at a depth or in a slot. It needs room.
func (w *writer) setAttrs(index int, attrs []labels.Attr) {
	w.addAttrs(attrs)
	w.write(w.moment, &wire.Event{Kind: wire.LateAttributes, Numbers: []uint64{uint64(index)}})
}

// writeNote writes a note at the time of the last event. It needs room.
func (w *writer) writeNote(n labels.Note) { w.write(w.moment, wire.NoteEvent(n)) }

func (w *writer) noteShared(id labels.SpanID) {
	for old := w.shared.Load(); old < uint64(id); old = w.shared.Load() {
		w.shared.CompareAndSwap(old, uint64(id))
	}
}

// countUntimed counts a span that is past a cap, in place of recording it.
func (w *writer) countUntimed(overflow *label) {
	w.write(w.moment, &wire.Event{Kind: wire.Untimed, Numbers: []uint64{uint64(overflow.path)}})
}

// spansBegun counts those of the track.
func (w *writer) spansBegun() uint64 { return w.begun + uint64(w.nextID-w.firstID) }

// newID returns the id of the span whose beginning has just been written.
func (w *writer) newID() labels.SpanID {
	w.nextID++
	return w.nextID - 1
}

// reserve gives the chunk room for an event. If the store has none, it lets go of
// the lock while it makes some, and reports false: the caller must then look again
// at what it was about to do.
func (w *writer) reserve(room int) bool {
	fits := w.chunk.Free() >= room
	if w.unannounced {
		fits = w.announce(room)
	}
	if fits || w.startChunk(room) {
		return true
	}
	w.lock.Unlock()
	defer w.lock.Lock()
	w.rec.store.MakeRoom()
	return false
}

// announce starts the track in the open chunk, if that leaves room.
func (w *writer) announce(room int) bool {
	b := w.track.AppendEvent(w.before)
	w.before = b[:0]
	if w.chunk.Free() < len(b)+room || !w.chunk.Put(b) {
		return false
	}
	w.unannounced, w.chunks = false, 1
	w.addRemote(w.track.Parent)
	return true
}

// startChunk reports false if the store has no room for a chunk.
func (w *writer) startChunk(room int) bool {
	if w.chunk.Used() > 0 {
		w.size = min(2*w.size, w.maxChunk)
	}
	for {
		w.seal(true)
		opened, written := w.open(room)
		if !opened {
			return false
		}
		if written {
			break
		}
		w.rec.store.Lost()
	}
	w.unannounced = false
	w.chunks++
	w.addRemote(w.track.Parent)
	w.rec.chunkStarted()
	return true
}

// A preambleBuffer is too large for the stack of a goroutine that only waits.
type preambleBuffer struct {
	wire.Preamble
	bytes [wire.MaxPreamble]byte
}

var preambleBuffers = sync.Pool{New: func() any { return new(preambleBuffer) }}

// describe says what a reader must know to decode the events that follow.
func (w *writer) describe(p *wire.Preamble) {
	p.TrackHeader, p.Chunk, p.Begun, p.NextID, p.Depth = w.track, w.chunks, w.spansBegun(), w.nextID, 0
	p.Wall, p.OffCPU, p.HasCPU, p.Goroutine = w.wall, w.offCPU, w.hasCPU, w.goroutine
	w.spans.restate(p)
}

// open takes a chunk from the store, and writes its preamble.
func (w *writer) open(room int) (opened, written bool) {
	s, p := w.rec.store, preambleBuffers.Get().(*preambleBuffer)
	defer preambleBuffers.Put(p)
	w.describe(&p.Preamble)
	w.index.Depth = p.Depth
	p.NextID = math.MaxUint64 // no id takes more room
	if !s.Open(&w.chunk, w, len(p.Append(p.bytes[:0]))+room, w.size) {
		return false, false
	}
	// A span's beginning takes two bytes at least.
	p.NextID = s.Reserve(w.chunk.Free() / 2)
	w.index.First, w.firstID, w.nextID = p.NextID, p.NextID, p.NextID
	return true, w.chunk.Put(p.Append(p.bytes[:0]))
}

// seal closes the chunk. With keep, the next one goes in the room that is left.
func (w *writer) seal(keep bool) {
	if w.chunk.Used() > 0 && w.rec.watching {
		w.spans.holdWatched(&w.index)
	}
	w.index.Next = w.nextID
	w.rec.store.Seal(&w.chunk, w.index, keep)
	if w.linked {
		w.rec.linked.remove(w)
	}
	w.index = store.Index{Writer: w.index.Writer}
	w.begun, w.firstID = w.spansBegun(), w.nextID
}

// Vacate implements store.Owner. A writer that is overtaken like this writes
// slowly, so its next chunk is no larger than what it used of this one.
func (w *writer) Vacate(seg *store.Segment) {
	w.lock.Lock()
	defer w.lock.Unlock()
	if w.chunk.In(seg) {
		w.size = max(w.chunk.Used(), firstChunk)
		w.seal(false)
	}
}
