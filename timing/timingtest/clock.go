// Package timingtest helps to test code that records spans.
package timingtest

import (
	"sync"
	"time"
)

// A Clock is a fake clock for [timing.WithClock]. It starts at zero and moves
// only when told to. All tracks of a recorder share it. It is safe for
// concurrent use.
type Clock struct {
	mu        sync.Mutex
	wall, cpu time.Duration
}

// NewClock returns a clock at zero.
func NewClock() *Clock { return new(Clock) }

// Run passes time on the processor: it advances both CPU time and wall time.
func (c *Clock) Run(d time.Duration) { c.advance(d, d) }

// Wait passes time off the processor: it advances only wall time.
func (c *Clock) Wait(d time.Duration) { c.advance(d, 0) }

func (c *Clock) advance(wall, cpu time.Duration) {
	c.mu.Lock()
	defer c.mu.Unlock()
	c.wall += wall
	c.cpu += cpu
}

// Now returns wall time and CPU time.
func (c *Clock) Now() (wall, cpu time.Duration) {
	c.mu.Lock()
	defer c.mu.Unlock()
	return c.wall, c.cpu
}
