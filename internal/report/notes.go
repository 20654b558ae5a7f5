package report

import (
	"fmt"
	"iter"
	"slices"
	"strings"

	"github.com/timingview/timingview/labels"
	"github.com/timingview/timingview/timing/tree"
)

// maxNamed is how many labels or paths one kind of remark lists.
const maxNamed = 10

// Notes returns what a reader of any report on t should know, a line each: the
// [Basics] and the [HeavyNote].
func Notes(t *tree.Tree) []string { return append(Basics(t), HeavyNote(t, nil)...) }

// Basics returns the [Lead]; what was repaired, dropped or capped; the process-wide
// gauges; and what recording cost, if that is over 1% of the run.
func Basics(t *tree.Tree) []string {
	lines := Lead(t)
	for _, n := range t.Notes() {
		lines = append(lines, Text(Note(n)))
	}
	for _, g := range t.Gauges {
		lines = append(lines, "process-wide "+Text(g.Name)+": "+Gauge(g))
	}
	return append(lines, costNote(t)...)
}

// CheckMetric returns an error if t has spans, and none of them has a metric.
func CheckMetric(t *tree.Tree, m labels.Metric) error {
	if m == labels.Wall || len(t.Roots) == 0 {
		return nil
	}
	has := t.Metrics() | 1<<labels.Wall
	for n := range t.All() {
		if Total(&n.Stats, labels.CPU).Known {
			has |= 1 << labels.CPU
		}
	}
	if has.Has(m) {
		return nil
	}
	var names []string
	for m := range has.All() {
		names = append(names, m.String())
	}
	return fmt.Errorf("no span has the metric %s: there is only %s", m, strings.Join(names, ", "))
}

// Lead returns what comes before any report on a program that died: the innermost
// spans that were open, of which one may be where it hung or crashed.
func Lead(t *tree.Tree) (lines []string) {
	more := 0
	for n := range Stopped(t) {
		if len(lines) == maxNamed {
			more++
			continue
		}
		path := n.Path()
		if len(path) > 7 {
			path = slices.Concat(path[:2], []string{"..."}, path[len(path)-4:])
		}
		line := "the program stopped in " + Text(strings.Join(path, " > "))
		if open := innermostOpen(n); open > 1 {
			line += fmt.Sprintf(" (%d spans)", open)
		}
		lines = append(lines, line+", and may have spent any time there after the last event")
	}
	if more > 0 {
		lines = append(lines, fmt.Sprintf("and in %d more paths", more))
	}
	return lines
}

// Stopped yields the nodes of the innermost spans that were open when t's program
// died. Nothing tells how long it went on in them.
func Stopped(t *tree.Tree) iter.Seq[*tree.Node] {
	return func(yield func(*tree.Node) bool) {
		if t.Info.State != labels.Died {
			return
		}
		for n := range t.All() {
			if innermostOpen(n) > 0 && !yield(n) {
				return
			}
		}
	}
}

// innermostOpen counts the open spans of n that surely have no open child.
func innermostOpen(n *tree.Node) int64 {
	open := n.Flagged(labels.Open)
	if open == 0 {
		return 0
	}
	for _, c := range n.Children() {
		if c.Flagged(labels.Concurrent) < c.Count {
			open -= c.Flagged(labels.Open)
		}
	}
	return open
}
