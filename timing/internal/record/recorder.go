package record

import (
	"fmt"
	"io"
	"maps"
	"slices"
	"sync"
	"sync/atomic"
	"time"

	"github.com/timingview/timingview/labels"
	"github.com/timingview/timingview/timing/internal/arch"
	"github.com/timingview/timingview/timing/internal/clock"
	"github.com/timingview/timingview/timing/internal/store"
	"github.com/timingview/timingview/timing/internal/wire"
)

// A Recorder collects spans. The zero value is of no use, and Off says so.
type Recorder struct {
	// Every span reads these, and few write them.
	names      names
	goroutines goroutines
	store      *store.Store
	clock      *clock.Source
	scheduler  bool // events say which goroutine they are of
	watching   bool // some name has a watch
	bubbles    bool // the program may use testing/synctest, and the clock is real
	needsIDs   bool // of goroutines, at every event of the general path
	nests      atomic.Bool
	pinning    atomic.Bool
	closed     atomic.Bool
	lateAttrs  atomic.Bool
	cpuNoted   atomic.Bool

	contextLanes, poolLanes  lanes
	closedTracks, idleTracks sync.Pool
	trackIDs                 atomic.Uint64
	flushDue, sweepDue       atomic.Bool
	sweeping                 sync.Mutex
	linked                   linkedWriters

	path  string
	whole *store.View
	// system is the lane for gauges and notes that belong to no track.
	system func() *lane

	mu        sync.Mutex
	config    Config
	info      labels.Info
	parts     map[part]struct{}
	listed    []part // the parts, or nil if they have changed since liveParts
	devices   map[part]Device
	gcStats   *gcStats
	stopTrace func()

	said      sync.Map // the texts of the notes that are said once
	adopting  sync.Mutex
	closeOnce sync.Once
}

// A part is a track or a lane.
type part interface {
	// flush is [Recorder.flush] for its own chunks and open spans.
	flush(wire.Readings, *store.View)
	// sweep frees what the program no longer uses.
	sweep()
	// shutDown closes it for good.
	shutDown()
}

// New returns a recorder in memory.
func New(c Config) *Recorder {
	r := newRecorder(c)
	r.start(store.New(r.info.Paths))
	r.refuseFileOptions()
	return r
}

// Stream returns a recorder in memory that also writes a trace.bin to w.
func Stream(w io.Writer, c Config) *Recorder {
	r := newRecorder(c)
	r.start(store.Stream(w, r.info))
	r.refuseFileOptions()
	return r
}

// Create returns a recorder that writes a trace.bin at path.
func Create(path string, c Config) (*Recorder, error) {
	r := newRecorder(c)
	var tracer *executionTrace
	var err error
	if c.Scheduler {
		// It starts before the file is made, so that a tracer that is busy costs nobody
		// an earlier trace.
		tracer, err = startExecutionTrace(c, r.clock.Origin())
	}
	var s *store.Store
	if err == nil {
		s, r.path, err = store.Create(path, r.info, c.Limits)
	}
	if err == nil && c.Scheduler && s.Streams() {
		s.Close()
		err = errSchedulerNeedsFile
	}
	if err != nil {
		tracer.stop()
		return nil, err
	}
	if c.Scheduler {
		tracer.writeTo(s)
		r.scheduler, r.needsIDs, r.stopTrace = true, true, tracer.stop
	}
	r.start(s)
	if c.Samples {
		tracer.takeSamples(r.noteOnce)
	}
	return r, nil
}

func newRecorder(c Config) *Recorder {
	r := &Recorder{config: c, parts: map[part]struct{}{}, needsIDs: arch.CheapIDs()}
	if c.Clock != nil {
		r.clock = clock.Custom(c.Clock.Now, r.clockFailed)
	} else {
		r.clock, r.bubbles = clock.Real(c.KernelClocks), arch.MayUseBubbles()
	}
	r.info = r.describe()
	r.pinning.Store(c.Pinning)
	r.nests.Store(r.clock.UsesHooks()) // to tell which span starts a goroutine
	r.contextLanes.name, r.poolLanes.name = "context", "pool"
	r.goroutines.rebuild(nil)
	r.system = sync.OnceValue(func() *lane { return r.newLane("go runtime", r.clock, new(lanes)) })
	return r
}

