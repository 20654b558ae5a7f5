package record

import (
	"github.com/timingview/timingview/timing/internal/clock"
	"github.com/timingview/timingview/timing/internal/hook"
)

// A goroutine that has no track of its own borrows one for Recorder.Begin.

// borrow returns a wall-only track that has no open span, or nil if r is closed.
// The goroutine keeps it until another takes it over, which one may whenever it is
// idle. So there are only as many as there are goroutines in a span.
func (g *goroutine) borrow(r *Recorder) *Handle {
	if g.lent != nil && g.lent.isUsableBy(g.self.ID) {
		return g.lent
	}
	src := r.source()
	var at place
	if hook.On {
		at = r.callersOrigin()
	}
	for src == r.clock {
		t, _ := r.idleTracks.Get().(*track)
		if t == nil {
			break
		}
		if arrived := t.lendTo(g.self.ID, at); arrived.track != nil {
			g.addTrackEntry(arrived)
			g.lent = arrived.track
			return g.lent
		}
	}
	return g.borrowNew(r, src, at)
}

func (g *goroutine) borrowNew(r *Recorder, src *clock.Source, at place) *Handle {
	t := r.takeTrack(src)
	if t == nil {
		return nil
	}
	defer t.mu.Unlock()
	g.lent = t.newHandle()
	t.open(g.lent, lentTrack, "goroutine", at)
	t.lendWhenIdle = t.reusable
	return g.lent
}

// lendTo follows the taking of t from the idle tracks. It returns none if t is in use.
func (t *track) lendTo(id uint64, at place) arrival {
	t.mu.Lock()
	defer t.mu.Unlock()
	if t.main.closed || t.closing {
		return arrival{}
	}
	t.lendWhenIdle = true
	h := t.main.handle.get()
	if len(t.main.frames) > 0 || h == nil {
		return arrival{}
	}
	t.main.handle = handleRef{strong: h}
	inStep := t.main.mayWriteDirect()
	t.enterGeneralPath(id)
	t.topmost.Store(false)
	if hook.On {
		t.main.moveTo(at)
	} else if inStep && !t.rec.scheduler { // or else the reader must be told of the goroutine
		t.allowDirect(&t.main)
	}
	return t.makeTopmost(id)
}

// offerToOthers lets another goroutine take over a lent track, which has no open span.
func (t *track) offerToOthers() {
	t.lendWhenIdle = false
	t.rec.idleTracks.Put(t)
}
