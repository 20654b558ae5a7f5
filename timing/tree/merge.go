package tree

import "github.com/timingview/timingview/labels"

// Merge adds o's spans, marks and notes to t, path by path. o is unchanged.
func (t *Tree) Merge(o *Tree) {
	if t.Info == (labels.Info{}) {
		t.Info = o.Info
		t.notes.Add(o.notes.All...)
	} else {
		t.notes.Merge(o.notes.All)
	}
	t.Info.State = max(t.Info.State, o.Info.State)
	// Between merges a caller may sort or cut the roots.
	if f := t.families[nil]; f != nil && len(f.nodes) != len(t.Roots) {
		delete(t.families, nil)
	}
	for i, root := range o.Roots {
		var likely *Node
		if i < len(t.Roots) {
			likely = t.Roots[i]
		}
		t.merge(nil, likely, root)
	}
	t.Marks.runs = append(t.Marks.runs, o.Marks.runs...)
	for _, g := range o.Gauges {
		t.Gauges = mergeGauge(t.Gauges, g, &t.notes)
	}
}

// merge adds o to the child of parent that has its name, and returns that child.
// In two runs of one program it is the likely one.
func (t *Tree) merge(parent, likely, o *Node) *Node {
	n := likely
	if n == nil || n.Name != o.Name {
		n = t.child(parent, o.Name)
	}
	n.Merge(&o.Stats)
	likely = n.child
	for c := o.child; c != nil; c = c.next {
		likely = t.merge(n, likely, c).next
	}
	return n
}

// Up to this many siblings are searched one by one.
const fewSiblings = 16

// child returns the one of parent's children that has a name, adding it if need be.
func (t *Tree) child(parent *Node, name string) *Node {
	f := t.families[parent]
	if f == nil {
		siblings := t.Roots
		if parent != nil {
			siblings = parent.Children()
		}
		if len(siblings) <= fewSiblings {
			var last *Node
			for _, last = range siblings {
				if last.Name == name {
					return last
				}
			}
			return t.add(parent, last, name)
		}
		f = t.index(parent, siblings)
	}
	number := f.number(name, func() *Node { return t.add(parent, f.nodes[len(f.nodes)-1], name) })
	return f.nodes[number]
}

func (t *Tree) index(parent *Node, children []*Node) *nameIndex {
	f := newNameIndex(len(children))
	for _, n := range children {
		f.number(n.Name, func() *Node { return n })
	}
	if t.families == nil {
		t.families = map[*Node]*nameIndex{}
	}
	t.families[parent] = f
	return f
}

// add gives parent a child after its last.
func (t *Tree) add(parent, last *Node, name string) *Node {
	n := &Node{Name: name, Parent: parent}
	switch {
	case parent == nil:
		t.Roots = append(t.Roots, n)
	case last == nil:
		parent.child = n
	default:
		last.next = n
	}
	return n
}
