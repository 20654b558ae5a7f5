package timing

import (
	"errors"
	"io"
	"maps"
	"slices"
	"sync"
	"sync/atomic"
	"time"

	"github.com/timingview/timingview/labels"
	"github.com/timingview/timingview/timing/internal/clock"
	"github.com/timingview/timingview/timing/internal/store"
	"github.com/timingview/timingview/timing/internal/wire"
)

// A Recorder collects the spans of its tracks. It is safe for concurrent use. A
// nil Recorder records nothing.
type Recorder struct {
	names names
	store *store.Store
	clock *clock.Source
	cfg   config
	path  string
	whole *store.View

	contextLanes, poolLanes lanes
	trackIDs                atomic.Uint64
	flushDue                atomic.Bool

	mu      sync.Mutex
	info    labels.Info
	clocks  cpuClocks
	tracks  map[*track]struct{}
	devices map[*track]Device
	closed  bool

	sampleGC  func(last bool)
	stopTrace func()
	closeOnce sync.Once
	closeErr  error
}

// New returns a recorder in memory. It keeps totals for the whole run, and
// about the newest million spans one by one. An option that needs a file makes
// Close return an error, and puts a note in every snapshot.
func New(opts ...Option) *Recorder {
	r := newRecorder(opts)
	r.start(store.New(r.info.Paths))
	r.refuseFileOptions()
	return r
}

// Stream returns a recorder in memory that also writes a trace.bin to w, a
// fraction of a second behind. Recording never waits for w: if 64 MiB are
// waiting, events are dropped from the stream and counted in it. Close finishes
// the stream, gives up on a write that takes 5 s, and does not close w.
func Stream(w io.Writer, opts ...Option) *Recorder {
	r := newRecorder(opts)
	r.start(store.Stream(w, r.info, nil))
	r.refuseFileOptions()
	return r
}

// Create returns a recorder that writes a trace.bin at path. On Linux, macOS and
// FreeBSD every event is in the file once its call returns, however the process
// ends. Elsewhere, and to a pipe, it works like [Stream].
//
// It replaces only an empty file or a trace that was closed. A trace that was
// never closed is first renamed to NAME.unclosed-TIME.bin. If another recorder
// is writing to path, this one writes to NAME.PID.bin; see [Recorder.Path].
//
// If the disk fills or the file is truncated, recording goes on in memory and
// Close returns the error.
func Create(path string, opts ...Option) (*Recorder, error) {
	r := newRecorder(opts)
	s, err := r.cfg.create(r, path)
	if err != nil {
		return nil, err
	}
	r.start(s)
	return r, nil
}

func createFile(r *Recorder, path string) (s *store.Store, err error) {
	s, r.path, err = store.Create(path, r.info, r.cfg.ring)
	return s, err
}

func newRecorder(opts []Option) *Recorder {
	r := &Recorder{cfg: configure(opts), tracks: map[*track]struct{}{}}
	r.clock = clock.NewSource(r.cfg.kernel)
	r.clock.OnWatch = func() { r.noteClock(watchedClock) }
	if c := r.cfg.clock; c != nil {
		r.clock.Custom = c.Now
	}
	r.info = describe(r.cfg, r.clock)
	r.contextLanes.name, r.poolLanes.name = "context", "pool"
	return r
}

func (r *Recorder) start(s *store.Store) {
	r.store, r.whole = s, s.NewView()
	r.names.init(r.info.Paths, s, r.cfg.watches)
	if r.cfg.gcStats != nil {
		r.sampleGC = r.cfg.gcStats(r)
	}
}

func (r *Recorder) refuseFileOptions() {
	if r.cfg.scheduler {
		r.cfg.scheduler = false
		r.store.Fail(errSchedulerNeedsFile)
	}
	if r.cfg.ring != nil {
		r.store.Fail(errors.New("timing.WithRing needs a file: use timing.Create"))
	}
}

func (r *Recorder) off() bool { return r == nil || r.store == nil }

// Path returns the file that r writes to, or "" if there is none.
func (r *Recorder) Path() string {
	if r.off() {
		return ""
	}
	return r.path
}

// Now returns the time since r was made, on the clock that times its spans.
func (r *Recorder) Now() time.Duration {
	if r.off() {
		return 0
	}
	return time.Duration(r.clock.Wall())
}

// Close ends the recording and closes every track, ending open spans by force.
// It returns the first error that the recorder met, at every call. Snapshots
// work afterwards.
func (r *Recorder) Close() error {
	if r.off() {
		return nil
	}
	r.closeOnce.Do(func() {
		r.settle(true)
		r.mu.Lock()
		r.closed = true
		r.mu.Unlock()
		for _, t := range r.liveTracks() {
			t.close()
		}
		if r.stopTrace != nil {
			r.stopTrace()
		}
		r.closeErr = r.store.Close()
	})
	return r.closeErr
}

// register adds a track, and reports false if r is closed.
func (r *Recorder) register(t *track, d Device) bool {
	r.mu.Lock()
	defer r.mu.Unlock()
	if r.closed {
		return false
	}
	r.tracks[t] = struct{}{}
	if d != nil {
		if r.devices == nil {
			r.devices = map[*track]Device{}
		}
		r.devices[t] = d
	}
	return true
}

func (r *Recorder) unregister(t *track) {
	r.mu.Lock()
	defer r.mu.Unlock()
	delete(r.tracks, t)
	delete(r.devices, t)
}

func (r *Recorder) liveTracks() []*track {
	r.mu.Lock()
	defer r.mu.Unlock()
	return slices.AppendSeq(make([]*track, 0, len(r.tracks)), maps.Keys(r.tracks))
}

// settle has everything that records late catch up, perhaps for the last time.
func (r *Recorder) settle(last bool) {
	r.mu.Lock()
	devices := slices.Collect(maps.Values(r.devices))
	r.mu.Unlock()
	for _, d := range devices {
		d.Sync()
	}
	if r.sampleGC != nil {
		r.sampleGC(last)
	}
}

// flush seals every chunk, and reads the clocks of the tracks with open spans.
func (r *Recorder) flush() wire.Readings {
	readings := wire.Readings{}
	for _, t := range r.liveTracks() {
		t.flush(readings)
	}
	return readings
}

// streamDelay is how long events may wait before they are sent to a writer.
const streamDelay = 100 * time.Millisecond

// flushSoon arms a timer only while events are waiting. One that ticked for
// ever would keep the runtime from reporting a deadlock.
func (r *Recorder) flushSoon() {
	if r.flushDue.CompareAndSwap(false, true) {
		time.AfterFunc(streamDelay, func() {
			r.flushDue.Store(false)
			for _, t := range r.liveTracks() {
				t.flush(nil)
			}
		})
	}
}
