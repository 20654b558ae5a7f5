package record

import (
	"slices"
	"sync/atomic"

	"github.com/timingview/timingview/internal/caps"
	"github.com/timingview/timingview/labels"
	"github.com/timingview/timingview/timing/internal/arch"
	"github.com/timingview/timingview/timing/internal/hook"
)

const (
	// A goroutine remembers this many of the tracks that it opened and has not closed.
	maxHomes = 16
	// Past this many entries it forgets the oldest, which must have leaked: no path
	// is so deep.
	maxEntries = 2 * caps.MaxDepth
)

// A goroutine is what Recorder.Begin knows of one: where its innermost span is.
type goroutine struct {
	key     uintptr
	dropped atomic.Bool // it stays in the table until that is rebuilt
	// target is the track for its next span, while that track is topmost and stays
	// the right one however many of its spans end.
	target atomic.Pointer[Handle]

	mu      arch.Lock
	self    arch.Goroutine // a later goroutine with the same key takes the state over
	entries []entry        // oldest first; those that have ended go when they are met
	pruneAt int            // the number of entries at which to look at them all
	homes   []*Handle      // the tracks that it opened for its CPU time, oldest first
	lent    *Handle
}

// An entry says that a goroutine began a span in a lane, or began to use a track.
// The zero value is none.
type entry struct {
	// On a track, the goroutine's spans are those from span.ID on.
	track *Handle
	// In a lane, span has no handle, which would keep it from being found forgotten.
	lane *lane
	span Span
}

// An arrival is an entry for a track. It is small enough to be kept in registers, which
// saves a third of the general path. The zero value is none.
type arrival struct {
	track *Handle
	from  labels.SpanID
}

// isOpen reports whether the goroutine with the given id still has a span open there.
// A running coroutine counts as one.
func (e *entry) isOpen(id uint64) bool {
	if e.lane != nil {
		e.lane.mu.Lock()
		defer e.lane.mu.Unlock()
		return e.lane.isOpen(e.span.ID, e.span.Index())
	}
	t := e.track.track
	t.mu.Lock()
	defer t.mu.Unlock()
	if e.track.running == nil || t.beginner != id {
		return false
	}
	frames := t.main.frames
	return t.running != &t.main || len(frames) > 0 && frames[len(frames)-1].id >= e.span.ID
}

// Nest makes r follow where each goroutine's innermost span is, which Begin needs.
func (r *Recorder) Nest() {
	if r.nests.Swap(true) {
		return
	}
	for _, p := range r.liveParts() {
		if t, ok := p.(*track); ok {
			t.topmost.Store(false)
		}
	}
}

// Begin opens a span under the calling goroutine's innermost one.
func (r *Recorder) Begin(name string, attrs []labels.Attr) Span {
	if g := r.goroutines.find(arch.Self().Key()); g != nil && len(attrs) == 0 {
		if h := g.target.Load(); h != nil {
			if span := h.Begin(name, nil, false); span.Handle != nil {
				return span
			}
		}
	}
	return r.beginInGeneral(name, attrs)
}

// beginInGeneral and what it calls for a new goroutine keep their frames small, so that
// its stack need not grow, which would cost as much as ten spans.
func (r *Recorder) beginInGeneral(name string, attrs []labels.Attr) Span {
	g := r.goroutines.lockCaller(r)
	defer g.mu.Unlock()
	if h := g.target.Load(); h != nil {
		if span, ok := g.beginOn(h, g.home(), name, attrs); ok {
			return span
		}
	}
	for !r.closed.Load() {
		home := g.home()
		h := home
		switch inner := g.innermost(); {
		case inner == nil && home == nil:
			h = g.borrow(r)
		case inner == nil:
		case inner.lane != nil:
			return g.beginUnder(inner, home, name, attrs)
		default:
			h = inner.track
		}
		if h == nil {
			break
		}
		if span, ok := g.beginOn(h, home, name, attrs); ok {
			return span
		}
	}
	return Span{}
}

// beginUnder opens a span under one of a lane.
func (g *goroutine) beginUnder(inner *entry, home *Handle, name string, attrs []labels.Attr) Span {
	under := link{parent: inner.span.place(), parentSlot: int32(inner.span.Index()), kind: nestedSpan}
	span, _ := inner.lane.begin(&under, name, attrs, home)
	g.addLaneEntry(span)
	return span
}

