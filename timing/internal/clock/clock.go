// Package clock reads wall time and thread CPU time for one track.
//
// A Clock takes a true reading of the monotonic clock, its anchor, and carries it
// forward with a cheap counter. While a thread stays on its processor, its CPU
// time advances with wall time, so only the time spent off the processor needs
// keeping. That takes a system call to find out, and trust.go has the policy that
// makes few of them.
package clock

import (
	"time"

	"github.com/timingview/timingview/timing/internal/arch"
	"github.com/timingview/timingview/timing/internal/hook"
)

const (
	// maxAnchorAge bounds how far an error in the counter's rate can add up.
	maxAnchorAge = time.Millisecond

	// A system call slower than this may have been preempted. One with cold caches takes
	// half as long.
	maxUnbrokenCall = int64(8 * time.Microsecond)

	never = 1<<63 - 1
)

// A Clock is one track's view of time. Its owner serializes all calls.
//
// Each reading ends a gap that belongs to one label, and starts a gap that belongs
// to another. The methods take their trust as ending and starting.
type Clock struct {
	// Wall is the last reading; it never falls. OffCPU is how much of the time up
	// to it the thread spent off its processor, plus a constant; it never falls,
	// nor rises faster than Wall.
	Wall, OffCPU int64

	tick    uint64 // the counter at the anchor
	anchor  int64  // wall time at the anchor
	rate    uint64 // nanoseconds a tick, shifted left by rateShift
	until   uint64 // the ticks after the anchor from which a new anchor or an audit is needed
	safeGap uint64 // a gap shorter than this needs no look at CPU time
	callEnd int64  // the thread was on its processor up to then, which may be past Wall
	auditAt int64  // the wall time from which a reading of CPU time is needed

	// TSC is whether the counter is [arch.TSC].
	TSC bool
	// HasCPU is whether OffCPU means anything. Once false, it stays so until Open.
	HasCPU bool

	window   window
	life     uint64 // the ticks for which the anchor serves wall time
	src      *Source
	pin      *Pin
	thread   thread // that lag is of
	lag      int64  // wall time less CPU time, at the last true reading
	hasLag   bool
	lastCall int64 // how long an audit's system call last took, unbroken
	called   bool  // a system call was made since Open

	byGoroutine bool // see goroutine.go
	followed    hook.Ref
	lagAt       int64 // the wall time of the last reading of its CPU time
}

// Open readies c for a new track, with wall time only.
func (c *Clock) Open(src *Source) {
	if c.src != src {
		*c = Clock{src: src, TSC: src.UsesTSC()}
	}
	c.HasCPU, c.safeGap, c.called, c.byGoroutine = false, never, false, false
}

// UseCustomCPU gives c the CPU time of its source, which is custom.
func (c *Clock) UseCustomCPU() { c.HasCPU, c.hasLag = true, false }

// Pin locks the caller to its thread, and gives c that thread's CPU time. It
// returns nil if too many goroutines are pinned.
func (c *Clock) Pin() *Pin {
	// A track that follows closely on another of the same thread can go on from
	// that one's readings, and so needs no system call at all.
	tsc, _ := arch.TSC()
	if c.Ticks(tsc)-c.tick >= c.until {
		c.thread = thread{}
	}
	pin, sameThread := newPin(c.thread)
	if pin == nil {
		return nil
	}
	if !sameThread {
		c.window.reset()
		c.hasLag, c.until = false, 0
	}
	c.pin, c.thread, c.HasCPU = pin, pin.thread, true
	if !Coarse() {
		c.safeGap = uint64(safeGap)
	}
	return pin
}

// Close ends a track's use of c.
func (c *Clock) Close(outside *Trust) {
	// Without this, a program of short tracks might never audit a gap.
	if c.HasCPU && c.called && c.window.unaudited > 0 && c.pin.Mine() {
		c.read(outside, outside)
	}
	if !c.HasCPU {
		c.thread = thread{}
	}
	c.HasCPU, c.pin = false, nil
}

// DropCPU makes c wall-only.
func (c *Clock) DropCPU() {
	c.HasCPU, c.safeGap, c.thread = false, never, thread{}
	c.window.reset()
}

