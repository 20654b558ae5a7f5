package record

import (
	"errors"
	"fmt"
	"time"

	"github.com/timingview/timingview/timing/internal/store"
)

// A Config is what the options of package timing ask for.
type Config struct {
	store.Limits
	Clock interface {
		Now() (wall, cpu time.Duration)
	}
	Watches map[string]*Watch

	KernelClocks, Scheduler, GCStats, Pinning bool
	Samples                                   bool // set only with Scheduler

	calibrating bool // the recorder is for timing a span
}

// Watch returns the watch for a name, to fill in.
func (c *Config) Watch(name string) *Watch {
	if c.Watches == nil {
		c.Watches = map[string]*Watch{}
	}
	if c.Watches[name] == nil {
		c.Watches[name] = new(Watch)
	}
	return c.Watches[name]
}

func (r *Recorder) refuseFileOptions() {
	c := &r.config
	if c.Scheduler {
		r.Report(errSchedulerNeedsFile)
	}
	if c.Ring != nil {
		r.Report(errors.New("timing.WithRing needs a file: use timing.Create"))
	}
	if c.Cap != nil {
		r.Report(errors.New("timing.WithCap needs a file: use timing.Create"))
	}
}

// Adopt gives a recorder that has started the options that it lacks. It returns an
// error that names those for which it is too late.
func (r *Recorder) Adopt(c Config) error {
	r.adopting.Lock()
	defer r.adopting.Unlock()
	own := &r.config
	var errs []error
	tooLate := func(option string, lacking bool) {
		if lacking {
			errs = append(errs, fmt.Errorf("timing.%s came after recording had begun, and has no effect: "+
				"call timing.FromEnv before the first span, or use TIMING_OPTIONS", option))
		}
	}
	tooLate("WithClock", c.Clock != nil && own.Clock == nil)
	tooLate("WithKernelClocks", c.KernelClocks && !own.KernelClocks)
	tooLate("WithScheduler", c.Scheduler && !own.Scheduler)
	tooLate("WithSamples", c.Samples && !own.Samples)
	for name, w := range c.Watches {
		has := own.Watches[name]
		if has == nil {
			has = new(Watch)
		}
		tooLate("WithSlowest", w.Keep > has.Keep)
		tooLate("WithBudget", w.Over != nil && (has.Over == nil || w.Budget != has.Budget))
	}
	if differs(c.Ring, own.Ring) || differs(c.Cap, own.Cap) {
		if err := r.store.Limit(c.Limits); err != nil {
			errs = append(errs, fmt.Errorf("timing.WithRing or WithCap came after recording had begun: %w", err))
		}
		own.Limits = c.Limits
	}
	if c.Pinning {
		r.pinning.Store(true)
	}
	if c.GCStats && !own.GCStats {
		stats := startGCStats(r)
		r.mu.Lock()
		r.gcStats, own.GCStats = stats, true
		r.mu.Unlock()
	}
	return errors.Join(errs...)
}

func differs(wanted, has *int64) bool { return wanted != nil && (has == nil || *has != *wanted) }
