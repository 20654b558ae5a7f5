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
	lane := r.poolLanes.only.Load()
	if lane == nil {
		lane = r.poolLanes.pick(r)
	}
	span, _ := lane.start(&noParent, name, attrs)
	return span
}

// Pool returns the process-wide view of [Default]: Snapshot gives the totals,
// and Take clears them.
func Pool() *View {
	pool.Do(func() { pool.view = Default().View() })
	return pool.view
}

var pool struct {
	sync.Once
	view *View
}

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
		w.span, w.since = w.rec.poolLanes.pick(w.rec).start(&noParent, w.name, nil)
	}
	if w.span.stream == nil {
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
	if span.stream != nil {
		end, ended = span.stream.shutQuickly(span.id, span.index())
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
