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
// do allocations. With both, there is room only for self values and the main wait.
// See [WithMetric] for a table of something other than wall time.
func Top(w io.Writer, rows []tree.Row, opts ...Option) error {
	s := styleOf(opts)
	return printFields(w, s.first(rows), s, s.topFields(rows))
}

func (s style) first(rows []tree.Row) []tree.Row {
	if s.limit > 0 && s.limit < len(rows) {
		return rows[:s.limit]
	}
	return rows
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
	split, allocs := metrics.Has(labels.Running), metrics.Has(labels.Allocs)
	brief := split && allocs
	if cpu || brief {
		fields = append(fields, s.cpuField("self_cpu", true))
	}
	if cpu && !brief {
		fields = append(fields, s.cpuField("cpu", false))
	}
	fields = append(fields, countField("count", spanCount))
	if batches {
		fields = append(fields, countField("iterations", func(r *tree.Row) int64 { return r.PerIteration.Iterations }))
	}
	for i, column := range report.Distribution(s.metric) {
		title := report.Statistics[i]
		if !split && !allocs || title == "p99" || title == "avg" && !brief {
			fields = append(fields, s.distributionField(title, column))
		}
	}
	if brief {
		fields = append(fields, field{Column{Title: "main_wait"}, appendMainWait})
		metrics &^= labels.Scheduler.Metrics()
	}
	reasons := labels.Reasons.Metrics()
	for m := range (metrics &^ reasons).All() {
		isAlloc := m == labels.Allocs || m == labels.AllocBytes
		if isAlloc {
			fields = append(fields, s.selfField(m))
		}
		if !isAlloc || !brief {
			fields = append(fields, s.metricField(m))
		}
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
	return appendCause(b, reason, share)
}

// appendMainWait gives what most kept a label's own code from running, and its share of
// the self time.
func appendMainWait(b []byte, r *tree.Row) []byte {
	waits := (labels.Scheduler.Metrics() | labels.Reasons.Metrics()) &^ (1<<labels.Running | 1<<labels.Blocked)
	var cause labels.Metric
	var longest float64
	for m := range waits.All() {
		if wait := report.Self(&r.Stats, m); wait.Whole() && wait.Float64() > longest {
			cause, longest = m, wait.Float64()
		}
	}
	if longest == 0 && report.Self(&r.Stats, labels.Running).Whole() {
		return append(b, "none"...)
	}
	return appendCause(b, cause, longest/report.Self(&r.Stats, labels.Wall).Float64())
}

func appendCause(b []byte, cause labels.Metric, share float64) []byte {
	if !(share > 0) {
		return append(b, unknown...)
	}
	return report.AppendPercent(append(b, strings.TrimPrefix(cause.String(), "blocked_")+" "...), share, 1)
}
