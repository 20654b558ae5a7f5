package timing

import (
	"sync"
	"time"
)

// A Stopwatch times one name in stretches. Each stretch is a flat, wall-only
// span. It is safe for concurrent use.
type Stopwatch struct {
	rec  *Recorder
	name string

	mu      sync.Mutex
	running bool
	span    Span
	since   time.Duration
	elapsed time.Duration
}

// Stopwatch returns a stopped stopwatch that records on r. Use [Default] for the
// process-wide pool. With a nil r it records nothing, and still tells the time.
func (r *Recorder) Stopwatch(name string) *Stopwatch { return &Stopwatch{rec: r, name: name} }

// Start starts w, unless it is running.
func (w *Stopwatch) Start() {
	if w == nil {
		return
	}
	w.mu.Lock()
	defer w.mu.Unlock()
	if w.running {
		return
	}
	w.running, w.span = true, Span{}
	if !w.rec.off() {
		w.span.inner, w.since = w.rec.inner().Time(w.name, nil)
	}
	if w.span.inner.Handle == nil {
		w.since = w.now()
	}
}

// Stop stops w, if it is running.
func (w *Stopwatch) Stop() {
	if w == nil {
		return
	}
	w.mu.Lock()
	if !w.running {
		w.mu.Unlock()
		return
	}
	span := w.span
	end, ended := time.Duration(0), false
	if span.inner.Handle != nil {
		end, ended = span.inner.TryEnd()
	}
	if !ended {
		end = w.now()
	}
	w.running, w.elapsed = false, w.elapsed+max(end-w.since, 0)
	w.mu.Unlock()
	if !ended {
		span.End() // unlocked, since a budget's callback may use w
	}
}

// Elapsed returns how long w has run, the present stretch included.
func (w *Stopwatch) Elapsed() time.Duration {
	if w == nil {
		return 0
	}
	w.mu.Lock()
	defer w.mu.Unlock()
	if w.running {
		return w.elapsed + max(w.now()-w.since, 0)
	}
	return w.elapsed
}

var processStart = time.Now()

func (w *Stopwatch) now() time.Duration {
	if w.rec.off() {
		return time.Since(processStart)
	}
	return w.rec.Now()
}
