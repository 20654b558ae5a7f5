package sums

import "github.com/timingview/timingview/labels"

// A Column is a value that adds up along a stack: a count, or a self time.
type Column struct {
	Name   string
	IsTime bool
	// Unknown counts the spans that lack the value, and add nothing to it.
	Unknown int64

	value func(*Row) int64
}

// Of returns the column's value in a row. It is never negative.
func (c *Column) Of(r *Row) int64 { return max(c.value(r), 0) }

// Columns returns calls, cpu, wall, off_cpu and the metrics, in that order, less
// those that were measured for no span.
func (t *Table) Columns() []Column {
	var spans, noCPU int64
	var hasCPU bool
	var metrics labels.Metrics
	var measured [labels.NumMetrics]int64
	for _, r := range t.Rows {
		spans += r.Count
		noCPU += r.NoSelfCPU
		// In a difference of two trees, a span may add time and no count.
		hasCPU = hasCPU || r.NoSelfCPU < r.Count || r.SelfCPU > 0
		for m := labels.Metric(0); r.Metrics != nil && m < labels.NumMetrics; m++ {
			if r.Metrics[m] != (Metric{}) {
				metrics |= 1 << m
				measured[m] += r.Metrics[m].Count
			}
		}
	}
	calls := Column{"calls", false, 0, func(r *Row) int64 { return r.Count }}
	cpu := Column{"cpu", true, noCPU, func(r *Row) int64 { return r.SelfCPU }}
	wall := Column{"wall", true, 0, func(r *Row) int64 { return r.Self }}
	off := Column{"off_cpu", true, noCPU, func(r *Row) int64 { return r.OffCPU }}
	columns := []Column{calls, cpu, wall, off}
	if !hasCPU && noCPU > 0 {
		columns = []Column{calls, wall}
	}
	for m := range metrics.All() {
		columns = append(columns, Column{m.String(), m.Unit() == labels.Nanoseconds, spans - measured[m], func(r *Row) int64 {
			if r.Metrics == nil {
				return 0
			}
			return r.Metrics[m].Self
		}})
	}
	return columns
}
