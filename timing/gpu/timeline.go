// Package gpu times spans and marks on a device's own clock, so that they
// measure the work and not the time to queue it.
//
// A [Timeline] records each span and mark twice: on the caller's track at once,
// and on a track of its own when the device gets there. The second has the
// timeline's name and a colon before its label, as in "gpu:matmul". Both are
// ordinary events of the recorder, and show wherever those do.
//
// Package cuda has a [Device] for NVIDIA's driver.
package gpu

import (
	"errors"
	"fmt"
	"slices"
	"sync"
	"time"

	"github.com/timingview/timingview/internal/caps"
	"github.com/timingview/timingview/labels"
	"github.com/timingview/timingview/timing"
	"github.com/timingview/timingview/timing/internal/record"
)

// MaxPending is how many events a device may lag behind. Past it, new spans and
// marks are left out of the device's track, and counted in a note.
const MaxPending = 1 << 15

// A Timeline records the spans and marks of one stream. Like a track, it is one
// goroutine's stack of labels. A nil Timeline is off.
type Timeline struct {
	rec  *timing.Recorder
	host *timing.Track
	name string

	// mu is never held while waiting for the device, nor for more than one
	// event's work, so that it cannot stall the recording goroutine.
	mu     sync.Mutex
	dev    Device // nil once closed
	err    error  // what stopped the timeline
	armed  bool
	counts [numNotes]int64 // not yet noted

	// The caller's side.
	lastID  uint64
	open    []uint64 // the ids of the open spans that have an event
	skipped uint64   // the id of the outermost open span that has none, or 0
	why     note     // why it has none

	// The device's side.
	pending  []step
	resolved uint64    // how many steps have left pending
	moved    time.Time // when pending last got a new head
	last     Event     // the latest that was resolved
	lastAt   time.Duration
	drift    time.Duration // what is still to be added to bring the clocks into line
	out      replay
}

// New starts a timeline whose host side is recorded on host, which may be nil.
// It waits for the work already queued on dev, to line up the two clocks. The
// timeline owns dev, and closes it.
//
// If dev is nil, the timeline uses the host's wall clock, and reports say so.
// If rec is nil, New closes dev and returns nil.
func New(rec *timing.Recorder, host *timing.Track, name string, dev Device) *Timeline {
	if rec == nil {
		if dev != nil {
			_ = dev.Close() // it was never used, and no report could carry the error
		}
		return nil
	}
	t := &Timeline{rec: rec, host: host, name: name, dev: dev}
	trackName := name
	if dev == nil {
		t.dev = hostClock{rec}
		trackName += " (host wall time)"
	}
	t.mu.Lock()
	defer t.mu.Unlock()
	t.out.prefix = name + ":"
	t.out.now.Store(int64(rec.Now()))
	t.out.track = (*timing.Track)((*record.Recorder)(rec).DeviceTrack(trackName, trackClock{t}))

	// The first event drains the stream, so the second is reached as it is queued.
	for range 2 {
		t.queue(step{kind: anchor})
		t.finish()
	}
	return t
}

// A Span is an open span of a timeline. The zero Span is off.
type Span struct {
	t     *Timeline
	host  timing.Span
	id    uint64
	depth int
}

// Begin opens a span around the work that is queued from now until its End.
func (t *Timeline) Begin(name string, attrs ...labels.Attr) Span {
	if t == nil {
		return Span{}
	}
	s := Span{t: t, host: t.host.Begin(name, attrs...)}
	t.mu.Lock()
	defer t.mu.Unlock()
	t.lastID++
	s.id, s.depth = t.lastID, len(t.open)
	switch {
	case t.skipped != 0:
		// Without its parent, the span would be summed under the wrong path.
		t.count(t.why)
	case t.admit(step{kind: begin, name: name, attrs: slices.Clone(attrs)}):
		t.open = append(t.open, s.id)
	default:
		t.skipped = s.id
	}
	return s
}

// End closes the span, and by force any of the timeline's spans inside it. A
// second End does nothing.
func (s Span) End() { s.EndN(1) }

// EndN is like End for a span that covered n iterations.
func (s Span) EndN(n int) {
	if s.t != nil {
		s.t.end(s, n)
		s.host.EndN(n)
	}
}

func (t *Timeline) end(s Span, n int) {
	t.mu.Lock()
	defer t.mu.Unlock()
	if s.depth < len(t.open) && t.open[s.depth] == s.id {
		t.open, t.skipped = t.open[:s.depth], 0
		t.queue(step{kind: end, depth: s.depth, iterations: n})
	} else if s.id == t.skipped {
		t.skipped = 0
	}
}

// Mark records a checkpoint behind the work that is queued so far.
func (t *Timeline) Mark(name string) {
	if t == nil {
		return
	}
	t.host.Mark(name)
	t.mu.Lock()
	defer t.mu.Unlock()
	t.admit(step{kind: mark, name: name})
}

// admit queues a begin or a mark if it can, and otherwise counts it. An end
// needs no admission, which keeps the device's track balanced.
func (t *Timeline) admit(s step) bool {
	for len(t.pending) >= MaxPending && t.resolve() {
		continue // the device is not behind, only the timer
	}
	switch {
	case t.dev == nil:
		return false
	case t.err != nil:
		t.why = noteFailed
	case len(t.pending) >= MaxPending:
		t.why = noteBehind
	case s.kind == begin && len(t.open) >= caps.MaxDepth:
		t.why = noteDeep
	default:
		err := t.record(s)
		if err == nil {
			return true
		}
		t.why = noteCaptured
		if !errors.Is(err, ErrCapturing) {
			t.why = noteFailed
			t.fail(err)
		}
	}
	t.count(t.why)
	return false
}

// queue queues a step that the timeline cannot do without.
func (t *Timeline) queue(s step) {
	if t.dev == nil || t.err != nil {
		return
	}
	if err := t.record(s); err != nil {
		t.fail(err)
	}
}

// Close waits for the device, ends open spans by force, and closes the device.
// It returns the first error that the device gave. Later calls only return it.
func (t *Timeline) Close() error {
	if t == nil {
		return nil
	}
	t.mu.Lock()
	defer t.mu.Unlock()
	if len(t.open) > 0 {
		t.queue(step{kind: tick})
	}
	t.finish()
	if t.dev != nil {
		t.flushNotes()
		t.out.track.Close()
		if err := t.dev.Close(); t.err == nil {
			t.err = err
		}
		t.dev, t.open, t.pending = nil, nil, nil
	}
	if t.err != nil {
		return fmt.Errorf("timeline %q: %w", t.name, t.err)
	}
	return nil
}
