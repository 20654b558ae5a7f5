package labels

import (
	"iter"
	"math/bits"
	"slices"
)

// A Metric is something that spans measure. Its number may differ from one
// release to the next, and its name does not.
type Metric uint8

// The metrics that code refers to. Every span has fields for Wall and CPU; the
// others are in its [Values].
const (
	Wall Metric = iota
	CPU
	Cycles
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
	BlockedRecorder
	Allocs
	AllocBytes
)

// A Unit is what a metric counts, spelled as in a pprof profile.
type Unit string

// The units.
const (
	Count       Unit = "count"
	Nanoseconds Unit = "nanoseconds"
	Bytes       Unit = "bytes"
)

// A Group holds the metrics that reports treat alike.
type Group uint8

// The groups.
const (
	// Clocks are Wall and CPU.
	Clocks Group = iota
	// Counters each stand alone.
	Counters
	// Scheduler is the Go scheduler's view. Running, Runnable, Blocked and Syscall
	// add up to wall time, and GCAssist and GCPause overlap those four.
	Scheduler
	// Reasons add up to Blocked.
	Reasons
)

type metricRow struct {
	name  string
	unit  Unit
	group Group
}

// Every column, export and view follows from this table.
var metrics = [...]metricRow{
	Wall:                {"wall", Nanoseconds, Clocks},
	CPU:                 {"cpu", Nanoseconds, Clocks},
	Cycles:              {"cycles", Count, Counters},
	Instructions:        {"instructions", Count, Counters},
	PageFaults:          {"page_faults", Count, Counters},
	VoluntarySwitches:   {"voluntary_switches", Count, Counters},
	InvoluntarySwitches: {"involuntary_switches", Count, Counters},
	Running:             {"running", Nanoseconds, Scheduler},
	Runnable:            {"runnable", Nanoseconds, Scheduler},
	Blocked:             {"blocked", Nanoseconds, Scheduler},
	Syscall:             {"syscall", Nanoseconds, Scheduler},
	GCAssist:            {"gc_assist", Nanoseconds, Scheduler},
	GCPause:             {"gc_pause", Nanoseconds, Scheduler},
	BlockedChannel:      {"blocked_channel", Nanoseconds, Reasons},
	BlockedSelect:       {"blocked_select", Nanoseconds, Reasons},
	BlockedMutex:        {"blocked_mutex", Nanoseconds, Reasons},
	BlockedNetwork:      {"blocked_network", Nanoseconds, Reasons},
	BlockedSleep:        {"blocked_sleep", Nanoseconds, Reasons},
	BlockedGC:           {"blocked_gc", Nanoseconds, Reasons},
	BlockedOther:        {"blocked_other", Nanoseconds, Reasons},
	BlockedRecorder:     {"blocked_recorder", Nanoseconds, Reasons},
	Allocs:              {"allocs", Count, Counters},
	AllocBytes:          {"alloc_bytes", Bytes, Counters},
}

// NumMetrics is one more than the last Metric.
const NumMetrics = Metric(len(metrics))

// MetricNamed returns the metric that has a name, and whether there is one.
func MetricNamed(name string) (Metric, bool) {
	i := slices.IndexFunc(metrics[:], func(r metricRow) bool { return r.name == name })
	return Metric(i), i >= 0
}

// String returns m's name.
func (m Metric) String() string {
	if m >= NumMetrics {
		return "unknown"
	}
	return metrics[m].name
}

// Column returns what m is called where its values are bare numbers: its name,
// and for a time "_ns".
func (m Metric) Column() string {
	if m.Unit() == Nanoseconds {
		return m.String() + "_ns"
	}
	return m.String()
}

// Unit returns what m counts.
func (m Metric) Unit() Unit { return metrics[m].unit }

// Group returns the group that m is in.
func (m Metric) Group() Group { return metrics[m].group }

// Metrics returns the members of g.
func (g Group) Metrics() Metrics { return groups[g] }

var groups = func() (sets [Reasons + 1]Metrics) {
	for m := range NumMetrics {
		sets[m.Group()] |= 1 << m
	}
	return sets
}()

// Metrics is a set of metrics, one bit each.
type Metrics uint64

const allMetrics Metrics = 1<<NumMetrics - 1

// Has reports whether m is in the set.
func (s Metrics) Has(m Metric) bool { return s&(1<<m) != 0 }

// All yields the members in order.
func (s Metrics) All() iter.Seq[Metric] {
	return func(yield func(Metric) bool) {
		for rest := uint64(s & allMetrics); rest != 0; rest &= rest - 1 {
			if !yield(Metric(bits.TrailingZeros64(rest))) {
				return
			}
		}
	}
}

// below counts the members that come before m.
func (s Metrics) below(m Metric) int { return bits.OnesCount64(uint64(s) & (1<<m - 1)) }

// Values holds one span's metrics, but for the [Clocks]. Those not in Known are
// unknown, not zero.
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