// Ticks returns a result of [arch.TSC] if that is c's counter, and otherwise reads it.
func (c *Clock) Ticks(tsc uint64) uint64 {
	if c.TSC {
		return tsc
	}
	return uint64(monotonic())
}

// Carry moves c to a reading of the counter, and reports true, if the gap is too
// short to hide a wait. Only a goroutine whose CPU time c has, if it has any, may
// call it. It is small enough to be inlined.
func (c *Clock) Carry(tick uint64, starting *Trust) bool {
	wall := c.wallAt(tick)
	if tick-c.tick >= c.until || uint64(wall-c.Wall) >= c.safeGap {
		return false
	}
	if c.window.unaudited == 0 || starting.trusted() {
		c.Wall = wall
		return true
	}
	return false
}

// CarryTrusted is Carry for any gap that needs no system call. It takes a result of
// [arch.TSC], and reads the counter itself if that is another.
func (c *Clock) CarryTrusted(tsc uint64, ending, starting *Trust) bool {
	if c.until == 0 {
		return false
	}
	tick := c.Ticks(tsc)
	wall := c.wallAt(tick)
	if tick-c.tick >= c.until {
		wall = c.readWall()
		c.carryUpToAudit(wall)
		if c.until == 0 {
			return false
		}
	}
	switch gap := c.gapUpTo(wall); {
	case gap < int64(c.safeGap) && (c.window.unaudited == 0 || starting.trusted()):
	case c.window.takes(ending, gap) && starting.trusted():
		c.window.add(ending, gap)
	default:
		return false
	}
	c.Wall = max(c.Wall, wall)
	return true
}

// TryRead is Carry for a clock that reads the true clocks at every event. It reports
// false, and leaves c alone, if the thread has waited.
//
// It spares the general path's deep calls. A kernel may make the processor forget where
// functions return to, and then each return after a system call costs half a span.
func (c *Clock) TryRead() bool {
	if !c.src.everyEvent || hook.On {
		return false
	}
	wall := monotonic() - c.src.origin
	if c.HasCPU {
		if cpu, ok := ownCPU(); !ok || !c.hasLag || wall-cpu > c.lag {
			return false
		}
	}
	c.Wall = max(c.Wall, wall)
	return true
}

// carryUpToAudit lets the counter serve from a reading of wall time until the anchor is
// too old or an audit is due.
func (c *Clock) carryUpToAudit(wall int64) {
	c.until = 0
	if wall < c.auditAt && c.rate != 0 {
		c.until = min(c.life, uint64(c.auditAt-c.anchor)<<rateShift/c.rate)
	}
}

// gapUpTo returns for how long the thread may have been off its processor unseen.
func (c *Clock) gapUpTo(wall int64) int64 { return wall - max(c.Wall, c.callEnd) }

func (c *Clock) wallAt(tick uint64) int64 { return c.anchor + int64((tick-c.tick)*c.rate>>rateShift) }

// Enter updates Wall and OffCPU for the start of a span. What the reading costs
// falls before the span.
func (c *Clock) Enter(ending, starting *Trust) {
	if c.ByGoroutine() {
		hook.CPU() // any system call falls here, before the span
		c.readGoroutine()
		return
	}
	if c.tryCarry(ending, starting) {
		return
	}
	c.read(ending, starting)
	if c.HasCPU && c.until == 0 && c.src.mayCarry() {
		// The kernel likes to preempt a thread that asks for its CPU time, and that
		// wait is no fault of the new span's.
		c.read(ending, starting)
	}
	c.Wall = max(c.Wall, c.callEnd)
}

// Leave updates Wall and OffCPU for the end of a span. What the reading costs
// falls after the span.
func (c *Clock) Leave(ending, starting *Trust) {
	if c.ByGoroutine() {
		c.readGoroutine()
	} else if !c.tryCarry(ending, starting) {
		c.read(ending, starting)
	}
}

func (c *Clock) tryCarry(ending, starting *Trust) bool {
	if c.until == 0 || c.HasCPU && !c.pin.Mine() {
		return false
	}
	tsc, _ := arch.TSC()
	return c.CarryTrusted(tsc, ending, starting)
}

