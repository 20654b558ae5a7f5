// Package tree folds a stream of events into a durations tree: one node for
// each path of names, with the sums and statistics of its spans.
//
// The fold streams. Its memory follows the number of distinct paths, never the
// number of spans.
package tree

import (
	"iter"
	"slices"

	"github.com/timingview/timingview/internal/notes"
	"github.com/timingview/timingview/labels"
)

// A Tree is the result of a fold. It shares nothing that changes with the
// recorder or source that it came from. The zero value is empty.
type Tree struct {
	Roots  []*Node // in order of first appearance
	Info   labels.Info
	Marks  Marks
	Gauges []Gauge

	notes    notes.List
	families map[*Node]*nameIndex // the children of wide nodes, kept between merges
}

// A Node sums up the spans of one path. Its Count is 0, and its times are
// unknown, if the trace holds only spans below it.
type Node struct {
	Name   string
	Parent *Node // nil for a root
	labels.Stats

	child, next *Node // the first child, and the next sibling
}

// A Gauge sums up the readings of one process-wide value.
type Gauge struct {
	Name      string
	Time      int64 // of the last reading
	Last, Max int64
}

// Of folds a whole source.
func Of(src labels.Source) (*Tree, error) { return new(Fold).Of(src) }

// All yields every node, each before its children.
func (t *Tree) All() iter.Seq[*Node] {
	return func(yield func(*Node) bool) {
		for _, root := range t.Roots {
			if !root.walk(yield) {
				return
			}
		}
	}
}

func (n *Node) walk(yield func(*Node) bool) bool {
	more := yield(n)
	for c := n.child; more && c != nil; c = c.next {
		more = c.walk(yield)
	}
	return more
}

// Children returns a new list of n's children, in order of first appearance.
func (n *Node) Children() []*Node {
	count := 0
	for c := n.child; c != nil; c = c.next {
		count++
	}
	children := slices.Grow([]*Node(nil), count)
	for c := n.child; c != nil; c = c.next {
		children = append(children, c)
	}
	return children
}

// Find returns the node at a path, or nil.
func (t *Tree) Find(path ...string) *Node {
	i := slices.IndexFunc(t.Roots, func(n *Node) bool { return len(path) > 0 && n.Name == path[0] })
	if i < 0 {
		return nil
	}
	n := t.Roots[i]
	for _, name := range path[1:] {
		n = n.child
		for n != nil && n.Name != name {
			n = n.next
		}
		if n == nil {
			break
		}
	}
	return n
}

// Path returns the names from the root down to n.
func (n *Node) Path() []string {
	var path []string
	for ; n != nil; n = n.Parent {
		path = append(path, n.Name)
	}
	slices.Reverse(path)
	return path
}

// Metrics returns the metrics that any span has, but for the clocks.
func (t *Tree) Metrics() labels.Metrics {
	var set labels.Metrics
	for n := range t.All() {
		set |= n.Metrics()
	}
	return set
}

// maxGauges bounds the search in mergeGauge. A recorder writes a handful.
const maxGauges = 64

func mergeGauge(gauges []Gauge, g Gauge, lost *notes.List) []Gauge {
	for i := range gauges {
		if old := &gauges[i]; old.Name == g.Name {
			old.Max = max(old.Max, g.Max)
			if g.Time >= old.Time {
				old.Time, old.Last = g.Time, g.Last
			}
			return gauges
		}
	}
	if len(gauges) == maxGauges {
		lost.Count(noteGaugesLost, g.Name, 1)
		return gauges
	}
	return append(gauges, g)
}
