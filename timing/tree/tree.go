// Package tree folds a stream of events into a durations tree: one node for
// each path of names, with the sums and statistics of its spans.
//
// The fold streams. Its memory follows the number of distinct paths, never the
// number of spans.
package tree

import (
	"iter"
	"time"

	"github.com/timingview/timingview/labels"
)

// A Tree is the result of a fold. It shares nothing that changes with the
// recorder or source that it came from. The zero value is empty.
type Tree struct {
	Roots  []*Node // in order of first appearance
	Info   labels.Info
	Marks  Marks
	Gauges []Gauge

	notes  notes
	byName map[*Node]map[string]*Node // the children of wide nodes, kept between merges
}

// A Node sums up the spans of one path. Its Count is 0, and its times are
// unknown, if the trace holds only spans below it.
type Node struct {
	Name     string
	Parent   *Node   // nil for a root
	Children []*Node // in order of first appearance
	Depth    int     // 0 for a root
	labels.Stats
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
	return func(yield func(*Node) bool) { walk(t.Roots, yield) }
}

func walk(nodes []*Node, yield func(*Node) bool) bool {
	for _, n := range nodes {
		if !yield(n) || !walk(n.Children, yield) {
			return false
		}
	}
	return true
}

// Find returns the node at a path, or nil.
func (t *Tree) Find(path ...string) *Node {
	var found *Node
	nodes := t.Roots
	for _, name := range path {
		if found = named(nodes, name); found == nil {
			return nil
		}
		nodes = found.Children
	}
	return found
}

// Path returns the names from the root down to n.
func (n *Node) Path() []string {
	path := make([]string, n.Depth+1)
	for ; n != nil; n = n.Parent {
		path[n.Depth] = n.Name
	}
	return path
}

// Metrics returns the metrics that any span has.
func (t *Tree) Metrics() labels.Metrics {
	var set labels.Metrics
	for n := range t.All() {
		for m := labels.Metric(0); n.Metrics != nil && m < labels.NumMetrics; m++ {
			if n.Metrics[m].Count > 0 {
				set |= 1 << m
			}
		}
	}
	return set
}

// Cost estimates what recording the spans in s cost, from the recorder's own
// calibration. It is 0 for a trace from another tool. Nothing subtracts it.
func (t *Tree) Cost(s *labels.Stats) time.Duration {
	each := t.Info.SpanCost
	if s.Wall > s.Count*int64(time.Microsecond) {
		each = max(each, t.Info.LongSpanCost)
	}
	return each * time.Duration(s.Count-s.Joined)
}

// Merge adds o's spans, marks and notes to t, path by path. o is unchanged.
func (t *Tree) Merge(o *Tree) {
	if t.Info == (labels.Info{}) {
		t.Info = o.Info
	}
	t.Roots = t.mergeNodes(t.Roots, o.Roots, nil)
	t.Marks.merge(&o.Marks)
	for _, g := range o.Gauges {
		t.Gauges = mergeGauge(t.Gauges, g, &t.notes)
	}
	for _, n := range o.notes.list {
		t.notes.add(n)
	}
}

func (t *Tree) mergeNodes(into, from []*Node, parent *Node) []*Node {
	old := into
	for i, o := range from {
		var n *Node
		if i < len(old) && old[i].Name == o.Name {
			n = old[i] // as in two runs of one program
		} else if n = t.child(parent, old, o.Name); n == nil {
			n = &Node{Name: o.Name, Parent: parent, Depth: o.Depth}
			into = append(into, n)
		}
		n.Merge(&o.Stats)
		n.Children = t.mergeNodes(n.Children, o.Children, n)
	}
	return into
}

// Up to this many siblings are searched one by one.
const fewSiblings = 16

// child returns the one of parent's children that has a name, or nil.
func (t *Tree) child(parent *Node, children []*Node, name string) *Node {
	if len(children) <= fewSiblings {
		return named(children, name)
	}
	if t.byName == nil {
		t.byName = map[*Node]map[string]*Node{}
	}
	if t.byName[parent] == nil {
		t.byName[parent] = make(map[string]*Node, len(children))
	}
	index := t.byName[parent]
	note := func(nodes []*Node) {
		for _, n := range nodes {
			index[n.Name] = n
		}
	}
	// Merging only appends, but between merges a caller may sort or cut.
	if note(children[min(len(index), len(children)):]); len(index) != len(children) {
		clear(index)
		note(children)
	}
	return index[name]
}

func named(nodes []*Node, name string) *Node {
	for _, n := range nodes {
		if n.Name == name {
			return n
		}
	}
	return nil
}

// maxGauges bounds the search in mergeGauge. A recorder writes a handful.
const maxGauges = 64

func mergeGauge(gauges []Gauge, g Gauge, ns *notes) []Gauge {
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
		ns.add(labels.Note{Text: "readings of gauges past the first 64 were left out", Name: g.Name, Count: 1})
		return gauges
	}
	return append(gauges, g)
}
