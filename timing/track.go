package timing

import (
	"time"

	"github.com/timingview/timingview/labels"
	"github.com/timingview/timingview/timing/internal/record"
)

// A Track is one goroutine's stack of open spans. A nil Track records nothing.
type Track record.Handle

// Track returns a track that measures CPU time and wall time for the calling
// goroutine, for its own spans and for those of [Begin]. CPU time is kept by thread,
// so it locks the goroutine to its thread until Close. Waking a locked goroutine is
// about a hundred times slower, so one that mostly waits should have no Track.
//
// The track is wall-only, and a note says why:
//
//   - in a program that can call [iter.Pull], which the lock could end; see [WithPinning];
//   - if 1,024 goroutines are locked already;
//   - once another goroutine begins a span on it.
//
// It is also wall-only on systems other than Linux, macOS and FreeBSD.
//
// Under "timingview run" it locks nothing, and none of this applies.
func (r *Recorder) Track(name string) *Track { return r.track(name, Span{}, true) }

// WallTrack returns a track that measures only wall time, and locks nothing. It
// may move between goroutines.
func (r *Recorder) WallTrack(name string) *Track { return r.track(name, Span{}, false) }

func (r *Recorder) track(name string, parent Span, cpu bool) *Track {
	if r.off() {
		return nil
	}
	return (*Track)(r.inner().Track(name, parent.inner, cpu))
}

// Begin opens a span inside the track's innermost one. The usual form is
//
//	defer t.Begin("gc").End()
func (t *Track) Begin(name string, attrs ...labels.Attr) (s Span) {
	if t != nil {
		s.inner = (*record.Handle)(t).Begin(name, attrs, true)
	}
	return s
}

// Mark records a checkpoint. See [tree.Marks] for what can be asked of it.
func (t *Track) Mark(name string) {
	if t != nil {
		(*record.Handle)(t).Mark(name)
	}
}

// Add records a duration that was measured elsewhere, as a span that ends now
// under the innermost one. It has no CPU time, and is not subtracted from its
// parent. A negative duration counts as zero.
func (t *Track) Add(name string, d time.Duration, attrs ...labels.Attr) {
	if t != nil {
		(*record.Handle)(t).Add(name, d, attrs)
	}
}

// Count gives the spans that begin on t from now on these counters: any of
// [labels.Cycles], [labels.Instructions], [labels.PageFaults],
// [labels.VoluntarySwitches] and [labels.InvoluntarySwitches]. It replaces the
// counters of an earlier call. Each event may then cost a system call.
//
// It must be called by the goroutine that t pins. A counter that the system
// lacks is an error, and then none is added. A span that ends on another
// goroutine, or that lasts across a Switch, has no counters.
func (t *Track) Count(metrics ...labels.Metric) error {
	if t == nil {
		return nil
	}
	return (*record.Handle)(t).Count(metrics)
}

// Close ends the track, and its open spans by force. Called by the goroutine
// that opened the track, it also unlocks that goroutine from its thread; called
// by another it cannot, and the owner may call Close again to do so.
func (t *Track) Close() {
	if t != nil {
		(*record.Handle)(t).Close()
	}
}

// A Coroutine is a further stack of spans on a track, for a VM that interleaves
// coroutines on one goroutine. A nil Coroutine stands for the track's own stack.
type Coroutine record.Handle

// Coroutine returns a new stack, which is not running. Its spans nest under the
// span that is innermost now, marked as concurrent.
func (t *Track) Coroutine(name string) *Coroutine {
	if t == nil {
		return nil
	}
	return (*Coroutine)((*record.Handle)(t).Coroutine(name))
}

// Switch makes c the stack that Begin, Mark and Add use. Until the next Switch,
// CPU time goes only to its open spans; those of the other stacks gain only wall
// time. A nil or closed c, or one of another track, means the track's own stack.
func (t *Track) Switch(c *Coroutine) {
	if t != nil {
		(*record.Handle)(t).Switch((*record.Handle)(c))
	}
}

// Close ends c's open spans by force. If c is running, the track's own stack
// takes over. Closing the track closes its coroutines.
func (c *Coroutine) Close() {
	if c != nil {
		(*record.Handle)(c).Close()
	}
}
