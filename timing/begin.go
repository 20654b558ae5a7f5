package timing

import (
	"sync"
	"sync/atomic"

	"github.com/timingview/timingview/labels"
	"github.com/timingview/timingview/timing/internal/record"
)

// Begin opens a span on the default recorder: that of [SetDefault], or else of
// TIMING_TRACE. With neither it does nothing. The usual form is
//
//	defer timing.Begin("commit").End()
//
// The span nests under the calling goroutine's innermost open one on that recorder,
// whether it came from Begin, a [Track] or [Start]. It has CPU time if the goroutine
// has a track that has. A goroutine needs no set-up and no Close.
func Begin(name string, attrs ...labels.Attr) Span {
	if defaults.none.Load() {
		return Span{}
	}
	return begin(name, attrs)
}

func begin(name string, attrs []labels.Attr) Span {
	r := defaults.rec.Load()
	if r == nil {
		r = defaults.current()
	}
	if r == nil {
		return Span{}
	}
	return Span{r.Begin(name, attrs)}
}

// SetDefault makes r the recorder of [Begin] and [Time]. With nil, that is
// TIMING_TRACE's again, if there is one. Call it before r has spans that others
// should nest under.
func SetDefault(r *Recorder) {
	if r.off() {
		r = nil
	}
	defaults.update(func() { defaults.chosen = r.inner() })
}

var defaults defaultRecorder

// A defaultRecorder has neither rec nor none set until the first span looks.
type defaultRecorder struct {
	rec    atomic.Pointer[record.Recorder]
	none   atomic.Bool
	noPool atomic.Bool // there is none, and nothing can read the pool in memory

	mu     sync.Mutex
	chosen *record.Recorder
}

// update makes a change, and returns the default recorder after it.
func (d *defaultRecorder) update(change func()) *record.Recorder {
	d.mu.Lock()
	defer d.mu.Unlock()
	change()
	r := d.chosen
	if r == nil {
		r = openFromEnv(nil)
	}
	if r != nil {
		r.Nest()
		d.noPool.Store(false)
	}
	d.rec.Store(r)
	d.none.Store(r == nil)
	return r
}

// current returns the default recorder, or nil.
func (d *defaultRecorder) current() *record.Recorder {
	if r := d.rec.Load(); r != nil || d.none.Load() {
		return r
	}
	return d.update(func() {})
}
