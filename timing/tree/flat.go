package tree

import (
	"time"

	"github.com/timingview/timingview/labels"
)

// A Row sums up the spans of one name, wherever they are in the tree.
type Row struct {
	Name string
	labels.Stats
}

// Flat returns one row for each name, in order of first appearance. Recursion
// counts once: a span inside another of its name adds to the count, the self
// times and the statistics, but not to the totals. A concurrent span is inside
// nothing, since its time is no part of its parent's.
func (t *Tree) Flat() []Row {
	f := flattener{index: map[string]int{}}
	f.visit(t.Roots, 0)
	return f.rows
}

// Total returns the wall time of all spans of a name, recursion counted once.
// It is 0 for a name that does not occur. To read many, use [Tree.Flat].
func (t *Tree) Total(name string) time.Duration {
	for _, row := range t.Flat() {
		if row.Name == name {
			return time.Duration(row.Wall)
		}
	}
	return 0
}

type flattener struct {
	rows  []Row
	index map[string]int
	// For each row, one more than the depth of the nearest ancestor of its name.
	enclosing []int
}

// visit adds nodes whose track's outermost span is at depth base.
func (f *flattener) visit(nodes []*Node, base int) {
	for _, n := range nodes {
		if n.Count == 0 {
			f.visit(n.Children, base)
			continue
		}
		i, ok := f.index[n.Name]
		if !ok {
			i = len(f.rows)
			f.index[n.Name] = i
			f.rows = append(f.rows, Row{Name: n.Name})
			f.enclosing = append(f.enclosing, 0)
		}
		base := base
		if n.Concurrent == n.Count {
			base = n.Depth
		}
		outer := f.enclosing[i]
		f.rows[i].Merge(&n.Stats)
		if outer > base {
			f.rows[i].uncount(&n.Stats)
		}
		f.enclosing[i] = n.Depth + 1
		f.visit(n.Children, base)
		f.enclosing[i] = outer
	}
}

// uncount takes back the totals of spans that an outer one already covers.
func (r *Row) uncount(s *labels.Stats) {
	r.Wall -= s.Wall - s.ConcurrentWall
	r.CPU -= s.CPU - s.ConcurrentCPU
	for m := labels.Metric(0); s.Metrics != nil && m < labels.NumMetrics; m++ {
		r.Metrics[m].Total -= s.Metrics[m].Total
	}
}
