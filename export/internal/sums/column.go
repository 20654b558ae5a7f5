package sums

import (
	"math"
	"slices"

	"github.com/timingview/timingview/labels"
)

// A Column is a value that adds up along a stack: a count, or a self value.
type Column struct {
	Name string
	Unit labels.Unit
	// Total is its sum over all rows. Unknown counts the spans that lack the value,
	// and add nothing to it.
	Total   labels.Sum
	Unknown int64

	value func(*labels.Stats) (_ labels.Sum, spans int64)
}

func (c *Column) read(r *Row) (value labels.Sum, unknown int64) {
	value, spans := c.value(&r.Stats)
	unknown = r.Count - spans
	if r.earlier != nil {
		before, spans := c.value(r.earlier)
		value, unknown = value.Sub(before), unknown-(r.earlier.Count-spans)
	}
	if value.High < 0 {
		value = labels.Sum{}
	}
	return value, unknown
}

// Of returns the column's value in a row. It is never negative.
func (c *Column) Of(r *Row) labels.Sum {
	value, _ := c.read(r)
	return value
}

func selfOf(m labels.Metric) Column {
	return Column{Name: m.String(), Unit: m.Unit(), value: func(s *labels.Stats) (labels.Sum, int64) {
		sums := s.Measure(m)
		return sums.Self, sums.SelfCount
	}}
}

func calls(s *labels.Stats) (labels.Sum, int64) { return labels.SumOf(s.Count), s.Count }

// isExact reports whether a field of Stats has the whole sum. That is quicker to read than a Measure.
func isExact(field int64) bool { return 0 < field && field < math.MaxInt64 }

func selfCPU(s *labels.Stats) (labels.Sum, int64) {
	if isExact(s.SelfCPU) && s.HasSelfCPU() {
		return labels.SumOf(s.SelfCPU), s.Count
	}
	sums := s.Measure(labels.CPU)
	return sums.Self, sums.SelfCount
}

func offCPU(s *labels.Stats) (labels.Sum, int64) {
	switch {
	case !s.HasSelfCPU():
		return labels.Sum{}, 0
	case isExact(s.Self) && isExact(s.SelfCPU):
		return labels.SumOf(s.Self - s.SelfCPU), s.Count
	}
	return s.Measure(labels.Wall).Self.Sub(s.Measure(labels.CPU).Self), s.Count
}

// Columns returns calls, cpu, wall, off_cpu and the metrics, in that order, less
// those that were measured for no span.
func (t *Table) Columns() []Column {
	var metrics labels.Metrics
	cpu := len(t.Rows) == 0
	for _, r := range t.Rows {
		metrics, cpu = metrics|r.Metrics(), cpu || r.SelfCPU != labels.Unknown && r.Count > 0
	}
	columns := []Column{{Name: "calls", Unit: labels.Count, value: calls}, selfOf(labels.Wall)}
	if cpu {
		columns = slices.Insert(columns, 1, Column{Name: labels.CPU.String(), Unit: labels.Nanoseconds, value: selfCPU})
		columns = append(columns, Column{Name: "off_cpu", Unit: labels.Nanoseconds, value: offCPU})
	}
	for m := range metrics.All() {
		columns = append(columns, selfOf(m))
	}
	return columns
}

// Add adds one row to Total and Unknown.
func (c *Column) Add(r *Row) {
	value, unknown := c.read(r)
	c.Total, c.Unknown = c.Total.Add(value), c.Unknown+unknown
}
