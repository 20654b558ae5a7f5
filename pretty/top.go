package pretty

import (
	"io"
	"math"
	"strconv"
	"strings"

	"github.com/timingview/timingview/internal/report"
	"github.com/timingview/timingview/labels"
	"github.com/timingview/timingview/timing/tree"
)

// Top prints the rows of [tree.Tree.Flat] as an aligned table, in the order
// given. The share is of the self time of all rows. Minimum, mean, maximum and
// percentiles are of wall time per iteration. A column that no row has a value
// for is left out. The Go scheduler's split, with the main reason for blocking,
// takes the room of all those statistics but the mean and the 99th percentile, and so
// do allocations. See [WithMetric] for a table of something other than wall time.
func Top(w io.Writer, rows []tree.Row, opts ...Option) error {
	s := styleOf(opts)
	return printFields(w, s.first(rows), s, s.topFields(rows))
}

func printFields(w io.Writer, rows []tree.Row, s style, fields []field) error {
	columns := make([]Column, len(fields))
	for i, f := range fields {
		columns[i] = f.Column
	}
	all := func(yield func(*tree.Row) bool) {
		for i := 0; i < len(rows) && yield(&rows[i]); {
			i++
		}
	}
	return printTable(w, columns, all, s, func(b []byte, r *tree.Row, column int) []byte { return fields[column].cell(b, r) })
}

func (s style) first(rows []tree.Row) []tree.Row {
	if s.limit > 0 && s.limit < len(rows) {
		return rows[:s.limit]
	}
	return rows
}

// A field is a column, and how to append its cell.
type field struct {
	Column
	cell func([]byte, *tree.Row) []byte
}

func (s style) figureField(title string, unit labels.Unit, of func(*tree.Row) report.Figure) field {
	return field{Column{Title: title}, func(b []byte, r *tree.Row) []byte { return s.appendFigure(b, unit, of(r)) }}
}

func countField(title string, of func(*tree.Row) int64) field {
	return field{Column{Title: title}, func(b []byte, r *tree.Row) []byte { return strconv.AppendInt(b, of(r), 10) }}
}

func spanCount(r *tree.Row) int64 { return r.Count }

var nameField = field{Column{"name", true}, func(b []byte, r *tree.Row) []byte { return append(b, report.Label(r.Name)...) }}

func (s style) topFields(rows []tree.Row) []field {
	var whole float64
	var cpu, batches bool
	var metrics labels.Metrics
	for r := range report.StatsOf(rows) {
		whole += report.Self(r, s.metric).Float64()
		cpu, batches, metrics = cpu || r.HasCPU(), batches || batched(r) > 0, metrics|r.Metrics()
	}
	fields := []field{s.selfField(s.metric), shareField("self%", report.Self, s.metric, whole), s.metricField(s.metric)}
	if s.metric != labels.Wall {
		fields, cpu, metrics = append(fields, s.metricField(labels.Wall)), false, 0
	}
	if cpu {
		fields = append(fields, s.cpuField("self_cpu", true), s.cpuField("cpu", false))
	}
	fields = append(fields, countField("count", spanCount))
	if batches {
		fields = append(fields, countField("iterations", func(r *tree.Row) int64 { return r.PerIteration.Iterations }))
	}
	crowded := metrics.Has(labels.Running) || metrics.Has(labels.Allocs)
	for i, column := range report.Distribution(s.metric) {
		if title := report.Statistics[i]; !crowded || title == "avg" || title == "p99" {
			fields = append(fields, s.distributionField(title, column))
		}
	}
	reasons := labels.Reasons.Metrics()
	for m := range (metrics &^ reasons).All() {
		if m == labels.Allocs || m == labels.AllocBytes {
			fields = append(fields, s.selfField(m))
		}
		fields = append(fields, s.metricField(m))
		if m == labels.Blocked && metrics&reasons != 0 {
			fields = append(fields, field{Column{Title: "blocked_on"}, appendMainReason})
		}
	}
	return append(fields, nameField)
}

func (s style) selfField(m labels.Metric) field {
	title := "self"
	if m != labels.Wall {
		title += "_" + m.String()
	}
	return s.figureField(title, m.Unit(), func(r *tree.Row) report.Figure { return report.Self(&r.Stats, m) })
}

func (s style) metricField(m labels.Metric) field {
	return s.figureField(m.String(), m.Unit(), func(r *tree.Row) report.Figure { return report.Total(&r.Stats, m) })
}

func shareField(title string, of func(*labels.Stats, labels.Metric) report.Figure, m labels.Metric, whole float64) field {
	return field{Column{Title: title}, func(b []byte, r *tree.Row) []byte {
		if part := of(&r.Stats, m); part.Known {
			return report.AppendPercent(b, part.Float64(), whole)
		}
		return append(b, unknown...)
	}}
}

func (s style) cpuField(title string, self bool) field {
	return s.figureField(title, labels.Nanoseconds, func(r *tree.Row) report.Figure {
		cpu, selfCPU := report.CPU(&r.Stats)
		if self {
			return selfCPU
		}
		return cpu
	})
}

func (s style) distributionField(title string, column report.Column) field {
	return s.figureField(title, s.metric.Unit(), func(r *tree.Row) report.Figure {
		if v := column.Real(&r.Stats); !math.IsNaN(v) {
			return report.Figure{Sum: report.Rounded(v), Known: true}
		}
		return report.Figure{}
	})
}

func appendMainReason(b []byte, r *tree.Row) []byte {
	reason, share := report.MainReason(&r.Stats)
	if share == 0 {
		return append(b, unknown...)
	}
	return report.AppendPercent(append(b, strings.TrimPrefix(reason.String(), "blocked_")+" "...), share, 1)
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
			for m := range (1<<labels.Wall | rows[i].Metrics()).All() {
				if !yield(s.spreadRow(rows[i].Name, m, rows[i].Measure(m).PerIteration)) {
					return
				}
			}
		}
	}, opts...)
}

func (s style) spreadRow(name string, m labels.Metric, p labels.Spread) []string {
	row := []string{report.Label(name), m.String(), count(p.Iterations), unknown, unknown, unknown, unknown}
	if p.Iterations == 0 {
		return row
	}
	row[3] = s.figure(m.Unit(), report.Figure{Sum: report.Rounded(p.Sum), Known: true})
	for i, v := range []float64{p.Min, p.Avg(), p.Max} {
		row[4+i] = report.PerIteration(m.Unit(), v)
		if s.nanoseconds || m.Unit() == labels.Count {
			row[4+i] = strconv.FormatFloat(v, 'f', 3, 64)
		}
	}
	return row
}
