package pretty

import (
	"io"
	"math"
	"slices"
	"time"

	"github.com/timingview/timingview/internal/report"
	"github.com/timingview/timingview/labels"
	"github.com/timingview/timingview/timing/tree"
)

// Laps prints the checkpoint report that [tree.Marks.Report] made.
func Laps(w io.Writer, laps []tree.Lap, opts ...Option) error {
	s := styleOf(opts)
	rows := make([][]string, len(laps))
	for i, lap := range laps {
		rows[i] = []string{report.Label(lap.Label), s.duration(int64(lap.Wall)), unknown, unknown}
		if lap.Pairs > 0 {
			rows[i][2], rows[i][3] = count(lap.Pairs), s.duration(int64(lap.Wall)/lap.Pairs)
		}
	}
	columns := []Column{{"label", true}, {"wall", false}, {"pairs", false}, {"avg", false}}
	return Table(w, columns, slices.Values(rows), opts...)
}

// A Counter is one label's part of a total.
type Counter struct {
	Name    string
	Hits    int64
	Wall    time.Duration // 0 if it was not timed, and at most the longest Duration
	Percent float64       // NaN if the total took no time, or the label was not timed
}

// CountersOf returns a counter for each label of t, in order of first
// appearance. Percentages are of the wall time of the label total or, if that
// is empty, of all the outermost spans.
func CountersOf(t *tree.Tree, total string) []Counter {
	rows, whole := report.Shares(t, total)
	counters := make([]Counter, len(rows))
	for i := range rows {
		wall := report.Total(&rows[i].Stats, labels.Wall)
		counters[i] = Counter{rows[i].Name, rows[i].Count, time.Duration(wall.Int64()), math.NaN()}
		if whole > 0 && wall.Known {
			counters[i].Percent = 100 * wall.Float64() / whole
		}
	}
	return counters
}

// Counters prints [CountersOf] as a table.
func Counters(w io.Writer, t *tree.Tree, total string, opts ...Option) error {
	s := styleOf(opts)
	rows, whole := report.Shares(t, total)
	return printFields(w, rows, s, []field{
		nameField, countField("hits", spanCount),
		s.metricField(labels.Wall), shareField("percent", report.Total, labels.Wall, whole),
	})
}
