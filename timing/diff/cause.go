package diff

import (
	"math"

	"github.com/timingview/timingview/labels"
)

// A Cause is what explains most of a change in self time: "more CPU", "more
// waiting", "more calls" or "slower calls", or their opposites "less CPU", "less
// waiting", "fewer calls" and "faster calls". Waiting is wall time less CPU time.
// Calls are only slower or faster if CPU time is unknown.
type Cause string

// explain splits a change into three parts, and names the largest in the
// direction of sign: that of the calls added, at the old time each, and those of
// CPU time and waiting beyond what the added calls explain.
func (c *Change) explain(sign float64, tested bool) {
	name := func(more, less Cause) {
		c.Cause = more
		if sign < 0 {
			c.Cause = less
		}
	}
	growth := 0.0
	if before := c.median(0, calls); before > 0 {
		growth = c.delta(calls) / before
	} else if c.delta(calls) > 0 {
		name("more calls", "fewer calls")
		return
	}
	beyondCalls := func(q quantity) float64 { return sign * (c.delta(q) - growth*c.median(0, q)) }
	byCalls := sign * growth * c.Old.Self
	cpu, waiting := beyondCalls(c.selfCPU), beyondCalls(c.selfWaiting)
	if tested && c.p[selfCPU] <= alpha && cpu > 0 {
		// On a busy machine waiting swings widely, and must not outvote a sure change.
		if c.pValue(c.selfWaiting, 1) > alpha {
			waiting = 0
		} else if c.looksPreempted() {
			queued := min(cpu/c.Old.SelfCPU*c.median(0, c.selfWaiting), max(waiting, 0))
			cpu, waiting = cpu+queued, waiting-queued
		}
	}
	switch {
	case math.IsNaN(cpu) && beyondCalls(self) > byCalls:
		name("slower calls", "faster calls")
	case math.IsNaN(cpu) || byCalls >= max(cpu, waiting):
		name("more calls", "fewer calls")
	case cpu >= waiting:
		name("more CPU", "less CPU")
		c.detail(beyondCalls(c.selfCPU), beyondCalls, 1<<labels.GCAssist)
	default:
		name("more waiting", "less waiting")
		c.detail(waiting, beyondCalls, 1<<labels.GCPause)
		c.detail(waiting, beyondCalls, 1<<labels.Runnable|1<<labels.Syscall|labels.Reasons.Metrics())
		c.detail(waiting, beyondCalls, 1<<labels.Blocked)
	}
}

// looksPreempted reports whether the old runs computed for a fair part of the
// time, and waited erratically for the rest. That is a queue for a processor, and
// it grows in step with CPU time; a sleep is steady.
func (c *Change) looksPreempted() bool {
	waits := c.values(nil, 0, c.selfWaiting)
	return c.Old.SelfCPU > c.Old.Self/10 && waits[len(waits)-1] > 1.2*waits[0]
}

// detail names the metric that grew most, if it is at least half of a part of
// the change and Detail is not yet set.
func (c *Change) detail(part float64, grew func(quantity) float64, metrics labels.Metrics) {
	if c.Detail != "" {
		return
	}
	most := part / 2
	for m := range metrics.All() {
		growth := grew(func(s *labels.Stats) float64 {
			return known(s.Measure(m).Self, s.Metrics().Has(labels.Running))
		})
		if growth >= most {
			most, c.Detail = growth, m.String()
		}
	}
}
