package timing

import (
	"runtime"
	"time"

	"github.com/timingview/timingview/internal/notes"
	"github.com/timingview/timingview/labels"
	"github.com/timingview/timingview/timing/internal/arch"
	"github.com/timingview/timingview/timing/internal/clock"
	"github.com/timingview/timingview/timing/internal/counters"
	"github.com/timingview/timingview/timing/internal/wire"
)

// A Track is one goroutine's stack of open spans. A nil Track records nothing.
type Track struct {
	// The recorder holds only the inner part, so that it can tell when a track
	// has been dropped without Close.
	inner   *track
	cleanup runtime.Cleanup
}

type track struct {
	mu      arch.Lock
	faults  *bool // the arch.FaultFlag of the goroutine that mu favours
	running *stream
	rec     *Recorder
	// plain is the stream whose events may be written the short way: the running
	// one, unless each event needs its goroutine or its counters.
	plain *stream
	clock clock.Clock
	main  stream

	pin        *clock.Pin // until the owner has released it
	device     bool
	coroutines map[*stream]struct{}
	switches   uint64
	counters   *counters.Set
	counted    labels.Metrics
	caught     []caught
}

// Track returns a track that measures CPU time and wall time for the calling
// goroutine. It locks the goroutine to its thread until Close, since CPU time is
// kept by thread. That has two costs:
//
//   - Waking a locked goroutine is about a hundred times slower. For goroutines
//     that mostly talk over channels, use WallTrack or [Start].
//   - The runtime ends the program if an [iter.Pull] iterator is made on one
//     side of a track's opening or Close and used on the other.
//
// The track is wall-only if 1,024 goroutines are locked already, which a note
// says, and on systems other than Linux, macOS and FreeBSD.
func (r *Recorder) Track(name string) *Track { return r.open(name, place{}, true, nil) }

// WallTrack returns a track that measures only wall time, and locks nothing. It
// may move between goroutines.
func (r *Recorder) WallTrack(name string) *Track { return r.open(name, place{}, false, nil) }

// A Device has a clock of its own, such as a GPU's. See package gpu.
type Device interface {
	// Now returns the device's time of the event that is being recorded, on the
	// scale of [Recorder.Now].
	Now() time.Duration
	// Sync records the events that are still pending. The recorder calls it
	// before a snapshot and before it closes.
	Sync()
}

// DeviceTrack returns a wall-only track whose events are timed by d.
func (r *Recorder) DeviceTrack(name string, d Device) *Track { return r.open(name, place{}, false, d) }

func (r *Recorder) open(name string, at place, cpu bool, d Device) *Track {
	if r.off() {
		return nil
	}
	t := r.newTrack(name, at, cpu, d)
	if !r.register(t, d) {
		t.unpin()
		return nil
	}
	handle := &Track{inner: t}
	handle.cleanup = runtime.AddCleanup(handle, func(t *track) { go t.abandon(&t.main) }, t)
	if t.clock.CPU {
		r.noteClock(threadClock)
	} else if cpu && clock.HasCPU {
		handle.Note(notePinLimit.Note(name, 1))
	}
	return handle
}

func (r *Recorder) newTrack(name string, at place, cpu bool, d Device) *track {
	t := &track{rec: r, device: d != nil}
	src := r.clock
	if d != nil {
		src = &clock.Source{Custom: func() (wall, cpu time.Duration) { return d.Now(), 0 }}
	} else if cpu && clock.HasCPU && src.Custom == nil {
		t.pin = clock.NewPin()
	}
	t.clock.Init(src, t.pin, cpu)
	t.initStream(&t.main, name, at)
	t.run(&t.main)
	return t
}

func (t *Track) off() bool { return t == nil || t.inner == nil }

func (t *track) run(s *stream) {
	if t.running, t.plain = s, s; t.rec.cfg.scheduler || t.counted != 0 || s.dropped {
		t.plain = nil
	}
}

// caller returns the goroutine's id, if the trace needs it. The scheduler knows
// nothing of a device's time, nor of which coroutine is running.
func (s *stream) caller() uint64 {
	if t := s.track; !t.rec.cfg.scheduler || t.device || s != &t.main {
		return 0
	}
	return arch.Current().ID
}

// Begin opens a span inside the track's innermost one. The usual form is
//
//	defer t.Begin("gc").End()
func (t *Track) Begin(name string, attrs ...labels.Attr) Span {
	if t == nil {
		return Span{}
	}
	return t.begin(name, attrs)
}

