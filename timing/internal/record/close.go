package record

import (
	"runtime"

	"github.com/timingview/timingview/timing/internal/wire"
)

// Close closes a track or a coroutine, and ends its open spans by force. On the
// goroutine that a track pins, it also unpins that.
func (h *Handle) Close() {
	if h.track != nil {
		h.close().report()
	}
}

func (h *Handle) close() (ended watched) {
	t := h.track
	t.mu.Lock()
	defer t.mu.Unlock()
	if h.owner != nil {
		t.closeCoroutine(h.stack, forced, &ended)
		return ended
	}
	if h.running != nil {
		t.close(h, forced)
		if t.reusable {
			t.rec.closedTracks.Put(t)
		} else {
			t.retire()
		}
	}
	h.unpin()
	return nil
}

func (h *Handle) unpin() {
	if h.pin != nil && h.pin.Release() {
		h.pin = nil
	}
}

// close ends the open track whose handle is h, or was until it was forgotten. No
// watch hears of the spans that it ends: a callback could wait for this Close.
func (t *track) close(h *Handle, how ending) {
	if h != nil {
		h.running = nil
	}
	t.closing = true
	defer func() { t.closing = false }()
	for len(t.coroutines) > 0 {
		for s := range t.coroutines {
			t.closeCoroutine(s, how, nil)
			break
		}
	}
	t.closeStack(&t.main, how, nil)
	t.clock.Close(&t.main.inner.trust)
	t.counters.Close()
	t.pin, t.counters.Set, t.lendWhenIdle = nil, nil, false
	t.topmost.Store(false)
}

// closeStack ends the open spans of s, and then its track.
func (t *track) closeStack(s *stack, how ending, ended *watched) {
	if len(s.frames) > 0 {
		t.enterGeneralPath(t.rec.callerID())
		t.leave(s, s.frames[0].label.outer)
	}
	for !s.closed {
		switch {
		case s.chunks > 0 && !s.reserve(eventRoom+meterRoom(s)+how.noteRoom()):
		case len(s.frames) > 0:
			if how == forgotten {
				s.writeNote(noteForgotten(s.inner.name))
			}
			t.endInnermost(s, how, ended)
		default:
			s.endTrack()
			s.closed, s.handle = true, handleRef{}
		}
	}
}

// retire gives up a closed track's chunk, and its place in the recorder.
func (t *track) retire() {
	t.main.seal(false)
	t.retired, t.main.frames, t.main.meters, t.main.before = true, nil, nil, nil
	t.rec.unregister(t)
}

// lockSettled takes the lock, at a moment when nobody is half way through closing.
func (t *track) lockSettled() {
	t.mu.Lock()
	for t.closing {
		t.mu.Unlock()
		t.rec.store.MakeRoom() // which is what the closer waits for
		runtime.Gosched()
		t.mu.Lock()
	}
}

// shutDown implements part.
func (t *track) shutDown() {
	t.lockSettled()
	defer t.mu.Unlock()
	if !t.main.closed {
		h := t.main.handle.get()
		t.close(h, forced)
		if h != nil {
			h.unpin()
		}
	}
	t.retire()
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
