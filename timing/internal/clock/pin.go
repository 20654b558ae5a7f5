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

// A thread has a number from the runtime and an id from the system. Either is 0
// where it is not known.
type thread struct {
	number uintptr
	id     int64
}

// A Pin is a goroutine locked to its thread. Its tracks share one.
type Pin struct {
	thread    thread
	goroutine arch.Goroutine
	locks     int
}

var pins = struct {
	mu          arch.Lock
	byGoroutine map[uint64]*Pin
	// spare was released last, and is still in the map. So a short track needs no
	// allocation, and one that follows another of its goroutine no change to the map.
	spare *Pin
	swept int64
}{byGoroutine: map[uint64]*Pin{}}

// NewPin locks the caller to its thread for another reason than CPU time. It returns
// nil if too many goroutines are pinned.
func NewPin() *Pin {
	p, _ := newPin(thread{})
	return p
}

// newPin locks the caller to its thread, and reports whether that is the thread
// that it guessed. It returns nil, and locks nothing, if MaxPins other goroutines
// are pinned.
func newPin(guess thread) (_ *Pin, guessed bool) {
	g := arch.Current()
	pins.mu.Lock()
	defer pins.mu.Unlock()
	p := pinOf(g)
	if p == nil {
		return nil, false
	}
	runtime.LockOSThread()
	number := arch.Self().Thread()
	guessed = number != 0 && number == guess.number
	if p.locks == 0 {
		p.thread = guess
		if !guessed {
			p.thread = thread{number, threadID()}
		}
	}
	p.locks++
	return p, guessed
}

// pinOf returns the pin of a goroutine, which has no locks if it is new, or nil if there
// is no room for another.
func pinOf(g arch.Goroutine) *Pin {
	spare := pins.spare
	if spare != nil && spare.goroutine == g {
		pins.spare = nil
		return spare
	}
	if p := pins.byGoroutine[g.ID]; p != nil {
		return p
	}
	dropSpare()
	if len(pins.byGoroutine) >= MaxPins && !freeExitedPins() {
		return nil
	}
	if spare == nil {
		spare = new(Pin)
	}
	spare.goroutine, pins.byGoroutine[g.ID] = g, spare
	return spare
}

func dropSpare() {
	if pins.spare != nil {
		delete(pins.byGoroutine, pins.spare.goroutine.ID)
		pins.spare = nil
	}
}

// freeExitedPins frees the pins of goroutines that have exited, and reports whether
// it found any. Each check is a system call, so most calls look at only a few.
func freeExitedPins() bool {
	checks := 4
	if now := monotonic(); now-pins.swept > int64(10*time.Millisecond) {
		checks, pins.swept = MaxPins, now
	}
	for id, p := range pins.byGoroutine {
		if p.goroutine.Exited() || threadExited(p.thread.id) {
			delete(pins.byGoroutine, id)
		}
		checks--
		if checks == 0 {
			break
		}
	}
	return len(pins.byGoroutine) < MaxPins
}

// ThreadID returns the system's id of the thread, or 0.
func (p *Pin) ThreadID() int64 { return p.thread.id }

// Mine reports whether the caller is the pinned goroutine.
func (p *Pin) Mine() bool {
	switch {
	case arch.CheapIDs():
		return arch.Self().ID() == p.goroutine.ID
	case p.thread.id != 0:
		return threadID() == p.thread.id
	}
	return arch.Current().ID == p.goroutine.ID
}

// Release undoes one pinning and reports true, if the caller is the pinned
// goroutine. No other can unlock it. After that, the caller must forget p.
func (p *Pin) Release() bool {
	if !p.Mine() {
		return false
	}
	pins.mu.Lock()
	defer pins.mu.Unlock()
	p.locks--
	if p.locks == 0 {
		dropSpare()
		pins.spare = p
	}
	runtime.UnlockOSThread()
	return true
}

// cpu reads the pinned thread's CPU clock, from any goroutine if the system can.
func (p *Pin) cpu(mine bool) (int64, bool) {
	switch {
	case mine:
		return ownCPU()
	case p.goroutine.Exited():
		return 0, false
	}
	return threadCPU(p.thread.id)
}

// Coarse reports whether the thread clock moves only at the kernel's tick, as
// under gVisor, whatever resolution it claims.
var Coarse = sync.OnceValue(func() bool { return isCoarse(ownCPU) })

// isCoarse looks for a run of readings that are all the same. They take several
// microseconds of CPU time themselves, and a tick cannot fall in both runs.
func isCoarse(read func() (int64, bool)) bool {
	const runs, readings = 2, 32
	for range runs {
		first, _ := read()
		same := 0
		for ; same < readings; same++ {
			if now, _ := read(); now != first {
				break
			}
		}
		if same == readings {
			return true
		}
	}
	return false
}

// CallCost measures one system call for a thread's CPU time.
var CallCost = sync.OnceValue(func() time.Duration {
	const rounds, calls = 4, 4
	best := int64(never)
	for range rounds {
		start := monotonic()
		for range calls {
			ownCPU()
		}
		best = min(best, (monotonic()-start)/calls)
	}
	return time.Duration(best)
})