func (r *Recorder) start(s *store.Store) {
	watches := map[string]*watch{}
	for name, w := range r.config.Watches {
		watches[name] = &watch{Watch: *w}
	}
	r.store, r.whole, r.watching = s, s.NewView(), len(watches) > 0
	r.names.init(r.info.Paths, s, watches)
	if r.config.GCStats {
		r.gcStats = startGCStats(r)
	}
}

// Off reports whether r records nothing, as a nil or zero one.
func (r *Recorder) Off() bool { return r == nil || r.store == nil }

// Path returns the file that r writes to, or "".
func (r *Recorder) Path() string { return r.path }

// Now returns the caller's time on the clock that times its spans.
func (r *Recorder) Now() time.Duration {
	if r.inBubble() {
		return time.Duration(clock.Bubble.Wall())
	}
	return time.Duration(r.clock.Wall())
}

func (r *Recorder) inBubble() bool { return r.bubbles && arch.InBubble() }

// source returns the time base for the caller's new track or lane.
func (r *Recorder) source() *clock.Source {
	if r.inBubble() {
		r.noteOnce(noteBubble)
		return clock.Bubble
	}
	return r.clock
}

// callerID returns the calling goroutine's id, or 0 if that is dear and not needed.
func (r *Recorder) callerID() uint64 {
	if r.needsIDs || r.nests.Load() {
		return arch.Current().ID
	}
	return 0
}

func (r *Recorder) clockFailed(cause any) {
	const text = "a custom clock panicked, and the times around that are wrong"
	if r.isNews(text) {
		r.store.Fail(fmt.Errorf("%s: %v", text, cause))
	}
}

// Close ends the recording, and returns the errors that it met.
func (r *Recorder) Close() error {
	r.closeOnce.Do(func() {
		r.settle(true)
		r.mu.Lock()
		r.closed.Store(true)
		r.mu.Unlock()
		for _, p := range r.liveParts() {
			p.shutDown()
		}
		if r.stopTrace != nil {
			r.stopTrace()
		}
		r.store.Close()
	})
	return r.store.Err()
}

// register adds a part, and reports false if r is closed.
func (r *Recorder) register(p part) bool {
	r.mu.Lock()
	defer r.mu.Unlock()
	if r.closed.Load() {
		return false
	}
	r.parts[p], r.listed = struct{}{}, nil
	r.sweepIfOver(len(r.parts))
	return true
}

func (r *Recorder) addDevice(p part, d Device) {
	r.mu.Lock()
	defer r.mu.Unlock()
	if r.devices == nil {
		r.devices = map[part]Device{}
	}
	r.devices[p] = d
}

func (r *Recorder) unregister(p part) {
	r.mu.Lock()
	defer r.mu.Unlock()
	delete(r.parts, p)
	delete(r.devices, p)
	r.listed = nil
}

// liveParts returns a list that all callers share, and none may change.
func (r *Recorder) liveParts() []part {
	r.mu.Lock()
	defer r.mu.Unlock()
	if r.listed == nil {
		r.listed = slices.AppendSeq(make([]part, 0, len(r.parts)), maps.Keys(r.parts))
	}
	return r.listed
}

// Parts returns how many tracks and lanes r holds on to.
func (r *Recorder) Parts() int { return len(r.liveParts()) }

// settle has everything that records late catch up, perhaps for the last time.
func (r *Recorder) settle(last bool) {
	r.mu.Lock()
	devices, gcStats := slices.Collect(maps.Values(r.devices)), r.gcStats
	r.mu.Unlock()
	for _, d := range devices {
		d.Sync()
	}
	gcStats.sample(last)
}
