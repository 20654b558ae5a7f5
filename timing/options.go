package timing

import (
	"time"

	"github.com/timingview/timingview/labels"
	"github.com/timingview/timingview/timing/internal/record"
)

// An Option configures a recorder.
type Option func(*record.Config)

func configure(opts []Option) (c record.Config) {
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
	// origin. It is called from any goroutine, and must not use the recorder. If it
	// panics, time stands still for that call, and Close returns an error.
	Now() (wall, cpu time.Duration)
}

// WithClock makes a recorder read c. Its tracks pin nothing.
func WithClock(c Clock) Option { return func(cfg *record.Config) { cfg.Clock = c } }

// WithKernelClocks reads both clocks at every event, with no short cuts. A span
// with CPU time then costs two system calls.
func WithKernelClocks() Option { return func(cfg *record.Config) { cfg.KernelClocks = true } }

// WithPinning gives tracks CPU time even in a program that can call [iter.Pull].
// The runtime then ends the program if such an iterator is made on one side of a
// track's opening or Close and used on the other, or is handed between goroutines
// of which one has a track.
func WithPinning() Option { return func(cfg *record.Config) { cfg.Pinning = true } }

// WithCap keeps the file of [Create] to size bytes, from 2 MiB up, in place of
// 1 GiB. Whatever its cap, a file leaves 1 GiB of its disk free, or half of what was
// free at its start. A full file has the first spans and the newest one by one,
// exact totals for all, and a note that says from when single spans are missing.
func WithCap(size int64) Option { return func(cfg *record.Config) { cfg.Cap = &size } }

// WithRing makes [Create] keep its file to size bytes, from 1 MiB to 4 GiB, as a
// flight recorder. The file holds the newest events, and exact totals for the
// whole run. It takes one path for each 2 KiB of its size.
func WithRing(size int64) Option { return func(cfg *record.Config) { cfg.Ring = &size } }

// WithScheduler makes [Create] run Go's execution tracer and store its output in
// the file. The timingview command then splits every span's wall time into
// running, runnable, blocked and system call, names the line of each wait and who
// ended it, and shows what the collector cost. It needs the real clock, and
// trace.Start to itself. While the tracer runs, the runtime reports no deadlock.
func WithScheduler() Option { return func(cfg *record.Config) { cfg.Scheduler = true } }

// WithSamples is [WithScheduler], and also has Go's CPU profiler take 100 samples in a
// second of CPU time, so that a label's time breaks down by function and line.
//
// A process has one profiler. A program that can start it, through runtime/pprof or
// net/http/pprof, keeps it: there are then samples only while the program profiles, and a
// note says so. A test gives it up until Close, unless it is run with -cpuprofile.
func WithSamples() Option {
	return func(cfg *record.Config) { cfg.Scheduler, cfg.Samples = true, true }
}

// WithGCStats notes Go's GC cycles, pauses and heap size after each cycle, as
// process-wide gauges.
func WithGCStats() Option { return func(cfg *record.Config) { cfg.GCStats = true } }

// WithSlowest keeps the subtrees of the n slowest spans of a name, however old they
// get: for [Recorder.Slowest], in a ring, and in what [Recorder.WriteTo] writes.
func WithSlowest(name string, n int) Option {
	return func(cfg *record.Config) { cfg.Watch(name).Keep = n }
}

// WithBudget calls over with the subtree of each span of a name that takes
// longer than budget. The call is made by the goroutine that ends the span, just
// after it has ended, so it should hand slow work to another.
func WithBudget(name string, budget time.Duration, over func(labels.Source)) Option {
	return func(cfg *record.Config) {
		w := cfg.Watch(name)
		w.Budget, w.Over = budget, over
	}
}
