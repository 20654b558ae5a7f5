package timing

import (
	"time"

	"github.com/timingview/timingview/labels"
	"github.com/timingview/timingview/timing/internal/store"
)

// An Option configures a recorder.
type Option func(*config)

// A config holds the larger features as functions, which only their options
// name. The linker then leaves them out of programs that do not use them.
type config struct {
	clock   Clock
	kernel  bool
	ring    *store.Ring
	watches map[string]*watch

	scheduler bool
	create    func(r *Recorder, path string) (*store.Store, error)
	gcStats   func(*Recorder) (sample func(last bool))
}

func configure(opts []Option) config {
	c := config{create: createFile}
	for _, opt := range opts {
		if opt != nil {
			opt(&c)
		}
	}
	return c
}

// A Clock replaces the real clocks, for exact tests. Package timingtest has one.
type Clock interface {
	// Now returns wall time since the recording began, and CPU time from any fixed
	// origin. It is called from any goroutine that records.
	Now() (wall, cpu time.Duration)
}

// WithClock makes a recorder read c. Its tracks pin nothing.
func WithClock(c Clock) Option { return func(cfg *config) { cfg.clock = c } }

// WithKernelClocks reads both clocks with clock_gettime at every event, with no
// short cuts. A span then costs four system calls.
func WithKernelClocks() Option { return func(cfg *config) { cfg.kernel = true } }

// WithRing makes [Create] keep its file to size bytes, from 1 MiB to 4 GiB, as a
// flight recorder. The file holds the newest events, and exact totals for the
// whole run. It takes one path for each 2 KiB of its size.
func WithRing(size int64) Option {
	return func(cfg *config) { cfg.ring = store.NewRing(size) }
}

// WithScheduler makes [Create] run Go's execution tracer and store its output in
// the file. The timingview command then splits every span's wall time into
// running, runnable, blocked and system call, and shows what the collector cost
// it. It needs a growing file, the real clock, and the tracer to itself. While
// the tracer runs, the runtime reports no deadlock.
func WithScheduler() Option {
	return func(cfg *config) { cfg.scheduler, cfg.create = true, createWithScheduler }
}

// WithGCStats notes Go's GC cycles, pauses and heap size after each cycle, as
// process-wide gauges.
func WithGCStats() Option { return func(cfg *config) { cfg.gcStats = startGCStats } }

// WithSlowest keeps the subtrees of the n slowest spans of a name, for
// [Recorder.Slowest].
func WithSlowest(name string, n int) Option {
	return func(cfg *config) { cfg.watch(name).keep = n }
}

// WithBudget calls over with the subtree of each span of a name that takes
// longer than budget. The call is made by the goroutine that ends the span, just
// after it has ended, so it should hand slow work to another.
func WithBudget(name string, budget time.Duration, over func(labels.Source)) Option {
	return func(cfg *config) {
		w := cfg.watch(name)
		w.budget, w.over = int64(budget), over
	}
}

func (c *config) watch(name string) *watch {
	if c.watches == nil {
		c.watches = map[string]*watch{}
	}
	if c.watches[name] == nil {
		c.watches[name] = &watch{report: (*track).report}
	}
	return c.watches[name]
}
