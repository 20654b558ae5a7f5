package timing

import (
	"github.com/timingview/timingview/labels"
	"github.com/timingview/timingview/timing/internal/wire"
)

// Close ends the track, and its open spans by force. Called by the goroutine
// that opened the track, it also unlocks that goroutine from its thread; called
// by another it cannot, and the owner may call Close again to do so.
func (t *Track) Close() {
	if !t.off() {
		t.cleanup.Stop()
		t.inner.close()
	}
}

func (t *track) close() {
	t.mu.Lock()
	for !t.main.closed {
		next := &t.main
		for next = range t.coroutines {
			break
		}
		next.close()
	}
	t.clock.Release()
	t.counters.Close()
	t.counters, t.counted = nil, 0
	t.unpin()
	t.caught = nil // a callback could wait for the Close that is calling it
	t.mu.Unlock()
	t.rec.unregister(t)
}

func (t *track) unpin() {
	if t.pin != nil && t.pin.Release() {
		t.pin = nil
	}
}

// abandon takes note that the program can no longer reach a stack, but for the
// spans that are open on it. Those then end the long way, which calls reap.
func (t *track) abandon(s *stream) {
	t.mu.Lock()
	s.dropped = true
	t.run(t.running)
	t.mu.Unlock()
	t.reap(s)
}

// reap closes s if it is abandoned and idle, and then the track if nothing more
// can happen on it. It runs on a goroutine of its own: on the owner's it would
// unlock the thread at a moment that the program cannot foresee.
func (t *track) reap(s *stream) {
	t.mu.Lock()
	for _, s := range [...]*stream{s, t.running} {
		if s != &t.main && s.spent() && (s != t.running || t.main.dropped) {
			s.close()
		}
	}
	spent := t.main.spent() && len(t.coroutines) == 0
	t.mu.Unlock()
	if spent {
		t.close()
	}
}

func (s *stream) spent() bool { return s.dropped && !s.closed && len(s.frames) == 0 }

// close ends the stream, and its open spans by force.
func (s *stream) close() {
	t := s.track
	if s.chunks > 0 || s != &t.main {
		t.clock.Leave()
	}
	if s.chunks > 0 {
		for s.reserve(eventRoom+t.countRoom()) && len(s.frames) > 0 && !s.header.Loose {
			s.pop(labels.Forced, 1)
		}
		if s.closed {
			return
		}
		s.emitOp(wire.OpLast)
		s.seal(true)
	}
	s.closed, s.frames, s.links, s.free, s.counts, s.ahead = true, nil, nil, nil, nil, nil
	if t.running == s && s != &t.main {
		t.switchTo(&t.main)
	}
	delete(t.coroutines, s)
}
