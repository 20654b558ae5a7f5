package clock

import (
	"sync"
	"time"

	"github.com/timingview/timingview/timing/internal/arch"
	"github.com/timingview/timingview/timing/internal/hook"
)

// This file has CPU time by goroutine, for builds with hooks in the runtime. Those
// decide when to ask the kernel, so a clock that follows a goroutine trusts no label.

// skew is how far a goroutine's clock may seem to fall behind wall time when it has
// not, since the two are read apart and their rates are measured apart.
const skew = 100

var startHooks = sync.OnceValue(func() bool {
	switch {
	case !HasCPU || Coarse():
		return false
	case !trustTSC():
		return hook.Start(nil, 1, ownCPU)
	}
	// Over this long, the error in two readings is under a thousandth.
	const baseline = int64(100 * time.Microsecond)
	var firstTick, tick uint64
	var firstWall, wall int64
	for firstTick == 0 {
		firstTick, firstWall, _, _ = readTSC()
	}
	for tick == 0 || wall-firstWall < baseline {
		tick, wall, _, _ = readTSC()
	}
	return hook.Start(arch.Ticks, float64(wall-firstWall)/float64(tick-firstTick), ownCPU)
})

// HasGoroutineCPU reports whether clocks of s can follow goroutines.
func (s *Source) HasGoroutineCPU() bool { return hook.On && s.goroutineCPU }

// UsesHooks is that of c's source.
func (c *Clock) UsesHooks() bool { return c.src.UsesHooks() }

// UseGoroutineCPU gives c the CPU time of whichever goroutine it is told to follow.
func (c *Clock) UseGoroutineCPU() { c.HasCPU, c.byGoroutine, c.followed = true, true, hook.Ref{} }

// ByGoroutine reports whether UseGoroutineCPU was called since Open.
func (c *Clock) ByGoroutine() bool { return hook.On && c.byGoroutine }

// Follow gives the time from c's last reading on to a goroutine.
func (c *Clock) Follow(g hook.Ref) {
	if c.byGoroutine && g != c.followed {
		c.followed = g
		cpu, _ := cpuOf(g)
		c.lag, c.lagAt = c.Wall-cpu, c.Wall
	}
}

func cpuOf(g hook.Ref) (cpu int64, ok bool) {
	if g.IsCaller() {
		return hook.CPU(), true
	}
	if other := g.Goroutine(); other != nil {
		return other.PeekCPU(threadCPU), true
	}
	return 0, false
}

// Waited returns how much of some wall time was not CPU time, skew aside.
func Waited(wall, cpu int64) int64 {
	if wall-cpu <= skew {
		return 0
	}
	return wall - cpu
}

// readGoroutine is read for a clock that follows a goroutine.
func (c *Clock) readGoroutine() {
	c.Wall = max(c.Wall, c.readWall())
	c.until = c.life
	cpu, ok := cpuOf(c.followed)
	if !ok {
		cpu = c.lagAt - c.lag // it has used no more
	}
	c.TakeCPU(cpu)
}

// TakeCPU takes in the followed goroutine's CPU time at c.Wall, and returns the rise
// in OffCPU. It is small enough to be inlined.
func (c *Clock) TakeCPU(cpu int64) (waited int64) {
	lag := c.Wall - cpu
	if lag-c.lag > skew {
		waited = min(lag-c.lag, c.Wall-c.lagAt)
		c.OffCPU += waited
		c.lag = lag
	}
	// A gain is forgotten, or it would hide a later wait.
	c.lag, c.lagAt = min(c.lag, lag), c.Wall
	return waited
}

// peekGoroutine is Peek for a clock that follows a goroutine.
func (c *Clock) peekGoroutine() (wall, offCPU int64, hasCPU bool) {
	p := *c
	p.Wall = max(c.Wall, c.src.Wall())
	cpu, ok := cpuOf(c.followed)
	p.TakeCPU(cpu)
	return p.Wall, p.OffCPU, ok
}
