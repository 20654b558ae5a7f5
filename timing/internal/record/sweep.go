package record

import (
	"runtime"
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
