package record

import (
	"github.com/timingview/timingview/timing/internal/hook"
	"github.com/timingview/timingview/timing/internal/wire"
)

// Coroutine returns a new stack of the track, under its innermost span, or nil if
// the track is closed.
func (h *Handle) Coroutine(name string) *Handle {
	t := h.track
	if t == nil {
		return nil
	}
	t.mu.Lock()
	defer t.mu.Unlock()
	if h.running == nil {
		return nil
	}
	s := new(stack)
	s.init(t.rec, t, &t.mu, &t.clock, s, wire.MaxChunk)
	header := t.main.track
	header.Name, header.HasCPU = wire.Short(name), t.clock.HasCPU
	c := &Handle{track: t, stack: s, owner: h}
	at := t.running.place()
	t.running.noteShared(at.span)
	s.start(c, &header, at)
	s.bias = 0
	if t.coroutines == nil {
		t.coroutines = map[*stack]struct{}{}
	}
	t.coroutines[s] = struct{}{}
	t.rec.sweepIfOver(len(t.coroutines))
	return c
}

// Switch makes c the running stack. A nil or closed c, or one of another track,
// means the track's own.
func (h *Handle) Switch(c *Handle) {
	if h.track != nil {
		h.track.rec.addTrackEntry(h.switchTo(c))
	}
}

func (h *Handle) switchTo(c *Handle) arrival {
	t := h.track
	t.mu.Lock()
	defer t.mu.Unlock()
	if c == nil || c.owner != h || c.stack.closed {
		c = h
	}
	if h.running == nil || h.running == c {
		return arrival{}
	}
	caller := t.rec.callerID()
	t.enterGeneralPath(caller)
	t.read(c.stack.inner)
	t.run(c.stack)
	h.running = c
	if c == h {
		return arrival{}
	}
	return t.makeTopmost(caller)
}

// run changes stacks at the clock's last reading. It writes no event: each stack's
// next one says how long it was off the processor.
func (t *track) run(to *stack) {
	wall, offCPU := t.clock.Wall, t.clock.OffCPU
	from := t.running
	from.bias, from.suspendedAt = t.offCPUOf(from, wall, offCPU), wall
	from.forbidDirect()
	to.bias = t.offCPUOf(to, wall, offCPU) - offCPU
	t.running = to
	t.switches++
	if hook.On {
		t.setOwner(to, to.usage.owner)
	}
}

// closeCoroutine closes s. If it was running, the track's own stack takes over.
func (t *track) closeCoroutine(s *stack, how ending, ended *watched) {
	if s.closed {
		return
	}
	if t.running == s && len(s.frames) == 0 {
		t.enterGeneralPath(t.rec.callerID())
		t.leave(s, t.main.inner)
	}
	t.closeStack(s, how, ended)
	if t.running == s {
		t.run(&t.main)
		if h := t.main.handle.get(); h != nil && h.running != nil {
			h.running = h
		}
	}
	s.seal(false)
	s.frames, s.meters, s.before = nil, nil, nil
	delete(t.coroutines, s)
}
