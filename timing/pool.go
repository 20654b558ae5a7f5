package timing

import (
	"sync"
	"time"

	"github.com/timingview/timingview/labels"
)

// Time begins a flat, wall-only span on [Default]. It works on any goroutine,
// needs no set-up and allocates nothing:
//
//	defer timing.Time("regalloc").End()
func Time(name string, attrs ...labels.Attr) Span {
	r := process.fallback.Load()
	if r == nil {
		r = Default()
	}
	return r.poolLanes.pick(r).start(link{}, name, attrs)
}

// Pool returns the process-wide view of [Default]: Snapshot gives the totals,
// and Take clears them.
func Pool() *View { return pool() }

var pool = sync.OnceValue(func() *View { return Default().View() })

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
	w.mu.Lock()
	defer w.mu.Unlock()
	if !w.running {
		if w.rec != nil {
			w.span = w.rec.poolLanes.pick(w.rec).start(link{}, w.name, nil)
		}
		w.running, w.since = true, w.now()
	}
}

// Stop stops w, if it is running.
func (w *Stopwatch) Stop() {
	w.mu.Lock()
	span := w.span
	if w.running {
		w.running, w.elapsed, w.span = false, w.elapsed+w.now()-w.since, Span{}
	}
	w.mu.Unlock()
	span.End()
}

// Elapsed returns how long w has run, the present stretch included.
func (w *Stopwatch) Elapsed() time.Duration {
	w.mu.Lock()
	defer w.mu.Unlock()
	if w.running {
		return w.elapsed + w.now() - w.since
	}
	return w.elapsed
}

var processStart = time.Now()

func (w *Stopwatch) now() time.Duration {
	if w.rec == nil {
		return time.Since(processStart)
	}
	return w.rec.Now()
}
