package diff

import (
	"math"

	"github.com/timingview/timingview/labels"
)

// A Cause is what explains most of a change.
type Cause string

// The causes. Waiting is wall time less CPU time. Calls are only slower or faster if
// nothing more is known. The last two are for a metric that is no time.
const (
	MoreCPU        Cause = "more CPU"
	LessCPU        Cause = "less CPU"
	MoreAllocation Cause = "more allocation"
	LessAllocation Cause = "less allocation"
	MoreWaiting    Cause = "more waiting"
	LessWaiting    Cause = "less waiting"
	MoreCalls      Cause = "more calls"
	FewerCalls     Cause = "fewer calls"
	SlowerCalls    Cause = "slower calls"
	FasterCalls    Cause = "faster calls"
	MorePerCall    Cause = "more per call"
	LessPerCall    Cause = "less per call"
)

var opposites = map[Cause]Cause{
	MoreCPU: LessCPU, MoreAllocation: LessAllocation, MoreWaiting: LessWaiting,
	MoreCalls: FewerCalls, SlowerCalls: FasterCalls, MorePerCall: LessPerCall,
}

// An inquiry splits a change into parts. Each is positive if it goes the way of the
// whole: that of the calls added, at the old cost each, and what is beyond those.
type inquiry struct {
	*Change
	sign       float64
	addedCalls float64 // as a share of the old ones
}

// explain sets Cause and Detail.
func (c *Change) explain(sign float64, cpuChanged bool) {
	in := inquiry{Change: c, sign: sign}
	c.Cause = MoreCalls
	if before := in.sumOf(oldSide, callCount); before > 0 {
		in.addedCalls = in.sumOf(newSide, callCount)/before - 1
		c.Cause = in.causeOfGrowth(cpuChanged)
	}
	if sign < 0 {
		c.Cause = opposites[c.Cause]
	}
}

func (in *inquiry) sumOf(side int, f figure) float64 {
	if in.ByCall || in.program.Stat.Quantile() > 0 {
		return in.usual(side, f)
	}
	return in.median(side, f)
}

func (in *inquiry) beyondCalls(f figure) float64 {
	return in.sign * (in.sumOf(newSide, f) - (1+in.addedCalls)*in.sumOf(oldSide, f))
}

// causeOfGrowth takes a change in either direction for growth.
func (in *inquiry) causeOfGrowth(cpuChanged bool) Cause {
	m := in.program.Metric
	own := figure{m, self, Sum}
	ofCalls := in.sign * in.addedCalls * in.sumOf(oldSide, own)
	if in.ByCall || in.program.Stat.Quantile() > 0 {
		ofCalls = math.Inf(-1)
	}
	cpu, waiting := in.beyondCalls(selfCPUTime), 0.0
	if m == labels.Wall {
		cpu, waiting = in.lessQueueing(cpu, in.beyondCalls(waitingTime), cpuChanged)
	}
	cpuUnknown := m > labels.CPU || math.IsNaN(cpu) || in.program.Stat.Quantile() > 0
	switch {
	case cpuUnknown && ofCalls >= in.beyondCalls(own), !cpuUnknown && ofCalls >= max(cpu, waiting):
		return MoreCalls
	case m.Unit() != labels.Nanoseconds:
		return MorePerCall
	case cpuUnknown && m == labels.Wall && in.allocates(own):
		return MoreAllocation
	case cpuUnknown:
		return SlowerCalls
	case cpu >= waiting && in.allocates(selfCPUTime):
		return MoreAllocation
	case cpu >= waiting:
		in.detail(in.beyondCalls(selfCPUTime), 1<<labels.GCAssist)
		return MoreCPU
	}
	in.detail(waiting, 1<<labels.GCPause)
	in.detail(waiting, 1<<labels.Runnable|1<<labels.Syscall|labels.Reasons.Metrics())
	in.detail(waiting, 1<<labels.Blocked)
	return MoreWaiting
}

// lessQueueing takes out of a change in waiting what is only a busy machine's answer to
// a change in CPU time.
func (in *inquiry) lessQueueing(cpu, waiting float64, cpuChanged bool) (_, _ float64) {
	if !cpuChanged || !(cpu > 0) {
		return cpu, waiting
	}
	tested := in.program.tellsNoise()
	switch {
	case in.program.queue.explains(in.Change) && (!tested || cpu > in.Old.SelfCPU/10):
		return cpu, 0
	case tested && in.logs(nil, waitingTime.perCall()).rising().chance(2) > alpha:
		return cpu, 0
	case in.looksPreempted():
		queued := min(cpu/in.Old.SelfCPU*in.median(oldSide, waitingTime), max(waiting, 0))
		return cpu + queued, waiting - queued
	}
	return cpu, waiting
}

// looksPreempted reports whether the old runs computed for a fair part of the time, and
// did not wait steadily for the rest, as a sleep does. One run does not show that.
func (c *Change) looksPreempted() bool {
	waits := c.values(nil, oldSide, waitingTime)
	return c.Old.SelfCPU > c.Old.Self/10 && (len(waits) == 1 || waits[len(waits)-1] > 1.2*waits[0])
}

// What an allocation and a byte cost at the least, in nanoseconds, with the collector's
// share. Often it is several times as much.
var allocationCosts = [...]struct {
	metric labels.Metric
	cost   float64
}{{labels.Allocs, 20}, {labels.AllocBytes, 0.1}}

// allocates reports whether allocation changed enough to explain the change in a time,
// and then sets Detail.
func (in *inquiry) allocates(time figure) bool {
	var all, most float64
	detail := ""
	for _, a := range allocationCosts {
		f := figure{a.metric, self, Sum}
		change := in.beyondCalls(f)
		if change > in.sumOf(oldSide, f)*(1+in.addedCalls)/20 {
			all += a.cost * change
			if a.cost*change > most {
				most, detail = a.cost*change, a.metric.String()
			}
		}
	}
	if all == 0 || all < in.beyondCalls(time)/8 {
		return false
	}
	in.Detail = detail
	return true
}

// detail names the metric that grew most, if it is at least half of a part of
// the change and Detail is not yet set.
func (in *inquiry) detail(part float64, metrics labels.Metrics) {
	if in.Detail != "" {
		return
	}
	most := part / 2
	for m := range metrics.All() {
		if growth := in.beyondCalls(figure{m, self, Sum}); growth >= most {
			most, in.Detail = growth, m.String()
		}
	}
}
