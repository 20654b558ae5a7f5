// Package clock reads wall time and thread CPU time for one track.
//
// A Clock takes a true reading, its anchor, and carries it forward with a cheap
// counter. While a thread stays on its processor its CPU time advances with the
// wall clock, so only the time spent off it needs keeping. The anchor serves
// while all of these hold:
//
//  1. It is under 200 us old. Time stolen by a hypervisor shows in no other
//     check, and the counter's rate is known only so well.
//  2. The caller is the track's own goroutine. Seen from another, the thread
//     may be asleep.
//  3. The thread was not switched out: the kernel's count of switches in a perf
//     page is unchanged or, without such a page, the last reading is under 1 us
//     old, too recent for a switch out and back.
package clock

import (
	"math"
	"sync/atomic"
	"time"

	"github.com/timingview/timingview/timing/internal/arch"
)

const (
	maxAnchorAge = 200 * time.Microsecond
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

	tsc       bool
	tick      uint64 // the counter at the anchor
	anchor    int64  // wall time at the anchor
	rate      uint64 // nanoseconds a tick, shifted left by rateShift
	window    uint64 // the ticks for which the anchor serves; 0 if there is none
	quiet     int64  // when the thread was last known not to have been switched out
	gap       int64  // the longest safe time after quiet
	switches  *atomic.Uint32
	seen      uint32
	owner     uintptr
	ownerMask uintptr // all ones if owner matters

	src       *Source
	pin       *Pin
	calls     int
	watch     *watch
	started   bool
	cpuOrigin int64
}

// RefusePerf is set once perf events are found to be forbidden. Tests and
// benchmarks set it to reach the tier without them.
var RefusePerf atomic.Bool

var neverSwitches atomic.Uint32

// Init readies c. It measures CPU time if pin is set, or if cpu is and the
// source is custom.
func (c *Clock) Init(src *Source, pin *Pin, cpu bool) {
	*c = Clock{src: src, pin: pin, tsc: src.UsesTSC(), switches: &neverSwitches, gap: math.MaxInt64}
	c.CPU = pin != nil || cpu && src.Custom != nil
	if pin != nil {
		c.owner, c.ownerMask, c.gap = arch.G(), ^uintptr(0), int64(maxQuietGap)
	}
}

// Carry updates Wall from the anchor, and reports whether it could.
func (c *Clock) Carry() bool {
	var tick uint64
	var g uintptr
	if arch.HasTSC && c.tsc {
		tick, g = arch.TSC()
	} else if c.window != 0 {
		tick, g = uint64(monotonic()), arch.G()
	}
	age := tick - c.tick
	wall := c.anchor + int64(age*c.rate>>rateShift)
	if age >= c.window || wall-c.quiet > c.gap || (g^c.owner)&c.ownerMask != 0 || c.switches.Load() != c.seen {
		return false
	}
	c.Wall, c.quiet = max(c.Wall, wall), wall
	return true
}

// Enter updates Wall and Off for the start of a span. What the reading costs
// falls before the span.
func (c *Clock) Enter() {
	if !c.Carry() {
		c.Anchor()
		if c.window != 0 && c.CPU {
			c.Carry()
		}
	}
}

// Leave updates Wall and Off for the end of a span. What the reading costs
// falls after the span.
func (c *Clock) Leave() {
	if !c.Carry() {
		c.Anchor()
	}
}

// Anchor updates Wall and Off from the true clocks.
func (c *Clock) Anchor() {
	c.window = 0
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
	wall, window := c.readWall()
	if !c.CPU {
		c.advance(wall, 0)
		c.window = window
		return
	}
	cpu, ok := c.pin.cpu(mine)
	if !ok {
		c.Release()
	}
	c.advance(wall, cpu)
	if !mine || c.src.kernel || !Carries {
		return
	}
	c.window = window
	if c.switches == &neverSwitches {
		c.allowForCall()
	}
}

func (c *Clock) readWall() (wall int64, window uint64) {
	if c.src.kernel {
		return c.src.Wall(), 0
	}
	if c.tsc {
		c.tick, wall, c.rate, window = readTSC()
	} else {
		wall = monotonic()
		c.tick, c.rate, window = uint64(wall), 1<<rateShift, uint64(maxAnchorAge)
	}
	c.anchor = wall - c.src.origin
	c.quiet = c.anchor
	return c.anchor, window
}

// allowForCall starts the quiet gap at the end of the system call just made,
// unless the call took long enough to hide a switch.
func (c *Clock) allowForCall() {
	c.quiet = c.src.Wall()
	if c.quiet-c.anchor > int64(maxQuietCall) {
		c.window = 0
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
			c.switches, c.gap = word, math.MaxInt64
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
	c.CPU, c.switches, c.seen, c.gap, c.ownerMask = false, &neverSwitches, 0, math.MaxInt64, 0
	if c.watch != nil {
		c.watch.stop()
		c.watch = nil
	}
}
