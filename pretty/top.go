package pretty

import (
	"io"
	"math"
	"strconv"
	"strings"

	"github.com/timingview/timingview/labels"
	"github.com/timingview/timingview/timing/tree"
)

// Top prints the rows of [tree.Tree.Flat] as an aligned table, in the order
// given. The share is of the self time of all rows. Minimum, mean, maximum and
// percentiles are of wall time per iteration. A column that no row has a value
// for is left out. The Go scheduler's split, with the main reason for blocking,
// takes the room of all those statistics but the mean and the 99th percentile.
func Top(w io.Writer, rows []tree.Row, opts ...Option) error {
	s := styleOf(opts)
	fields := s.topFields(rows)
	columns := make([]Column, len(fields))
	for i, f := range fields {
		columns[i] = Column{f.title, i == len(fields)-1}
	}
	cells := make([]string, len(fields))
	return Table(w, columns, func(yield func([]string) bool) {
		for r := range s.first(rows) {
			for i, f := range fields {
				cells[i] = f.cell(&rows[r])
			}
			if !yield(cells) {
				return
			}
		}
	}, opts...)
}

func (s style) first(rows []tree.Row) []tree.Row {
	if s.limit > 0 && s.limit < len(rows) {
		return rows[:s.limit]
	}
	return rows
}

type field struct {
	title string
	cell  func(*tree.Row) string
}

func (s style) topFields(rows []tree.Row) []field {
	var whole int64
	var cpu, batches bool
	var metrics labels.Metrics
	for i := range rows {
		r := &rows[i]
		e := entryOfStats(&r.Stats, false)
		whole += r.Self
		cpu = cpu || r.HasCPU()
		batches = batches || e.iterations > 0
		metrics |= e.known
	}
	fields := []field{
		{"self", func(r *tree.Row) string { return s.duration(r.Self) }},
		{"self%", func(r *tree.Row) string { return percent(r.Self, whole) }},
		{"wall", func(r *tree.Row) string { return s.duration(r.Wall) }},
	}
	if cpu {
		fields = append(fields, s.cpuField("self_cpu", true), s.cpuField("cpu", false))
	}
	fields = append(fields, field{"count", func(r *tree.Row) string { return count(r.Count) }})
	if batches {
		fields = append(fields, field{"iterations", func(r *tree.Row) string {
			return count(r.PerIteration.Iterations)
		}})
	}
	if metrics.Has(labels.Running) {
		fields = append(fields, s.spreadField("avg", labels.Spread.Avg), s.quantileField("p99", 0.99))
	} else {
		fields = append(fields,
			s.spreadField("min", func(p labels.Spread) float64 { return p.Min }),
			s.spreadField("avg", labels.Spread.Avg),
			s.spreadField("max", func(p labels.Spread) float64 { return p.Max }),
			s.quantileField("p50", 0.5), s.quantileField("p90", 0.9), s.quantileField("p99", 0.99))
	}
	for m := range (metrics &^ reasons).All() {
		fields = append(fields, s.metricField(m))
		if m == labels.Blocked && metrics&reasons != 0 {
			fields = append(fields, field{"blocked_on", mainReason})
		}
	}
	return append(fields, field{"name", func(r *tree.Row) string { return label(r.Name) }})
}

func count(n int64) string { return strconv.FormatInt(n, 10) }

func (s style) cpuField(title string, self bool) field {
	return field{title, func(r *tree.Row) string {
		e := entryOfStats(&r.Stats, self)
		return string(s.appendCPU(nil, &e))
	}}
}

func (s style) spreadField(title string, of func(labels.Spread) float64) field {
	return field{title, func(r *tree.Row) string {
		if r.PerIteration.Iterations == 0 {
			return unknown
		}
		return s.duration(int64(math.Round(of(r.PerIteration))))
	}}
}

func (s style) quantileField(title string, q float64) field {
	return field{title, func(r *tree.Row) string {
		if v, ok := r.Quantile(q); ok {
			return s.duration(int64(math.Round(v)))
		}
		return unknown
	}}
}

func (s style) metricField(m labels.Metric) field {
	return field{m.String(), func(r *tree.Row) string {
		if ms := r.Measure(m); ms.Count > 0 {
			return s.total(m, ms.Total.Int64(), ms.Count < r.Count)
		}
		return unknown
	}}
}

// mainReason says what a row's spans blocked on most, and its share of that time.
func mainReason(r *tree.Row) string {
	blocked := r.Measure(labels.Blocked)
	text, most := unknown, int64(0)
	for m := range reasons.All() {
		if ms := r.Measure(m); ms.Total.Int64() > most {
			most = ms.Total.Int64()
			text = strings.TrimPrefix(m.String(), "blocked_") + " " + percent(most, blocked.Total.Int64())
		}
	}
	return text
}

// Iterations prints benchmark statistics: for each row's wall time and each of
// its counters, the iterations that finished, their sum, and the minimum, mean
// and maximum per iteration.
func Iterations(w io.Writer, rows []tree.Row, opts ...Option) error {
	s := styleOf(opts)
	columns := []Column{
		{"name", true}, {"value", true}, {"iterations", false},
		{"sum", false}, {"min", false}, {"avg", false}, {"max", false},
	}
	return Table(w, columns, func(yield func([]string) bool) {
		for i := range s.first(rows) {
			r := &rows[i]
			if !yield(s.spreadRow(r.Name, "wall", r.PerIteration, true)) {
				return
			}
			for m := range r.Metrics().All() {
				ms := r.Measure(m)
				if !yield(s.spreadRow(r.Name, m.String(), ms.PerIteration, m.Unit() == labels.Nanoseconds)) {
					return
				}
			}
		}
	}, opts...)
}

func (s style) spreadRow(name, value string, p labels.Spread, isTime bool) []string {
	row := []string{label(name), value, count(p.Iterations), unknown, unknown, unknown, unknown}
	if p.Iterations == 0 {
		return row
	}
	row[3] = count(int64(p.Sum))
	if isTime {
		row[3] = s.duration(int64(p.Sum))
	}
	for i, v := range []float64{p.Min, p.Avg(), p.Max} {
		switch text := strconv.FormatFloat(v, 'f', 3, 64); {
		case !isTime || s.nanoseconds:
			row[4+i] = text
		case v < 1000: // one iteration of a batch may be a fraction of a nanosecond
			row[4+i] = text + "ns"
		default:
			row[4+i] = s.duration(int64(v))
		}
	}
	return row
}
