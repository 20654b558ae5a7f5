package record

import (
	"runtime"
	"time"

	"github.com/timingview/timingview/labels"
	"github.com/timingview/timingview/timing/internal/arch"
	"github.com/timingview/timingview/timing/internal/clock"
	"github.com/timingview/timingview/timing/internal/hook"
	"github.com/timingview/timingview/timing/internal/wire"
)

// Track opens a track under parent, which may be no span. With cpu it measures the
// caller's CPU time, where that is safe. It returns nil if r is closed.
func (r *Recorder) Track(name string, parent Span, cpu bool) *Handle {
	src := r.source()
	t := r.takeTrack(src)
	if t == nil {
		return nil
	}
	h := t.newHandle()
	var why labels.Note
	if cpu && !t.clock.HasCPU {
		why = t.measureCPU(h, src, name)
	}
	at := parent.share()
	if hook.On && parent.Handle == nil {
		at = r.callersOrigin()
	}
	t.open(h, namedTrack, name, at)
	hasCPU := t.clock.HasCPU
	t.mu.Unlock()

	if hasCPU {
		r.noteCPUClock()
	}
	if cpu {
		r.addHome(h)
	}
	if why.Count > 0 {
		h.Note(why)
	} else if why.Text != "" {
		r.noteOnce(why)
	}
	return h
}

// A Device has a clock of its own, such as a GPU's.
type Device interface {
	// Now returns the device's time of the event that is being recorded, on the
	// scale of [Recorder.Now].
	Now() time.Duration
	// Sync records the events that are still pending. The recorder calls it
	// before a snapshot and before it closes.
	Sync()
}

// DeviceTrack opens a wall-only track whose events are timed by d. It returns nil
// if r is off or closed.
func (r *Recorder) DeviceTrack(name string, d Device) *Handle {
	if r.Off() {
		return nil
	}
	t := r.takeTrack(clock.Custom(func() (wall, cpu time.Duration) { return d.Now(), 0 }, r.clockFailed))
	if t == nil {
		return nil
	}
	defer t.mu.Unlock()
	h := t.newHandle()
	t.open(h, deviceTrack, name, place{})
	r.addDevice(t, d)
	return h
}

// takeTrack returns a track that is locked and not open, or nil if r is closed.
func (r *Recorder) takeTrack(src *clock.Source) *track {
	for src == r.clock {
		t, _ := r.closedTracks.Get().(*track)
		if t == nil {
			break
		}
		t.mu.Lock()
		if !t.retired {
			t.openClock(src)
			return t
		}
		t.mu.Unlock()
	}
	t := &track{rec: r, reusable: src == r.clock}
	t.main.init(r, t, &t.mu, &t.clock, &t.main, wire.MaxChunk)
	t.main.closed, t.running = true, &t.main
	t.openClock(src)
	t.mu.Lock()
	if !r.register(t) {
		return nil
	}
	return t
}

func (t *track) openClock(src *clock.Source) {
	t.clock.Open(src)
	if src.HasGoroutineCPU() {
		t.clock.UseGoroutineCPU()
	}
}

func (t *track) newHandle() *Handle {
	h := &Handle{track: t, stack: &t.main}
	h.running = h
	return h
}

func (t *track) open(h *Handle, kind trackKind, name string, at place) {
	header := wire.TrackHeader{Track: labels.Track{Name: wire.Short(name)}, HasCPU: t.clock.HasCPU}
	header.HasAllocations = t.clock.UsesHooks()
	if t.pin != nil {
		header.Thread, header.CoarseCPU = t.pin.ThreadID(), clock.Coarse()
	}
	t.kind, t.caller, t.beginner = kind, 0, t.rec.callerID()
	t.main.ofDevice = kind == deviceTrack
	t.main.start(h, &header, at)
}

// measureCPU gives the clock the caller's CPU time, or returns a note on why not.
func (t *track) measureCPU(h *Handle, src *clock.Source, name string) (why labels.Note) {
	r := t.rec
	switch {
	case src == r.clock && !src.IsReal():
		t.clock.UseCustomCPU()
	case src != r.clock || !clock.HasCPU:
	case !r.mayPin():
		return noteIterPull
	default:
		t.pin = t.clock.Pin()
		h.pin = t.pin
		if t.pin == nil {
			return noteTooManyPins(name)
		}
	}
	return labels.Note{}
}

func (r *Recorder) mayPin() bool { return r.pinning.Load() || !arch.MayUseIterPull() }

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
		t.meet(t.rec.callerID())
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

// sweep implements part. It closes what the program has forgotten, and retires a
// track that nobody has a claim to and nobody has used since the last sweep.
func (t *track) sweep() {
	t.lockSettled()
	defer t.mu.Unlock()
	unused := t.sweptAt == t.main.nextID
	t.sweptAt = t.main.nextID
	switch {
	case t.retired:
	case t.main.closed:
		if unused {
			t.retire()
		}
	case t.kind == lentTrack && len(t.main.frames) == 0:
		if unused {
			t.close(t.main.handle.get(), forced)
			t.retire()
		}
	case t.main.handle.forgotten():
		t.close(nil, forgotten)
		t.retire()
	default:
		t.sweepCoroutines()
	}
}
