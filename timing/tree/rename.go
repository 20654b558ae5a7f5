package tree

import (
	"slices"

	"github.com/timingview/timingview/labels"
)

// Rename returns a tree in which each node has the name that a function gives it.
// Siblings that then have one name are summed. A node that is not to be kept counts as
// its parent's self time, and its children become the parent's; it must have a parent,
// and no concurrent spans. t is unchanged.
func (t *Tree) Rename(to func(*Node) (name string, keep bool)) *Tree {
	renamed := t.withoutNodes()
	var visit func(n, parent *Node)
	visit = func(n, parent *Node) {
		if name, keep := to(n); keep {
			parent = renamed.child(parent, name)
			parent.Merge(&n.Stats)
		} else {
			parent.addSelf(&n.Stats)
		}
		for c := n.child; c != nil; c = c.next {
			visit(c, parent)
		}
	}
	for _, root := range t.Roots {
		visit(root, nil)
	}
	return renamed
}

func (t *Tree) withoutNodes() *Tree {
	empty := &Tree{Info: t.Info, Marks: Marks{slices.Clone(t.Marks.runs)}, Gauges: slices.Clone(t.Gauges)}
	empty.notes.Add(t.notes.All...)
	return empty
}

func (n *Node) addSelf(inner *labels.Stats) {
	for m := range (labels.Clocks.Metrics() | n.Metrics()&inner.Metrics()).All() {
		sums := n.Measure(m)
		sums.Self = sums.Self.Add(inner.Measure(m).Self)
		n.SetMeasure(m, sums)
	}
}
