// Package clock reads wall time and thread CPU time for one track.
//
// A Clock takes a true reading, its anchor, and carries it forward with a cheap
// counter. While a thread stays on its processor its CPU time advances with the
// wall clock, so only the time spent off it needs keeping. The anchor serves
// while all of these hold:
//
//  1. It is under 200 us old, or under 1 ms old and the last reading under 10 us.
//     Time stolen by a hypervisor shows only as a gap between readings, and the
//     counter's rate is known only so well.
//  2. The caller is the track's own goroutine. Seen from another, the thread
//     may be asleep.
//  3. The thread was not switched out: the kernel's count of switches in a perf
//     page is unchanged or, without such a page, the last reading is under 1 us
//     old, too recent for a switch out and back.
package clock

import (
	"sync/atomic"
	"time"

	"github.com/timingview/timingview/timing/internal/arch"
)

const (
	maxAnchorAge = time.Millisecond
	freshAge     = 200 * time.Microsecond
	maxBusyGap   = 10 * time.Microsecond
	maxQuietGap  = time.Microsecond

	// A system call slower than this may have been preempted on its way out.
	maxQuietCall = 3 * time.Microsecond

	// A track asks for a perf page once it has made this many system calls, so
	// that short-lived tracks never pay for one.
	callsBeforeWatch = 32
)

// A Source is the time base that a recorder's clocks share.
type Source struct {
	// Start is the calendar time at which wall time is zero.
	Start time.Time
	// Custom, if set, replaces both clocks.
	Custom func() (wall, cpu time.Duration)
	// OnWatch, if set, is called when a thread has been given a perf page.
	OnWatch func()

	kernel bool
	origin int64
}

// NewSource starts a time base. With kernel set, its clocks take no short cuts.
func NewSource(kernel bool) *Source {
	now := time.Now()
	if kernel {
		return &Source{Start: now, kernel: true, origin: kernelWall()}
	}
	return &Source{Start: now, origin: int64(now.Sub(processStart))}
}

// Wall returns the nanoseconds since the source started.
func (s *Source) Wall() int64 {
	switch {
	case s.Custom != nil:
		wall, _ := s.Custom()
		return int64(wall)
	case s.kernel:
		return kernelWall() - s.origin
	}
	return monotonic() - s.origin
}

// UsesTSC reports whether wall time is carried forward with the TSC.
func (s *Source) UsesTSC() bool { return s.Custom == nil && !s.kernel && trustTSC() }

// A Clock is one track's view of time. Its owner serializes all calls.
type Clock struct {
	// Wall is the last reading; it never falls. Off is how much of the time up
	// to it the thread spent off its processor, plus a constant; it never falls,
	// nor rises faster than Wall.
	Wall, Off int64
	// CPU is whether Off means anything. Once false, it stays so.
	CPU bool

	// TSC is whether Counter is [arch.TSC].
	TSC bool

	tick      uint64 // the counter at the anchor
	anchor    int64  // wall time at the anchor
	rate      uint64 // nanoseconds a tick, shifted left by rateShift
	window    uint64 // the ticks for which the anchor may serve
	fresh     uint64 // the ticks for which it serves however far apart the readings are
	gap       uint64 // the ticks that may pass between two readings after that
	limit     uint64 // the ticks for which it serves if there is no further reading
	switches  *atomic.Uint32
	seen      uint32
	owner     uintptr
	ownerMask uintptr // all ones if owner matters

	src         *Source
	pin         *Pin
	calls       int
	watch       *watch
	microsecond uint64 // in ticks
	started     bool
	cpuOrigin   int64
}

// RefusePerf is set once perf events are found to be forbidden. Tests and
// benchmarks set it to reach the tier without them.
var RefusePerf atomic.Bool

var neverSwitches atomic.Uint32

// Init readies c. It measures CPU time if pin is set, or if cpu is and the
// source is custom.
func (c *Clock) Init(src *Source, pin *Pin, cpu bool) {
	*c = Clock{src: src, pin: pin, TSC: src.UsesTSC(), switches: &neverSwitches}
	c.CPU = pin != nil || cpu && src.Custom != nil
	if pin != nil {
		c.owner, c.ownerMask = arch.G(), ^uintptr(0)
	}
}

// Counter reads the cheap counter, and [arch.G]. Counter, Serves and Carry are
// apart so that each is small enough to be inlined.
func (c *Clock) Counter() (tick uint64, g uintptr) {
	if c.TSC {
		return arch.TSC()
	}
	return uint64(monotonic()), arch.G()
}

// Serves reports whether the anchor may be carried to a reading of the counter.
func (c *Clock) Serves(tick uint64, g uintptr) bool {
	return tick-c.tick < c.limit && (g^c.owner)&c.ownerMask == 0 && c.switches.Load() == c.seen
}

// Carry updates Wall to a reading that the anchor serves.
func (c *Clock) Carry(tick uint64) {
	age := tick - c.tick
	c.limit = min(c.window, max(c.fresh, age+c.gap))
	c.Wall = max(c.Wall, c.wallAt(age))
}

func (c *Clock) wallAt(age uint64) int64 { return c.anchor + int64(age*c.rate>>rateShift) }

