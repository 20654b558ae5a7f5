package clock

import (
	"runtime"
	"sync"
	"time"

	"github.com/timingview/timingview/timing/internal/arch"
)

// MaxPins is how many goroutines may be pinned at once. Each takes a thread,
// and the runtime aborts a process that has 10,000.
const MaxPins = 1024

// A Pin is a goroutine locked to its thread. Its tracks share one.
type Pin struct {
	Thread    int64 // the system's id, or 0
	goroutine arch.Goroutine
	locks     int
}

var pins struct {
	sync.Mutex
	byGoroutine map[uint64]*Pin
	swept       time.Time
}

// NewPin locks the caller to its thread. It returns nil, and locks nothing, if
// MaxPins other goroutines are pinned.
func NewPin() *Pin {
	g := arch.Current()
	pins.Lock()
	defer pins.Unlock()
	p := pins.byGoroutine[g.ID]
	if p == nil && len(pins.byGoroutine) >= MaxPins && !sweep() {
		return nil
	}
	runtime.LockOSThread()
	if p == nil {
		if pins.byGoroutine == nil {
			pins.byGoroutine = map[uint64]*Pin{}
		}
		p = &Pin{Thread: threadID(), goroutine: g}
		pins.byGoroutine[g.ID] = p
	}
	p.locks++
	return p
}

// sweep frees the pins of goroutines that have exited, and reports whether it
// found any. Each check is a system call, so most sweeps look at only a few.
func sweep() bool {
	checks := 4
	if time.Since(pins.swept) > 10*time.Millisecond {
		checks, pins.swept = MaxPins, time.Now()
	}
	for id, p := range pins.byGoroutine {
		if p.goroutine.Exited() || threadExited(p.Thread) {
			delete(pins.byGoroutine, id)
		}
		if checks--; checks == 0 {
			break
		}
	}
	return len(pins.byGoroutine) < MaxPins
}

// Mine reports whether the caller is the pinned goroutine.
func (p *Pin) Mine() bool { return arch.Current().ID == p.goroutine.ID }

// fastMine is Mine where that is cheap, and false elsewhere.
func (p *Pin) fastMine() bool { return arch.HasG && p.Mine() }

// Release undoes one NewPin and reports true, if the caller is the pinned
// goroutine. No other can unlock it.
func (p *Pin) Release() bool {
	if !p.Mine() {
		return false
	}
	pins.Lock()
	defer pins.Unlock()
	if p.locks--; p.locks == 0 {
		delete(pins.byGoroutine, p.goroutine.ID)
	}
	runtime.UnlockOSThread()
	return true
}

// cpu reads the pinned thread's CPU clock, from any goroutine if the system can.
func (p *Pin) cpu() (int64, bool) {
	if p.Thread == 0 && p.Mine() {
		return ownCPU()
	}
	if p.goroutine.Exited() {
		return 0, false
	}
	return threadCPU(p.Thread)
}

// CallCost measures one system call for a thread's CPU time.
var CallCost = sync.OnceValue(func() time.Duration { return cost(func() { ownCPU() }) })

// KernelWallCost measures one system call for wall time.
var KernelWallCost = sync.OnceValue(func() time.Duration { return cost(func() { kernelWall() }) })

func cost(f func()) time.Duration {
	const calls = 4
	best := time.Hour
	for range 4 {
		start := time.Now()
		for range calls {
			f()
		}
		best = min(best, time.Since(start)/calls)
	}
	return best
}
