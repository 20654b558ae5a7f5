package otlp

import (
	"fmt"

	"github.com/timingview/timingview/labels"
)

const (
	summedSuffix = " (summed)"
	otherName    = "(other labels)"

	// However low MaxSpans is, this many paths keep totals of their own.
	minCountedPaths = 10_000
)

// A summary is the counted spans of one trace.
//
// Spans are summed by path under their nearest kept ancestor, their anchor, while
// that fits in the room that the kept spans leave. After that they are pooled: a
// path has one counted span, under that of its parent path or, if a single span
// has that path, under that span.
type summary struct {
	root     labels.SpanID
	left     int64 // spans yet to end
	maxSpans int

	nodes   []*node
	index   map[nodeKey]*node
	other   *node                           // for the paths that found no room
	anchors map[labels.SpanID]labels.SpanID // of the open spans; nil once pooled
	kept    holders
	size    int    // how many spans were kept
	salt    uint64 // from their ids, so that two subtrees of one root share no counted span
}

type nodeKey struct {
	anchor labels.SpanID // 0 if unknown or pooled
	path   labels.PathID
}

// A node is a counted span.
type node struct {
	nodeKey
	labels.Stats
	start  int64
	direct bool // the anchor is the parent of its spans
}

func newNode(key nodeKey, start int64) *node {
	n := &node{nodeKey: key, start: start}
	n.SetHistogram(nil)
	return n
}

// holders maps a path to the id of the one span that has it, or to 0 for several.
type holders map[labels.PathID]uint64

func (h holders) add(path labels.PathID, id uint64) {
	if _, ok := h[path]; ok {
		id = 0
	}
	h[path] = id
}

func newSummary(root labels.SpanID, size int64, maxSpans int) *summary {
	sum := &summary{root: root, left: size, maxSpans: maxSpans, index: map[nodeKey]*node{}, kept: holders{}}
	if root != 0 {
		sum.anchors = map[labels.SpanID]labels.SpanID{}
	}
	return sum
}

func (sum *summary) keep(path labels.PathID, id uint64) {
	sum.kept.add(path, id)
	sum.size++
	sum.salt ^= id
	sum.fit()
}

func (sum *summary) begin(s *labels.Span, parentKept bool) {
	switch {
	case sum.anchors == nil:
	case parentKept:
		sum.anchors[s.ID] = s.Parent
	default:
		sum.anchors[s.ID] = sum.anchors[s.Parent]
	}
}

func (sum *summary) end(s *labels.Span, parentKept bool) {
	anchor := sum.anchors[s.ID]
	delete(sum.anchors, s.ID)
	if s.Flags&labels.Summed != 0 {
		return // it is among the totals
	}
	n := sum.node(nodeKey{anchor, s.Path}, s.Start)
	n.Add(s)
	n.direct = n.direct || parentKept && n.anchor != 0
	sum.fit()
}

func (sum *summary) node(key nodeKey, start int64) *node {
	n := sum.index[key]
	switch {
	case n != nil:
	case sum.anchors != nil || len(sum.nodes) < max(sum.maxSpans/2-1, minCountedPaths-1):
		n = sum.add(key, start)
	case sum.other == nil:
		sum.other = newNode(nodeKey{}, start)
		fallthrough
	default:
		n = sum.other
	}
	n.start = min(n.start, start)
	return n
}

func (sum *summary) add(key nodeKey, start int64) *node {
	n := newNode(key, start)
	sum.index[key] = n
	sum.nodes = append(sum.nodes, n)
	return n
}

// fit pools the nodes if they take the trace past its limit.
func (sum *summary) fit() {
	if sum.anchors == nil || sum.size+len(sum.nodes) <= sum.maxSpans {
		return
	}
	anchored := sum.nodes
	sum.nodes, sum.index, sum.anchors = nil, map[nodeKey]*node{}, nil
	for _, n := range anchored {
		sum.node(nodeKey{path: n.path}, n.start).Merge(&n.Stats)
	}
}

// count exports a summary's counted spans. Those of root paths go under top.
func (c *converter) count(sum *summary, top uint64) {
	ids := c.ids(sum.root)
	id := func(key nodeKey) uint64 {
		return ids.madeUp(uint64(sum.root), sum.salt, uint64(key.anchor), uint64(key.path))
	}
	counted := holders{}
	for _, n := range sum.nodes {
		counted.add(n.path, id(n.nodeKey))
	}
	parent := func(n *node) uint64 {
		path := c.paths.Parent(n.path)
		pooled := nodeKey{path: path}
		only, isCounted := counted[path]
		if !isCounted {
			only = sum.kept[path]
		}
		switch {
		case n.direct:
			return ids.span(n.anchor)
		case path == labels.Root:
			return top
		case sum.index[nodeKey{n.anchor, path}] != nil:
			return id(nodeKey{n.anchor, path})
		case only != 0:
			return only
		case sum.index[pooled] == nil:
			sum.add(pooled, n.start) // it counts no span, and keeps the path whole
		}
		return id(pooled)
	}
	for i := 0; i < len(sum.nodes); i++ {
		n := sum.nodes[i]
		c.emitCounted(sum.root, n, id(n.nodeKey), parent(n), c.name(n.path))
	}
	if n := sum.other; n != nil {
		// Its spans may be inside one another, so only their self values add up.
		for m := range (labels.Clocks.Metrics() | n.Metrics()).All() {
			sums := n.Measure(m)
			sums.Total, sums.Count = sums.Self, sums.SelfCount
			n.SetMeasure(m, sums)
		}
		if c.seen.has(sum.root) {
			top = ids.span(sum.root)
		}
		c.emitCounted(sum.root, n, id(n.nodeKey), top, otherName)
		c.report.note(noteManyPaths, n.Count)
	}
}

func (c *converter) emitCounted(root labels.SpanID, n *node, id, parent uint64, name string) {
	out := c.start(root, id, name+summedSuffix, n.start, n.Wall)
	out.parent = parent
	if n.Flagged(labels.Forced) > 0 {
		out.failure = fmt.Sprintf("%d of %d ended by force", n.Flagged(labels.Forced), n.Count)
	}
	c.attrs.Sums(&n.Stats)
	c.emit()
	c.report.Summed += n.Count
	c.report.Counted++
}
