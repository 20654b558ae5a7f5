package html

import (
	"errors"

	"github.com/timingview/timingview/internal/events"
	"github.com/timingview/timingview/labels"
	"github.com/timingview/timingview/timing/query"
)

// views holds a trace as each part of the page sees it, which is as the command that
// prints the same does. With most filters all three are one, and are read once.
type views struct {
	tree  *view // as "timingview tree"
	sums  *view // as "top" and "why": not turned around or folded
	spans *view // as "slowest": also with their real lengths

	filter   query.Options
	from, to int64 // the edges of the window; 0 where there is none
}

func newViews(src labels.Source, filter query.Options, since *moment) views {
	v := views{filter: filter, from: int64(filter.From), to: int64(filter.To)}
	if since != nil {
		src, v.from = since.after(src), max(v.from, since.at)
	}
	filtered := func() *view { return &view{Source: query.Filter(src, filter)} }
	filter.Deduct = true
	v.tree = filtered()
	v.sums = v.tree
	if filter.Invert || filter.FoldRecursion {
		if filter.Invert {
			filter.Focus = nil // the tree shows its callers too
		}
		filter.Invert, filter.FoldRecursion, filter.Depth, filter.MinShare = false, false, 0, 0
		v.sums = filtered()
	}
	v.spans = v.sums
	if len(filter.Ignore) > 0 {
		// Shares of other sums would keep other paths. The tree says which stay.
		filter.Deduct, filter.MinShare = false, 0
		v.spans = filtered()
	}
	return v
}

var errChanged = errors.New("the trace has changed since it was read")

// A view is a source that fails if a replay has other spans than the first had, as
// when its file is written anew. Otherwise a page could mix two traces.
type view struct {
	labels.Source
	replayed bool
	checksum int64
}

func (v *view) Replay(sink labels.Sink) error {
	c := &checksummer{Forwarder: events.Forward(sink, events.SamePath, nil)}
	if err := v.Source.Replay(c); err != nil {
		return err
	}
	if v.replayed && c.sum != v.checksum {
		return errChanged
	}
	v.replayed, v.checksum = true, c.sum
	return nil
}

type checksummer struct {
	events.Forwarder
	sum int64
}

func (c *checksummer) End(s *labels.Span) {
	c.sum += (s.Start | 1) * (s.Wall + 1)
	c.To.End(s)
}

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
