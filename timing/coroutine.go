package timing

import "runtime"

// A Coroutine is a further stack of spans on a track, for a VM that interleaves
// coroutines on one goroutine. A nil Coroutine stands for the track's own stack.
type Coroutine struct {
	stream  *stream
	cleanup runtime.Cleanup
}

// Coroutine returns a new stack, which is not running. Its spans nest under the
// span that is innermost now, marked as concurrent.
func (t *Track) Coroutine(name string) *Coroutine {
	if t.off() {
		return nil
	}
	in := t.inner
	in.mu.Lock()
	defer in.mu.Unlock()
	if in.main.closed {
		return nil
	}
	at := in.running.place
	if frames := in.running.frames; len(frames) > 0 {
		top := frames[len(frames)-1]
		at = place{top.id, in.running.root, top.label.path}
	}
	c := &Coroutine{stream: new(stream)}
	in.initStream(c.stream, name, at)
	c.stream.bias = 0
	if in.coroutines == nil {
		in.coroutines = map[*stream]struct{}{}
	}
	in.coroutines[c.stream] = struct{}{}
	c.cleanup = runtime.AddCleanup(c, func(s *stream) { go s.track.abandon(s) }, c.stream)
	return c
}

// Switch makes c the stack that Begin, Mark and Add use. Until the next Switch,
// CPU time goes only to its open spans; those of the other stacks gain only wall
// time. A nil or closed c, or one of another track, means the track's own stack.
func (t *Track) Switch(c *Coroutine) {
	if t.off() {
		return
	}
	in := t.inner
	in.mu.Lock()
	defer in.mu.Unlock()
	to := &in.main
	if c != nil && c.stream != nil && c.stream.track == in && !c.stream.closed {
		to = c.stream
	}
	if to != in.running {
		in.clock.Leave()
		in.switchTo(to)
	}
}

// switchTo changes stacks at the clock's last reading. It writes no event: each
// stack's next one says how long it was off the processor.
func (t *track) switchTo(to *stream) {
	wall, off := t.clock.Wall, t.clock.Off
	from := t.running
	from.bias, from.suspendedAt = from.offAt(wall, off), wall
	to.bias = to.offAt(wall, off) - off
	t.run(to)
	t.switches++
	if from.spent() {
		go t.reap(from)
	}
}

// Close ends c's open spans by force. If c is running, the track's own stack
// takes over. Closing the track closes its coroutines.
func (c *Coroutine) Close() {
	if c == nil || c.stream == nil {
		return
	}
	c.cleanup.Stop()
	t := c.stream.track
	t.mu.Lock()
	if !c.stream.closed {
		c.stream.close()
	}
	if t.main.spent() {
		go t.reap(&t.main)
	}
	t.unlockAndReport()
}