// read updates Wall and OffCPU from the true clocks.
func (c *Clock) read(ending, starting *Trust) {
	c.until, c.auditAt = 0, 0
	if c.src.custom != nil {
		c.follow(c.src.custom())
		return
	}
	wall := c.readWall()
	if !c.HasCPU {
		c.Wall, c.until, c.thread = max(c.Wall, wall), c.life, thread{}
		return
	}
	mine := c.pin.Mine()
	cpu, ok := c.pin.cpu(mine)
	c.called = true
	switch {
	case !ok:
		c.DropCPU()
		c.Wall = max(c.Wall, wall)
	case c.src.everyEvent:
		c.follow(wall, cpu)
	case Coarse():
		c.follow(wall, cpu)
		c.until = c.life
	case mine:
		c.audit(wall, cpu, ending, starting)
	default:
		// Seen from another goroutine, the thread may be asleep, and stay so. The next
		// reading must be a true one too.
		c.window.reset()
		c.advance(wall, max(wall-cpu-c.lag, 0))
		c.lag = wall - cpu
	}
}

// audit takes in a reading of the caller's own CPU time, asked for at wall.
func (c *Clock) audit(wall, cpu int64, ending, starting *Trust) {
	done := c.readWall()
	// The kernel looked at its clock about half way through the call.
	call := done - wall
	if call > maxUnbrokenCall {
		call = c.lastCall
	}
	lag := wall + call/2 - cpu
	waited, next := int64(0), maxWindow
	if c.hasLag {
		missing := lag - c.lag
		// Each call may have looked as much as half its length away from its middle.
		if missing < (call+c.lastCall)/2 {
			missing = 0
		}
		waited, next = c.window.close(c.gapUpTo(wall), missing, ending)
	}
	starting.noteEntry()
	c.hasLag = true
	c.advance(wall, waited)
	c.lag, c.lastCall = lag, call
	if done-wall <= maxUnbrokenCall && c.rate != 0 {
		c.callEnd, c.auditAt = done, done+next
		c.carryUpToAudit(done)
	}
}

// advance moves to a wall time, of which the thread waited a part.
func (c *Clock) advance(wall, waited int64) {
	elapsed := max(wall-c.Wall, 0)
	c.Wall += elapsed
	if c.hasLag {
		c.OffCPU += min(waited, elapsed)
	}
}

// follow moves to a reading of both clocks, with no judgement. Noise in one
// reading is made up by the next, and does not add up.
func (c *Clock) follow(wall, cpu int64) {
	if !c.hasLag {
		c.Wall, c.lag, c.hasLag = max(c.Wall, wall), wall-cpu, true
	}
	before := c.OffCPU
	c.advance(wall, max(wall-cpu-c.lag, 0))
	c.lag += c.OffCPU - before
	if !c.HasCPU {
		c.OffCPU = before
	}
}

// readWall returns wall time. It leaves the monotonic clock alone while the anchor
// has half its life left.
func (c *Clock) readWall() int64 {
	if !c.TSC {
		now := monotonic()
		c.tick, c.anchor, c.rate, c.life = uint64(now), now-c.src.origin, 1<<rateShift, uint64(maxAnchorAge)
		if c.src.everyEvent {
			c.life = 0
		}
		return c.anchor
	}
	if tick, _ := arch.TSC(); tick-c.tick < c.life/2 {
		return c.wallAt(tick)
	}
	c.tick, c.anchor, c.rate, c.life = readTSC()
	c.anchor -= c.src.origin
	return c.anchor
}

// Peek returns the present Wall and OffCPU without moving c, from any goroutine.
func (c *Clock) Peek() (wall, offCPU int64, hasCPU bool) {
	if c.ByGoroutine() {
		return c.peekGoroutine()
	}
	p := Clock{Wall: c.Wall, OffCPU: c.OffCPU, HasCPU: c.HasCPU, src: c.src, lag: c.lag, hasLag: c.hasLag}
	if c.src.custom != nil {
		p.follow(c.src.custom())
		return p.Wall, p.OffCPU, p.HasCPU
	}
	wall = c.src.Wall()
	var cpu int64
	if p.HasCPU {
		cpu, p.HasCPU = c.pin.cpu(c.pin.Mine())
	}
	p.follow(wall, cpu)
	return p.Wall, p.OffCPU, p.HasCPU
}
