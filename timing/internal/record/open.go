package record

import (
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