func (t *Track) begin(name string, attrs []labels.Attr) (span Span) {
	in := t.inner
	if in == nil {
		return Span{}
	}
	if in.mu.Favours() && len(attrs) == 0 {
		if tick, g := arch.TSC(); in.mu.Enter(g) {
			s := in.running
			var l *label
			if s.guess == nil {
				l = in.rec.names.cached(s.path, name)
			} else if s.guess.names(s.path, name) {
				l, s.guess = s.guess, s.guess.next.Load()
			}
			if l != nil && s.chunk.Free() >= beginRoom && len(s.frames) < cap(s.frames) {
				if body, n := short(uint64(l.path) + wire.FirstPath); s.quick(tick, g, in.faults, 0, body, n) {
					span = s.pushed(l)
					in.mu.Exit()
					runtime.KeepAlive(t)
					return span
				}
			}
			in.mu.Exit()
		}
	}
	return t.beginLocked(name, attrs)
}

func (t *Track) beginLocked(name string, attrs []labels.Attr) (span Span) {
	in := t.inner
	in.mu.Lock()
	s := in.running
	if len(attrs) == 0 && s.chunk.Free() >= beginRoom || s.reserveWith(beginRoom, attrs) {
		span = s.push(name, true)
	}
	in.mu.Unlock()
	runtime.KeepAlive(t)
	return span
}

// Mark records a checkpoint. See [tree.Marks] for what can be asked of it.
func (t *Track) Mark(name string) {
	if !t.off() {
		t.mark(name)
	}
}

func (t *Track) mark(name string) {
	in := t.inner
	word, n := short(uint64(in.rec.names.find(labels.Root, name).path))
	body := wire.OpMark | word<<8
	if in.mu.Favours() {
		if tick, g := arch.TSC(); in.mu.Enter(g) {
			done := in.running.quick(tick, g, in.faults, 0, body, n+1)
			if in.mu.Exit(); done {
				return
			}
		}
	}
	t.record(eventRoom, func(s *stream) { s.emit(body, n+1, nil) })
}

// Add records a duration that was measured elsewhere, as a span that ends now
// under the innermost one. It has no CPU time, and is not subtracted from its
// parent. A negative duration counts as zero.
func (t *Track) Add(name string, d time.Duration, attrs ...labels.Attr) {
	t.record(eventRoom+attrRoom(attrs), func(s *stream) {
		l := s.track.rec.names.find(s.path, name)
		if l.path == s.path {
			s.count(l)
			return
		}
		s.putAttrs(attrs)
		s.emitOp(wire.OpAdd, uint64(l.path), uint64(max(d, 0)))
		s.nextID++
	})
}

// Note adds a note to every report of this recording.
func (t *Track) Note(n labels.Note) {
	if t != nil {
		fields := wire.AppendNote(nil, n)
		t.record(eventRoom+len(fields), func(s *stream) { s.emit(wire.OpNote, 1, fields) })
	}
}

// record calls write with the running stream locked, its clock read, and room.
func (t *Track) record(room int, write func(*stream)) {
	if !t.off() {
		t.inner.record(room, write)
		runtime.KeepAlive(t)
	}
}

func (t *track) record(room int, write func(*stream)) {
	t.mu.Lock()
	defer t.mu.Unlock()
	if s := t.running; s.reserve(room) {
		t.clock.Leave()
		write(s)
	}
}

// flush seals the track's chunks. If readings is not nil, it adds those of the
// streams that have open spans.
func (t *track) flush(readings wire.Readings) {
	t.mu.Lock()
	defer t.mu.Unlock()
	var now wire.Reading
	read := false
	one := func(s *stream) {
		s.seal(false)
		if readings == nil || len(s.frames) == len(s.free) {
			return
		}
		if !read {
			now.Wall, now.Off, now.CPU = t.clock.Peek()
			read = true
		}
		readings[s.header.ID] = wire.Reading{Wall: now.Wall, Off: s.offAt(now.Wall, now.Off), CPU: now.CPU}
	}
	one(&t.main)
	for s := range t.coroutines {
		one(s)
	}
}

var notePinLimit = notes.Define("pin-limit",
	"track has no CPU time: 1,024 goroutines were pinned", "tracks have no CPU time: 1,024 goroutines were pinned")
