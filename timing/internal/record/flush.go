package record

import (
	"time"

	"github.com/timingview/timingview/timing/internal/hook"
	"github.com/timingview/timingview/timing/internal/store"
	"github.com/timingview/timingview/timing/internal/wire"
)

// This file brings the open chunks to a reader: it shows them to a view, or seals them.

// flush is a [store.Flush]. Given nil for readings, it reads no clock.
func (r *Recorder) flush(readings wire.Readings, v *store.View) {
	for _, p := range r.liveParts() {
		p.flush(readings, v)
	}
}

func (w *writer) showOrSeal(v *store.View) {
	if !v.Show(&w.chunk, w.index.First) {
		w.seal(true)
	}
}

// flush implements part.
func (t *track) flush(readings wire.Readings, v *store.View) {
	t.mu.Lock()
	defer t.mu.Unlock()
	var now wire.Reading
	read := false
	one := func(s *stack) {
		s.showOrSeal(v)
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
func (ln *lane) flush(readings wire.Readings, v *store.View) {
	ln.mu.Lock()
	defer ln.mu.Unlock()
	ln.showOrSeal(v)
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
			r.flush(nil, nil)
		})
	}
}
