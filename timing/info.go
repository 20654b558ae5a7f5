package timing

import (
	"encoding/binary"
	"math/rand/v2"
	"os"
	"path/filepath"
	"sync"
	"time"

	"github.com/timingview/timingview/labels"
	"github.com/timingview/timingview/timing/internal/clock"
	"github.com/timingview/timingview/timing/internal/store"
)

// cpuClocks says how far a recorder's reading of CPU time has got.
type cpuClocks int

const (
	noClock cpuClocks = iota
	threadClock
	watchedClock
)

func describe(cfg config, src *clock.Source) labels.Info {
	info := labels.Info{
		Paths: labels.NewPaths(), Start: src.Start.Round(0), PID: os.Getpid(), WallClock: "monotonic clock",
	}
	binary.LittleEndian.PutUint64(info.ID[:], rand.Uint64())
	binary.LittleEndian.PutUint64(info.ID[8:], rand.Uint64())
	if len(os.Args) > 0 {
		info.Program = filepath.Base(os.Args[0])
	}
	switch {
	case cfg.clock != nil:
		info.WallClock = "custom clock"
		return info
	case cfg.kernel:
		info.WallClock = "monotonic clock, by a system call at every event"
		info.SpanCost = 2 * clock.KernelWallCost()
	case src.UsesTSC():
		info.WallClock = "monotonic clock, carried forward with the TSC"
	}
	info.SpanCost += spanCost()
	info.LongSpanCost = info.SpanCost
	return info
}

// noteClock records that a track reads CPU time in a way that none did before.
func (r *Recorder) noteClock(c cpuClocks) {
	r.mu.Lock()
	defer r.mu.Unlock()
	if c <= r.clocks || r.closed {
		return
	}
	r.clocks = c
	info := &r.info
	switch {
	case r.cfg.clock != nil:
		info.CPUClock = "custom clock"
	case r.cfg.kernel || !clock.Carries:
		info.CPUClock = "thread clock, by a system call at every event"
		info.SpanCost += 2 * clock.CallCost()
		info.LongSpanCost = info.SpanCost
	case c == watchedClock:
		info.CPUClock = "thread clock, carried forward between context switches (perf events)"
		info.LongSpanCost = info.SpanCost
	default:
		info.CPUClock = "thread clock, carried forward over gaps under 1us"
		info.LongSpanCost = info.SpanCost + clock.CallCost()
	}
	r.store.SetInfo(*info)
}

func (r *Recorder) describe() labels.Info {
	r.mu.Lock()
	defer r.mu.Unlock()
	return r.info
}

var calibration struct {
	sync.Once
	cost time.Duration
}

// spanCost times empty spans on a recorder of their own, once in a process.
func spanCost() time.Duration {
	calibration.Do(func() {
		const rounds, spans = 6, 64
		r := &Recorder{clock: clock.NewSource(false), tracks: map[*track]struct{}{}}
		r.info.Paths = labels.NewPaths()
		r.start(store.New(r.info.Paths))
		t := r.WallTrack("")
		defer t.Close()
		calibration.cost = time.Hour
		for range rounds {
			start := time.Now()
			for range spans {
				t.Begin("calibration").End()
			}
			calibration.cost = min(calibration.cost, time.Since(start)/spans)
		}
	})
	return calibration.cost
}
