package clock

import (
	"sync"
	"sync/atomic"
	"time"

	"github.com/timingview/timingview/timing/internal/arch"
)

// The TSC only fills in between readings of the monotonic clock. Its rate is
// measured between two such readings, and trusted for a quarter of the time
// between them, so an error in the rate stays below the error of one reading
// and no start-up sleep is needed.
const (
	rateShift   = 28
	minBaseline = 10 * time.Microsecond
	maxBaseline = time.Second

	// A reading of both clocks that took more ticks than this was interrupted.
	maxPairTicks = 1000
)

var trustTSC = sync.OnceValue(func() bool {
	if !arch.HasTSC || !kernelTrustsTSC() {
		return false
	}
	arch.UseTSC()
	return true
})

var calibration struct {
	current atomic.Uint64 // rate<<32 | window in ticks
	due     atomic.Int64  // when to measure again

	mu   sync.Mutex
	tick uint64
	wall int64
}

// readTSC reads the TSC and the monotonic clock together, and returns the rate
// and the number of ticks for which it may be used.
func readTSC() (tick uint64, wall int64, rate, window uint64) {
	for range 3 {
		before, _ := arch.TSC()
		wall = monotonic()
		after, _ := arch.TSC()
		if after-before > maxPairTicks {
			continue
		}
		tick = before + (after-before)/2
		if wall >= calibration.due.Load() {
			calibrate(tick, wall)
		}
		current := calibration.current.Load()
		return tick, wall, current >> 32, current & (1<<32 - 1)
	}
	return 0, wall, 0, 0
}

func calibrate(tick uint64, wall int64) {
	c := &calibration
	if !c.mu.TryLock() {
		return
	}
	defer c.mu.Unlock()
	if wall < c.due.Load() {
		return
	}
	baseline := time.Duration(wall - c.wall)
	rate := float64(baseline) / float64(tick-c.tick) * (1 << rateShift)
	old := float64(c.current.Load() >> 32)
	// A suspend or a migration moves one clock and not the other: start over.
	if c.tick == 0 || rate < 1 || rate >= 1<<32 || old != 0 && (rate > old*1.02 || rate < old*0.98) {
		c.current.Store(0)
		baseline = 0
	} else {
		window := float64(min(baseline/4, maxAnchorAge)) / rate * (1 << rateShift)
		c.current.Store(uint64(rate)<<32 | uint64(min(window, 1<<31)))
	}
	c.tick, c.wall = tick, wall
	c.due.Store(wall + int64(min(max(2*baseline, minBaseline), maxBaseline)))
}
