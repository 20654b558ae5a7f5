package labels

import "iter"

// A Metric is something that a span may measure besides wall and CPU time.
type Metric uint8

// The metrics. Their values are part of the trace.bin format.
//
// Running, Runnable, Blocked and Syscall are the Go scheduler's view, and add
// up to wall time. The reasons from BlockedChannel to BlockedOther add up to
// Blocked. GCAssist and GCPause overlap the four.
const (
	Cycles Metric = iota
	Instructions
	PageFaults
	VoluntarySwitches
	InvoluntarySwitches
	Running
	Runnable
	Blocked
	Syscall
	GCAssist
	GCPause
	BlockedChannel
	BlockedSelect
	BlockedMutex
	BlockedNetwork
	BlockedSleep
	BlockedGC
	BlockedOther

	// NumMetrics is one more than the last Metric.
	NumMetrics
)

var metricNames = [NumMetrics]string{
	"cycles", "instructions", "page_faults", "voluntary_switches", "involuntary_switches",
	"running", "runnable", "blocked", "syscall", "gc_assist", "gc_pause",
	"blocked_channel", "blocked_select", "blocked_mutex", "blocked_network",
	"blocked_sleep", "blocked_gc", "blocked_other",
}

// String returns the name that m has in columns and exports, without a unit.
func (m Metric) String() string {
	if m >= NumMetrics {
		return "unknown"
	}
	return metricNames[m]
}

// IsTime reports whether m is in nanoseconds. The others are counts.
func (m Metric) IsTime() bool { return m >= Running }

// Metrics is a set of metrics, one bit each.
type Metrics uint32

// Has reports whether m is in the set.
func (s Metrics) Has(m Metric) bool { return s&(1<<m) != 0 }

// All yields the members in order.
func (s Metrics) All() iter.Seq[Metric] {
	return func(yield func(Metric) bool) {
		for m := Metric(0); m < NumMetrics && s>>m != 0; m++ {
			if s.Has(m) && !yield(m) {
				return
			}
		}
	}
}

// Values holds one span's metrics. Those not in Known are unknown, not zero.
type Values struct {
	Known Metrics
	Total [NumMetrics]int64
	Self  [NumMetrics]int64
}

// Set records a metric.
func (v *Values) Set(m Metric, total, self int64) {
	v.Known |= 1 << m
	v.Total[m], v.Self[m] = total, self
}
