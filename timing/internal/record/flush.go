package record

import (
	"time"

	"github.com/timingview/timingview/timing/internal/hook"
	"github.com/timingview/timingview/timing/internal/wire"
)

// Readers see only sealed chunks. This file seals the open ones.

// flush seals every chunk, and reads the clocks of the tracks with open spans.
func (r *Recorder) flush() wire.Readings {
	readings := wire.Readings{}
	for _, p := range r.liveParts() {
		p.flush(readings)
	}
	return readings
}

// flush implements part.
func (t *track) flush(readings wire.Readings) {
	t.mu.Lock()
	defer t.mu.Unlock()
	var now wire.Reading
	read := false
	one := func(s *stack) {
		s.seal(true)
		if readings == nil || len(s.frames) == 0 {
			return
		}
		if !read {
			now.Wall, now.OffCPU, now.HasCPU = t.clock.Peek()
			read = true
		}
		readings[s.track.ID] = wire.Reading{Wall: now.Wall, OffCPU: t.offCPUOf(s, now.Wall, now.OffCPU), HasCPU: now.HasCPU}
	}
	one(&t.main)
	for s := range t.coroutines {
		one(s)
	}
}

// flush implements part.
func (ln *lane) flush(readings wire.Readings) {
	ln.mu.Lock()
	defer ln.mu.Unlock()
	ln.seal(true)
	if readings == nil {
		return
	}
	if wall, ok := ln.readIfOpen(); ok {
		readings[ln.track.ID] = wire.Reading{Wall: wall}
	}
}

// readIfOpen reads the lane's clock, if it has an open span.
func (ln *lane) readIfOpen() (wall int64, ok bool) {
	if len(ln.slots) == len(ln.free) {
		return 0, false
	}
	wall, _, _ = ln.clock.Peek()
	return wall, true
}

// streamDelay is how long events may wait before they are sent to a writer.
const streamDelay = 100 * time.Millisecond

// chunkStarted arms a timer only while events are waiting for a stream. One that
// ticked for ever would keep the runtime from reporting a deadlock. One that was
// armed in a bubble might never fire.
func (r *Recorder) chunkStarted() {
	if r.store.Streams() && !r.inBubble() && r.flushDue.CompareAndSwap(false, true) {
		time.AfterFunc(streamDelay, func() {
			hook.Reenter()
			r.flushDue.Store(false)
			for _, p := range r.liveParts() {
				p.flush(nil)
			}
		})
	}
}
