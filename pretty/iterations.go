package pretty

import (
	"io"
	"strconv"

	"github.com/timingview/timingview/internal/report"
	"github.com/timingview/timingview/labels"
	"github.com/timingview/timingview/timing/tree"
)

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
