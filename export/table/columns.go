package table

import (
	"cmp"
	"fmt"
	"slices"
	"strings"

	"github.com/timingview/timingview/labels"
	"github.com/timingview/timingview/timing/tree"
)

// A column reads one value of a row, and whether it is known. Sums stay
// integers, since a float64 is exact only up to 104 days of nanoseconds.
type column struct {
	name    string
	integer func(*labels.Stats) (int64, bool)
	real    func(*labels.Stats) (float64, bool)
}

const schedulerMetrics labels.Metrics = 1<<labels.Running | 1<<labels.Runnable | 1<<labels.Blocked |
	1<<labels.Syscall | 1<<labels.GCAssist | 1<<labels.GCPause

// columnsFor returns the columns after the first, for a table with these metrics.
func columnsFor(metrics labels.Metrics) []column {
	sum := func(name string, of func(*labels.Stats) (int64, bool)) column {
		return column{name: name, integer: of}
	}
	columns := []column{
		sum("count", func(s *labels.Stats) (int64, bool) { return s.Count, true }),
		sum("wall_ns", func(s *labels.Stats) (int64, bool) { return s.Wall, s.Count > 0 && s.Wall >= 0 }),
		sum("self_wall_ns", func(s *labels.Stats) (int64, bool) { return s.Self, s.Count > 0 && s.Self >= 0 }),
		sum("cpu_ns", func(s *labels.Stats) (int64, bool) { return s.CPU, s.HasCPU() }),
		sum("self_cpu_ns", func(s *labels.Stats) (int64, bool) { return s.SelfCPU, s.HasSelfCPU() }),
		sum("iterations", func(s *labels.Stats) (int64, bool) { return s.PerIteration.Iterations, true }),
	}
	columns = append(columns, spread("wall_ns", func(s *labels.Stats) labels.Spread { return s.PerIteration })...)
	if metrics&schedulerMetrics != 0 {
		for m := range schedulerMetrics.All() {
			columns = append(columns, metricSum(m, false))
		}
	}
	columns = append(columns, quantile(50), quantile(90), quantile(99),
		sum("open", func(s *labels.Stats) (int64, bool) { return s.Flagged(labels.Open), true }),
		sum("forced", func(s *labels.Stats) (int64, bool) { return s.Flagged(labels.Forced), true }),
		sum("concurrent", func(s *labels.Stats) (int64, bool) { return s.Flagged(labels.Concurrent), true }))
	for m := range metrics.All() {
		if !schedulerMetrics.Has(m) {
			columns = append(columns, metricSum(m, false))
		}
		columns = append(columns, metricSum(m, true))
		columns = append(columns, spread(metricName(m), func(s *labels.Stats) labels.Spread {
			ms := s.Measure(m)
			return ms.PerIteration
		})...)
	}
	return columns
}

func metricName(m labels.Metric) string {
	if m.Unit() == labels.Nanoseconds {
		return m.String() + "_ns"
	}
	return m.String()
}

// metricSum is known only where every span has the metric.
func metricSum(m labels.Metric, self bool) column {
	name := metricName(m)
	if self {
		name = "self_" + name
	}
	return column{name: name, integer: func(s *labels.Stats) (int64, bool) {
		ms := s.Measure(m)
		ok := ms.Count > 0
		if self {
			return ms.Self.Int64(), ok && ms.Count == s.Count
		}
		return ms.Total.Int64(), ok && ms.Count == s.Count
	}}
}

func spread(name string, of func(*labels.Stats) labels.Spread) []column {
	part := func(prefix string, pick func(labels.Spread) float64) column {
		return column{name: prefix + name, real: func(s *labels.Stats) (float64, bool) {
			p := of(s)
			return pick(p), p.Iterations > 0
		}}
	}
	return []column{
		part("min_", func(p labels.Spread) float64 { return p.Min }),
		part("avg_", labels.Spread.Avg),
		part("max_", func(p labels.Spread) float64 { return p.Max }),
	}
}

func quantile(percent int) column {
	return column{name: fmt.Sprintf("p%d_wall_ns", percent), real: func(s *labels.Stats) (float64, bool) {
		return s.Quantile(float64(percent) / 100)
	}}
}

func (c column) value(s *labels.Stats) (float64, bool) {
	if c.real != nil {
		return c.real(s)
	}
	n, ok := c.integer(s)
	return float64(n), ok
}

func (c column) write(w *Writer, s *labels.Stats) {
	if c.real != nil {
		if v, ok := c.real(s); ok {
			w.Float(v)
			return
		}
	} else if n, ok := c.integer(s); ok {
		w.Int(n)
		return
	}
	w.Unknown()
}

func metricsOf(rows []tree.Row) (set labels.Metrics) {
	for i := range rows {
		set |= rows[i].Metrics()
	}
	return set
}

// Sort orders rows by a column of [Top]: by name rising, by any other falling,
// with unknown values last and ties by name. The "_ns" or "_wall_ns" that ends a
// column's name may be left out, as in "self", "cpu" and "p99".
func Sort(rows []tree.Row, by string) error {
	type key struct {
		value float64
		row   int
	}
	keys := make([]key, len(rows))
	for i := range keys {
		keys[i].row = i
	}
	if by != "name" {
		c, err := findColumn(columnsFor(metricsOf(rows)), by)
		if err != nil {
			return err
		}
		for i := range keys {
			keys[i].value = -1
			if v, ok := c.value(&rows[i].Stats); ok {
				keys[i].value = v
			}
		}
	}
	slices.SortFunc(keys, func(a, b key) int {
		if a.value != b.value {
			return cmp.Compare(b.value, a.value)
		}
		return strings.Compare(rows[a.row].Name, rows[b.row].Name)
	})
	// Rows are large, so each moves once, along the cycles of the permutation.
	for start := range keys {
		held, at := rows[start], start
		for keys[at].row != start && keys[at].row != at {
			from := keys[at].row
			rows[at], keys[at].row = rows[from], at
			at = from
		}
		rows[at], keys[at].row = held, at
	}
	return nil
}

func findColumn(columns []column, name string) (column, error) {
	names := []string{"name"}
	for _, c := range columns {
		if c.name == name || c.name == name+"_ns" || c.name == name+"_wall_ns" {
			return c, nil
		}
		names = append(names, c.name)
	}
	return column{}, fmt.Errorf("no column %q to sort by: there are %s", name, strings.Join(names, ", "))
}