// beginOn reports false if the track has been closed or taken over.
func (g *goroutine) beginOn(h, home *Handle, name string, attrs []labels.Attr) (Span, bool) {
	if len(attrs) == 0 && (home == nil || home == h) {
		if span := h.Begin(name, nil, false); span.Handle != nil {
			g.updateTarget(home)
			return span, true
		}
	}
	span, arrived := h.beginInGeneral(g.self.ID, true, name, attrs, home)
	g.addTrackEntry(arrived)
	g.updateTarget(home)
	return span, span.Handle != nil || h.isUsableBy(g.self.ID)
}

func (h *Handle) isUsableBy(id uint64) bool {
	h.track.mu.Lock()
	defer h.track.mu.Unlock()
	return h.running != nil && h.track.beginner == id
}

// innermost returns the newest entry that is open, or nil, and drops those after it.
func (g *goroutine) innermost() *entry {
	for last := len(g.entries) - 1; last >= 0; last-- {
		e := &g.entries[last]
		if e.isOpen(g.self.ID) {
			return e
		}
		e.clearTopmost()
		g.pop()
	}
	return nil
}

func (g *goroutine) pop() {
	last := len(g.entries) - 1
	g.entries[last] = entry{}
	g.entries = g.entries[:last]
}

// clearTopmost has the next span on the entry's track announce itself.
func (e *entry) clearTopmost() {
	if e.track != nil && e.track.track.topmost.Load() {
		e.track.track.topmost.Store(false)
	}
}

// home returns the newest track that the goroutine has for its CPU time, or nil.
func (g *goroutine) home() *Handle {
	for last := len(g.homes) - 1; last >= 0; last-- {
		if h := g.homes[last]; h.isUsableBy(g.self.ID) {
			return h
		}
		g.homes = slices.Delete(g.homes, last, last+1)
	}
	return nil
}

// addTrackEntry gives the calling goroutine an entry for a track, unless that is none.
func (r *Recorder) addTrackEntry(a arrival) {
	if a.track != nil && r.nests.Load() {
		g := r.lockForEntry()
		defer g.mu.Unlock()
		g.addTrackEntry(a)
	}
}

// addLaneEntry gives the calling goroutine an entry for a span of a lane, unless that is none.
func (r *Recorder) addLaneEntry(s Span) {
	if s.Handle != nil && r.nests.Load() {
		g := r.lockForEntry()
		defer g.mu.Unlock()
		g.addLaneEntry(s)
	}
}

func (r *Recorder) lockForEntry() *goroutine {
	if hook.On {
		r.claim(hook.Self())
	}
	return r.goroutines.lockCaller(r)
}

func (g *goroutine) addTrackEntry(a arrival) {
	if a.track != nil {
		g.push(&entry{track: a.track, span: Span{ID: a.from}})
	}
}

func (g *goroutine) addLaneEntry(s Span) {
	if s.Handle != nil {
		ln := s.Handle.lane
		s.Handle = nil
		g.push(&entry{lane: ln, span: s})
	}
}

func (g *goroutine) push(e *entry) {
	g.dropTarget()
	if last := len(g.entries) - 1; last >= 0 && g.entries[last].track != e.track {
		g.entries[last].clearTopmost()
	}
	for last := len(g.entries) - 1; last >= 0 && !g.entries[last].isOpen(g.self.ID); last-- {
		g.pop()
	}
	if last := len(g.entries) - 1; last >= 0 && e.track != nil && g.entries[last].track == e.track {
		return
	}
	if len(g.entries) > g.pruneAt {
		g.prune()
	}
	g.entries = append(g.entries, *e)
}

func (g *goroutine) prune() {
	g.entries = slices.DeleteFunc(g.entries, func(e entry) bool { return !e.isOpen(g.self.ID) })
	g.entries = slices.Delete(g.entries, 0, max(len(g.entries)-maxEntries, 0))
	g.pruneAt = 2*len(g.entries) + 8
}

// updateTarget sets the target, if the goroutine has no other place for a span.
func (g *goroutine) updateTarget(home *Handle) {
	if len(g.entries) != 1 {
		return
	}
	h := g.entries[0].track
	if h != nil && (h == home || home == nil && h == g.lent) && g.target.Load() != h {
		g.target.Store(h)
	}
}

// addHome notes that the caller has opened a track for its CPU time.
func (r *Recorder) addHome(h *Handle) {
	g := r.goroutines.lockCaller(r)
	defer g.mu.Unlock()
	if last := len(g.homes) - 1; last >= 0 && g.homes[last].track == h.track {
		g.homes = g.homes[:last] // it was closed, or h would not have its track
	}
	g.home()
	g.homes = append(slices.Delete(g.homes, 0, max(len(g.homes)+1-maxHomes, 0)), h)
	g.dropTarget()
}

func (g *goroutine) dropTarget() {
	if g.target.Load() != nil {
		g.target.Store(nil)
	}
}
