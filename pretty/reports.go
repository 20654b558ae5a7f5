package pretty

import (
	"io"
	"math"
	"slices"
	"time"

	"github.com/timingview/timingview/timing/tree"
)

// Laps prints the checkpoint report that [tree.Marks.Report] made.
func Laps(w io.Writer, laps []tree.Lap, opts ...Option) error {
	s := styleOf(opts)
	rows := make([][]string, len(laps))
	for i, lap := range laps {
		rows[i] = []string{label(lap.Label), s.duration(int64(lap.Wall)), unknown, unknown}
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
	Wall    time.Duration
	Percent float64 // NaN if the total took no time
}

// CountersOf returns a counter for each label of t, in order of first
// appearance. Percentages are of the wall time of the label total or, if that
// is empty, of all the outermost spans.
func CountersOf(t *tree.Tree, total string) []Counter {
	counters, _ := countersOf(t, total)
	return counters
}

func countersOf(t *tree.Tree, total string) (counters []Counter, whole int64) {
	rows := t.Flat()
	if total == "" {
		whole = outermost(t.Roots)
	} else if i := slices.IndexFunc(rows, func(r tree.Row) bool { return r.Name == total }); i >= 0 {
		whole = rows[i].Wall
	}
	counters = make([]Counter, len(rows))
	for i := range rows {
		r := &rows[i]
		counters[i] = Counter{r.Name, r.Count, time.Duration(r.Wall), math.NaN()}
		if whole > 0 {
			counters[i].Percent = 100 * float64(r.Wall) / float64(whole)
		}
	}
	return counters, whole
}

// outermost sums the wall time of the highest nodes that have spans.
func outermost(nodes []*tree.Node) (wall int64) {
	for _, n := range nodes {
		if n.Count > 0 {
			wall += n.Wall
		} else {
			wall += outermost(n.Children())
		}
	}
	return wall
}

// Counters prints [CountersOf] as a table.
func Counters(w io.Writer, t *tree.Tree, total string, opts ...Option) error {
	s := styleOf(opts)
	counters, whole := countersOf(t, total)
	columns := []Column{{"name", true}, {"hits", false}, {"wall", false}, {"percent", false}}
	return Table(w, columns, func(yield func([]string) bool) {
		for _, c := range counters {
			wall := int64(c.Wall)
			if !yield([]string{label(c.Name), count(c.Hits), s.duration(wall), percent(wall, whole)}) {
				return
			}
		}
	}, opts...)
}
