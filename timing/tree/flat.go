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
	// Rows are large, so the names are counted before any is made.
	paths := 0
	for range t.All() {
		paths++
	}
	f, index := flattener{next: make([]int32, 0, paths)}, newNameIndex(paths)
	for n := range t.All() {
		if n.Count > 0 {
			f.next = append(f.next, int32(index.number(n.Name, func() *Node { return n })))
		}
	}
	if len(index.nodes) == 0 {
		return nil
	}
	f.rows, f.enclosing = make([]Row, len(index.nodes)), make([]int32, len(index.nodes))
	for i, n := range index.nodes {
		f.rows[i].Name = n.Name
	}
	for _, root := range t.Roots {
		f.visit(root, 0, 0)
	}
	return f.rows
}

// Total returns the wall time of all spans of a name, recursion counted once.
// It is 0 for a name that does not occur. To read many, use [Tree.Flat].
func (t *Tree) Total(name string) time.Duration {
	for _, row := range t.Flat() {
		if row.Name == name {
			return time.Duration(max(row.Wall, 0))
		}
	}
	return 0
}

type flattener struct {
	rows []Row
	next []int32 // the rows of the nodes yet to visit
	// For each row, one more than the depth of the nearest ancestor of its name.
	enclosing []int32
}

// visit adds a node whose track's outermost span is at depth base.
func (f *flattener) visit(n *Node, depth, base int32) {
	if n.Count > 0 {
		i := f.next[0]
		f.next = f.next[1:]
		if n.Flagged(labels.Concurrent) == n.Count {
			base = depth
		}
		outer := f.enclosing[i]
		f.rows[i].Merge(&n.Stats)
		if outer > base {
			f.rows[i].uncount(&n.Stats)
		}
		f.enclosing[i] = depth + 1
		defer func() { f.enclosing[i] = outer }()
	}
	for c := n.child; c != nil; c = c.next {
		f.visit(c, depth+1, base)
	}
}

// uncount takes back the totals of spans that an outer one already covers.
func (r *Row) uncount(s *labels.Stats) {
	for m := range (labels.Clocks.Metrics() | s.Metrics()).All() {
		sums, covered := r.Measure(m), s.Measure(m)
		sums.Total = sums.Total.Sub(covered.Total).Add(covered.Concurrent)
		r.SetMeasure(m, sums)
	}
}
