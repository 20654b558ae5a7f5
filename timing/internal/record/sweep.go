package record

import (
	"maps"
	"runtime"
	"slices"
	"weak"

	"github.com/timingview/timingview/timing/internal/hook"
)

// A program that has few tracks and open spans cannot have leaked many. It is left
// alone, so that nothing in its trace depends on when the collector runs.
const sweepThreshold = 256

// sweepIfOver has the recorder swept after the collector's next cycle, if something
// in it has grown to n. It needs no timer, and lets a forgotten recorder be collected.
func (r *Recorder) sweepIfOver(n int) {
	if n > sweepThreshold && !r.sweepDue.Load() && r.sweepDue.CompareAndSwap(false, true) {
		afterNextCycle(r, (*Recorder).sweep)
	}
}

// afterNextCycle calls f on a goroutine of its own, if v is still in use then.
func afterNextCycle[T any](v *T, f func(*T)) {
	runtime.AddCleanup(new(*int), func(ref weak.Pointer[T]) {
		defer hook.SetInRecorder(hook.SetInRecorder(true))
		if v := ref.Value(); v != nil {
			go f(v)
		}
	}, weak.Make(v))
}

// sweep frees what the program no longer uses, and lets go of the handles of the
// rest, so that the next sweep can tell whether it has forgotten them.
func (r *Recorder) sweep() {
	r.sweeping.Lock()
	defer r.sweeping.Unlock()
	r.sweepDue.Store(false)
	r.sweepIfOver(r.goroutines.sweep())
	for _, p := range r.liveParts() {
		p.sweep()
	}
	r.sweepIfOver(len(r.liveParts()))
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

func (t *track) sweepCoroutines() {
	t.rec.sweepIfOver(len(t.coroutines))
	for _, s := range slices.Collect(maps.Keys(t.coroutines)) {
		if !s.closed && s.handle.forgotten() {
			t.closeCoroutine(s, forgotten, nil)
		}
	}
}