// Spoil says that the anchor did not serve, so that nobody need try it again.
func (c *Clock) Spoil() { c.limit = 0 }

// Spoiled reports whether the anchor is known not to serve.
func (c *Clock) Spoiled() bool { return c.limit == 0 }

func (c *Clock) tryCarry() bool {
	if c.Spoiled() {
		return false
	}
	tick, g := c.Counter()
	ok := c.Serves(tick, g)
	if ok {
		c.Carry(tick)
	}
	return ok
}

// Enter updates Wall and Off for the start of a span. What the reading costs
// falls before the span.
func (c *Clock) Enter() {
	if !c.tryCarry() {
		if c.Anchor(); c.CPU {
			c.tryCarry()
		}
	}
}

// Leave updates Wall and Off for the end of a span. What the reading costs
// falls after the span.
func (c *Clock) Leave() {
	if !c.tryCarry() {
		c.Anchor()
	}
}

// Anchor updates Wall and Off from the true clocks.
func (c *Clock) Anchor() {
	c.Spoil()
	if c.src.Custom != nil {
		wall, cpu := c.src.Custom()
		c.advance(int64(wall), int64(cpu))
		return
	}
	mine := c.CPU && c.pin.fastMine()
	if mine {
		c.adoptWatch()
	}
	// The count of switches is read first, so that one during the readings
	// below spoils the anchor.
	c.seen = c.switches.Load()
	wall, age := c.readWall()
	if !c.CPU {
		c.advance(wall, 0)
		c.fresh, c.limit = c.window, c.window
		return
	}
	// Every return after a system call is mispredicted, so the usual one is made
	// from as near here as can be.
	var cpu int64
	var ok bool
	if mine {
		cpu, ok = ownCPU()
	} else {
		cpu, ok = c.pin.cpu()
	}
	if !ok {
		c.Release()
	}
	c.advance(wall, cpu)
	if !mine || !c.CPU || !Carries || c.window == 0 {
		return
	}
	if c.switches == &neverSwitches {
		c.allowForCall(age)
		return
	}
	c.fresh, c.gap = age+c.ticks(freshAge), c.ticks(maxBusyGap)
	c.limit = min(c.window, c.fresh)
}

func (c *Clock) ticks(d time.Duration) uint64 { return uint64(d/time.Microsecond) * c.microsecond }

// readWall returns wall time, and the ticks since the monotonic clock was read.
// That clock is left alone while the counter still has half its window.
func (c *Clock) readWall() (wall int64, age uint64) {
	switch {
	case c.src.kernel:
		return c.src.Wall(), 0
	case c.TSC:
		tick, _ := arch.TSC()
		if age = tick - c.tick; age < c.window/2 {
			return c.wallAt(age), age
		}
		c.tick, wall, c.rate, c.window = readTSC()
	default:
		wall = monotonic()
		c.tick, c.rate, c.window = uint64(wall), 1<<rateShift, uint64(maxAnchorAge)
	}
	c.anchor, c.microsecond = wall-c.src.origin, uint64(time.Microsecond)<<rateShift/max(c.rate, 1)
	return c.anchor, 0
}

// allowForCall starts the quiet gap at the end of the system call that was made
// at the given age, unless the call took long enough to hide a switch.
func (c *Clock) allowForCall(before uint64) {
	tick, _ := c.Counter()
	age := tick - c.tick
	if c.fresh, c.gap = 0, c.ticks(maxQuietGap); age-before <= c.ticks(maxQuietCall) {
		c.limit = min(c.window, age+c.gap)
	}
	if c.calls++; c.calls == callsBeforeWatch {
		c.watch = startWatch(c.pin.Thread, c.src.OnWatch)
	}
}

// advance moves to a true reading. Off is clamped as a running total, so that
// noise in one reading is made up by the next and does not add up.
func (c *Clock) advance(wall, cpu int64) {
	if !c.started {
		c.Wall, c.started = max(wall, 0), true
		c.cpuOrigin = cpu - wall
		return
	}
	elapsed := max(wall-c.Wall, 0)
	c.Wall += elapsed
	if c.CPU {
		c.Off = min(max(wall-(cpu-c.cpuOrigin), c.Off), c.Off+elapsed)
	}
}

func (c *Clock) adoptWatch() {
	if c.watch != nil && c.switches == &neverSwitches {
		if word := c.watch.word(); word != nil {
			c.switches = word
		}
	}
}

// Peek returns the present Wall and Off without moving c, from any goroutine.
func (c *Clock) Peek() (wall, off int64, cpu bool) {
	p := *c
	p.watch, p.calls = nil, callsBeforeWatch
	p.Anchor()
	return p.Wall, p.Off, p.CPU
}

// Release makes c wall-only, and frees what it held to measure CPU time.
func (c *Clock) Release() {
	if c.CPU {
		c.Off++ // a caller that watches Off then looks at CPU too
	}
	c.CPU, c.switches, c.limit, c.ownerMask = false, &neverSwitches, 0, 0
	if c.watch != nil {
		c.watch.stop()
		c.watch = nil
	}
}
