package sums

import (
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

func offCPU(s *labels.Stats) (labels.Sum, int64) {
	if !s.HasSelfCPU() {
		return labels.Sum{}, 0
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
		columns = slices.Insert(columns, 1, selfOf(labels.CPU))
		columns = append(columns, Column{Name: "off_cpu", Unit: labels.Nanoseconds, value: offCPU})
	}
	for m := range metrics.All() {
		columns = append(columns, selfOf(m))
	}
	return columns
}

// Sum sets Total and Unknown.
func (c *Column) Sum(rows []*Row) {
	for _, r := range rows {
		value, unknown := c.read(r)
		c.Total, c.Unknown = c.Total.Add(value), c.Unknown+unknown
	}
}
