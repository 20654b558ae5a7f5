package html

import (
	"github.com/timingview/timingview/internal/events"
	"github.com/timingview/timingview/labels"
)

// A step leads from a node, or from -1, to one of its children.
type step struct {
	parent int32
	name   string
}

func (p *page) steps() map[step]int32 {
	child := map[step]int32{}
	for i, name := range p.overview.Nodes.Name {
		child[step{p.overview.Nodes.Parent[i], p.names[name]}] = int32(i)
	}
	return child
}

// nodeAt returns the node of a path, or -1.
func nodeAt(child map[step]int32, path []string) int32 {
	node := int32(-1)
	for _, name := range path {
		next, ok := child[step{node, name}]
		if !ok {
			return -1
		}
		node = next
	}
	return node
}

// findNodes gives each path of another view the node that holds its spans, or -1.
func (p *page) findNodes(paths *labels.Paths) *events.PathMap[int32] {
	child, nodes := p.steps(), &p.overview.Nodes
	outermost := map[string]int32{}
	if p.filter.Invert {
		depth := make([]int32, len(nodes.Name))
		for i, name := range nodes.Name {
			if parent := nodes.Parent[i]; parent >= 0 {
				depth[i] = depth[parent] + 1
			}
			if other, ok := outermost[p.names[name]]; !ok || depth[i] < depth[other] {
				outermost[p.names[name]] = int32(i)
			}
		}
	}
	return events.NewPathMap(paths, -1, func(parent int32, path labels.PathID, name string) int32 {
		if node, ok := outermost[name]; ok {
			return node
		}
		if parent < 0 && paths.Parent(path) != labels.Root {
			return -1
		}
		if node, ok := child[step{parent, name}]; ok {
			return node
		}
		for p.filter.FoldRecursion && parent >= 0 {
			if p.names[nodes.Name[parent]] == name {
				return parent
			}
			parent = nodes.Parent[parent]
		}
		return -1
	})
}
