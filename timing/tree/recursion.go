package tree

import (
	"slices"

	"github.com/timingview/timingview/labels"
)

// FoldRecursion returns a tree in which no path has a name twice. A span inside
// another of its name joins that one's node and takes its children along: a > b >
// a > c becomes a > c. Its time leaves the nodes between, so that a node is still
// its self time and its children. t is unchanged.
func (t *Tree) FoldRecursion() *Tree {
	r := recursion{folded: t.withoutNodes(), levels: map[string]int{}}
	for _, root := range t.Roots {
		r.visit(root, 0)
	}
	return r.folded
}

func (t *Tree) withoutNodes() *Tree {
	empty := &Tree{Info: t.Info, Marks: Marks{slices.Clone(t.Marks.runs)}, Gauges: slices.Clone(t.Gauges)}
	empty.notes.Add(t.notes.All...)
	return empty
}

type recursion struct {
	folded *Tree
	path   []step         // in folded; it may go on past the depth that is being visited
	levels map[string]int // where each name was last put in path
}

type step struct {
	node       *Node
	concurrent bool // the spans being visited are no part of the step above
}

// visit adds n, whose parent went to the last of the first depth steps of the path.
func (r *recursion) visit(n *Node, depth int) {
	here := step{concurrent: n.Count > 0 && n.Flagged(labels.Concurrent) == n.Count}
	earlier := r.levels[n.Name]
	level := depth
	if earlier < depth && r.path[earlier].node.Name == n.Name && r.path[earlier].node.Count > 0 {
		level = earlier
		here.node = r.path[level].node
		here.node.Merge(&n.Stats)
		apart := r.takeOff(&n.Stats, r.path[level:depth])
		here.concurrent = here.concurrent || apart || r.path[level].concurrent
	} else {
		var parent *Node
		if depth > 0 {
			parent = r.path[depth-1].node
		}
		here.node = r.folded.child(parent, n.Name)
		here.node.Merge(&n.Stats)
	}
	if n.child == nil {
		return
	}
	if level == len(r.path) {
		r.path = append(r.path, step{})
	}
	replaced := r.path[level]
	r.path[level], r.levels[n.Name] = here, level
	for c := n.child; c != nil; c = c.next {
		r.visit(c, level+1)
	}
	r.path[level], r.levels[n.Name] = replaced, earlier
}

// takeOff mends the totals of a cycle, after inner spans were added to its first
// node. It reports whether they were no part of that node's other spans.
func (r *recursion) takeOff(inner *labels.Stats, cycle []step) (apart bool) {
	first := cycle[0].node
	for _, s := range slices.Backward(cycle[1:]) {
		shift(s.node, inner, func(sums *labels.Measure, part labels.Sum) {
			sums.Total = sums.Total.Sub(part)
			if s.concurrent {
				sums.Concurrent = sums.Concurrent.Sub(part)
			}
		})
		if s.concurrent {
			shift(first, inner, func(sums *labels.Measure, part labels.Sum) { sums.Concurrent = sums.Concurrent.Add(part) })
			return true
		}
	}
	shift(first, inner, func(sums *labels.Measure, part labels.Sum) { sums.Total = sums.Total.Sub(part) })
	return false
}

// shift changes each measure of n by the part of inner that was not concurrent.
func shift(n *Node, inner *labels.Stats, change func(sums *labels.Measure, part labels.Sum)) {
	for m := range (labels.Clocks.Metrics() | n.Metrics()&inner.Metrics()).All() {
		sums, covered := n.Measure(m), inner.Measure(m)
		change(&sums, covered.Total.Sub(covered.Concurrent))
		// Children that overlap add up to more than they took from their parent.
		if sums.Total.Sub(sums.Self).High < 0 {
			sums.Total = sums.Self
		}
		n.SetMeasure(m, sums)
	}
}
