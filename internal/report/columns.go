package report

import (
	"cmp"
	"fmt"
	"iter"
	"math"
	"slices"
	"strings"

	"github.com/timingview/timingview/labels"
	"github.com/timingview/timingview/timing/tree"
)

// A Column reads one value of a row: a sum, or else a real number that is NaN if
// it is unknown.
type Column struct {
	Name string
	Sum  func(*labels.Stats) Figure
	Real func(*labels.Stats) float64
}

// Columns returns those of a table of some rows, after the first that names them.
func Columns(rows iter.Seq[*labels.Stats]) []Column {
	var metrics, ranked labels.Metrics // ranked have quantiles
	var bounds bool
	for s := range rows {
		metrics |= s.Metrics()
		bounds = bounds || Total(s, labels.Wall).AtLeast()
		for m := range ((1<<labels.CPU | s.Metrics()) &^ ranked).All() {
			if _, known := s.QuantileOf(m, 0); known {
				ranked |= 1 << m
			}
		}
	}
	columns := []Column{
		count("count", func(s *labels.Stats) int64 { return s.Count }),
		sum("", labels.Wall, Total), sum("self_", labels.Wall, Self),
		sum("", labels.CPU, Total), sum("self_", labels.CPU, Self),
		count("iterations", func(s *labels.Stats) int64 { return s.PerIteration.Iterations }),
	}
	columns = append(columns, spread(labels.Wall)...)
	scheduler := labels.Scheduler.Metrics()
	if metrics&scheduler != 0 {
		for m := range scheduler.All() {
			columns = append(columns, sum("", m, Total))
		}
	}
	columns = append(append(columns, quantiles(labels.Wall)...),
		flagged("open", labels.Open), flagged("forced", labels.Forced), flagged("concurrent", labels.Concurrent))
	for m := range metrics.All() {
		if !scheduler.Has(m) {
			columns = append(columns, sum("", m, Total))
		}
		columns = append(append(columns, sum("self_", m, Self)), spread(m)...)
	}
	if ranked.Has(labels.CPU) {
		columns = append(columns, spread(labels.CPU)...)
	}
	for m := range ranked.All() {
		columns = append(columns, quantiles(m)...)
	}
	if bounds {
		columns = append(columns, count("lower_bound", func(s *labels.Stats) int64 {
			if Total(s, labels.Wall).AtLeast() {
				return 1
			}
			return 0
		}))
	}
	return columns
}

func count(name string, of func(*labels.Stats) int64) Column {
	return Column{Name: name, Sum: func(s *labels.Stats) Figure { return Figure{Sum: labels.SumOf(of(s)), Known: true} }}
}

func flagged(name string, f labels.Flags) Column {
	return count(name, func(s *labels.Stats) int64 { return s.Flagged(f) })
}

// sum is known only where every span has the metric. For wall time a part will do,
// since the column lower_bound tells.
func sum(prefix string, m labels.Metric, of func(*labels.Stats, labels.Metric) Figure) Column {
	return Column{Name: prefix + m.Column(), Sum: func(s *labels.Stats) Figure {
		if f := of(s, m); m == labels.Wall || f.Whole() {
			return f
		}
		return Figure{}
	}}
}

func spread(m labels.Metric) []Column {
	part := func(prefix string, pick func(labels.Spread) float64) Column {
		return Column{Name: prefix + m.Column(), Real: func(s *labels.Stats) float64 {
			each := s.PerIteration
			if m != labels.Wall {
				each = s.Measure(m).PerIteration
			}
			if each.Iterations == 0 {
				return math.NaN()
			}
			return pick(each)
		}}
	}
	return []Column{
		part("min_", func(p labels.Spread) float64 { return p.Min }),
		part("avg_", labels.Spread.Avg),
		part("max_", func(p labels.Spread) float64 { return p.Max }),
	}
}

func quantiles(m labels.Metric) (columns []Column) {
	for _, percent := range []int{50, 90, 99} {
		columns = append(columns, Column{Name: fmt.Sprintf("p%d_%s", percent, m.Column()), Real: func(s *labels.Stats) float64 {
			if v, ok := s.QuantileOf(m, float64(percent)/100); ok {
				return v
			}
			return math.NaN()
		}})
	}
	return columns
}

// Distribution returns the columns that describe a metric per iteration, in the order of
// [Statistics].
func Distribution(m labels.Metric) []Column { return append(spread(m), quantiles(m)...) }

// Statistics are how the names of the columns of a [Distribution] begin.
var Statistics = []string{"min", "avg", "max", "p50", "p90", "p99"}

// StatsOf yields the sums of each row.
func StatsOf(rows []tree.Row) iter.Seq[*labels.Stats] {
	return func(yield func(*labels.Stats) bool) {
		for i := 0; i < len(rows) && yield(&rows[i].Stats); {
			i++
		}
	}
}

// find returns the column of a name. The "_ns" or "_wall_ns" that ends it may be
// left out, as in "self", "cpu" and "p99".
func find(columns []Column, name string) (Column, error) {
	names := []string{"name"}
	for _, c := range columns {
		if c.Name == name || c.Name == name+"_ns" || c.Name == name+"_wall_ns" {
			return c, nil
		}
		names = append(names, c.Name)
	}
	return Column{}, fmt.Errorf("no column %q to sort by: there are %s", name, strings.Join(names, ", "))
}

// Sort orders rows by name rising, or by any column falling, with unknown values
// last and ties by name. By a time, the rows that stopped names come first: theirs
// may be any. See [Stopped].
func Sort(rows []tree.Row, by string, stopped map[string]bool) error {
	type key struct {
		value float64
		name  string // at hand, since most of a million rows tie
		row   int
	}
	keys := make([]key, len(rows))
	for i := range keys {
		keys[i].name, keys[i].row = rows[i].Name, i
	}
	if by != "name" {
		c, err := find(Columns(StatsOf(rows)), by)
		if err != nil {
			return err
		}
		for i := range keys {
			keys[i].value = math.NaN() // which is below any number
			if strings.HasSuffix(c.Name, "_ns") && stopped[rows[i].Name] {
				keys[i].value = math.Inf(1)
			} else if c.Real != nil {
				keys[i].value = c.Real(&rows[i].Stats)
			} else if f := c.Sum(&rows[i].Stats); f.Known {
				keys[i].value = f.Float64()
			}
		}
	}
	slices.SortFunc(keys, func(a, b key) int {
		if order := cmp.Compare(b.value, a.value); order != 0 {
			return order
		}
		return strings.Compare(a.name, b.name)
	})
	// Each row moves once, along the cycles of the permutation.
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
