package wire

import (
	"iter"
	"math/bits"

	"github.com/timingview/timingview/labels"
)

// metricBits has the metric that each bit of a set stands for in one file.
type metricBits [64]labels.Metric

// noMetric stands for a metric of a later release.
const noMetric = labels.NumMetrics

func metricNamed(name string) labels.Metric {
	if m, ok := labels.MetricNamed(name); ok {
		return m
	}
	return noMetric
}

func bitsOf(name func(bit int) string) (set metricBits) {
	for i := range set {
		set[i] = metricNamed(name(i))
	}
	return set
}

var ownMetrics = bitsOf(func(bit int) string { return labels.Metric(bit).String() })

// Version 1 does not name its metrics.
var v1Metrics = bitsOf(func(bit int) string {
	return [64]string{
		"cycles", "instructions", "page_faults", "voluntary_switches", "involuntary_switches",
		"running", "runnable", "blocked", "syscall", "gc_assist", "gc_pause", "blocked_channel",
		"blocked_select", "blocked_mutex", "blocked_network", "blocked_sleep", "blocked_gc", "blocked_other",
	}[bit]
})

// metricsOf yields a metric for each bit of a set: noMetric, for one whose values
// are to be read and left out.
func (d *Decoder) metricsOf(set uint64) iter.Seq[labels.Metric] {
	return func(yield func(labels.Metric) bool) {
		for ; set != 0; set &= set - 1 {
			m := d.metrics[bits.TrailingZeros64(set)]
			if m == noMetric {
				d.Skipped++
			}
			if !yield(m) {
				return
			}
		}
	}
}

// inValues reports whether a span keeps m in its Values.
func inValues(m labels.Metric) bool { return m != noMetric && m.Group() != labels.Clocks }

func appendValues(b []byte, set labels.Metrics, v *labels.Values) []byte {
	b = AppendUints(b, uint64(set))
	for m := range set.All() {
		b = AppendInts(b, v.Total[m], v.Self[m])
	}
	return b
}

// values fills v and returns it, or returns nil if there are no metrics.
func (d *Decoder) values(r *reader, v *labels.Values) *labels.Values {
	set := r.uint()
	if set == 0 {
		return nil
	}
	*v = labels.Values{}
	for m := range d.metricsOf(set) {
		if total, self := r.int(), r.int(); inValues(m) {
			v.Set(m, total, self)
		}
	}
	return v
}
