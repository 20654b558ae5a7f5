package html

import (
	"encoding/binary"
	"slices"
	"time"

	"github.com/timingview/timingview/labels"
	"github.com/timingview/timingview/timing/tree"
)

// nodes holds the tree as columns, each node before its children. An unknown
// value is labels.Unknown.
type nodes struct {
	Name    []int32  `json:"name"`
	Parent  []int32  `json:"parent"` // -1 for a root
	Flags   []int32  `json:"flags"`
	Count   []int64  `json:"count"`
	Wall    []int64  `json:"wall"`
	Self    []int64  `json:"self"`
	CPU     []int64  `json:"cpu"`
	SelfCPU []int64  `json:"selfCpu"`
	Avg     []int64  `json:"avg"`
	Max     []int64  `json:"max"`
	Metrics []metric `json:"metrics"`
}

type metric struct {
	Name  string  `json:"name"`
	Time  bool    `json:"time"`
	Total []int64 `json:"total"`
	// Partial lists the nodes whose total covers only some of their spans.
	Partial []int `json:"partial"`
}

// The flags of a node.
const (
	nodeOpen = 1 << iota
	nodeForced
	nodeConcurrent
	nodeScheduled // its CPU times are the scheduler's running times
	nodeOverhead  // recording it cost over a tenth of its time
)

// A batch is a sink that sums the spans of a range of paths. A node of a tree is
// ten times the size of what the page shows of it, so a very wide trace is
// summed a batch at a time, with a replay for each.
type batch struct {
	labels.Discard
	from, to labels.PathID
	fold     tree.Fold
}

func newBatch(from, size labels.PathID) *batch {
	// The page shows histograms by label, not by path.
	return &batch{from: from, to: from + size, fold: tree.Fold{NoHistograms: true}}
}

func (b *batch) End(s *labels.Span) {
	if b.from <= s.Path && s.Path < b.to {
		b.fold.End(s)
	}
}

func (b *batch) Event(e labels.Event) {
	if e.Path != labels.Root && b.from <= e.Path && e.Path < b.to {
		b.fold.Event(e)
	}
}

// A packer is a sink that takes each path's sums once, and keeps what the page
// shows of them as varints.
type packer struct {
	labels.Discard
	prices  tree.Tree // has only Info
	cost    time.Duration
	unusual *tree.Fold // gets the paths that draw a note
	metrics labels.Metrics
	used    []bool   // by path
	chunks  [][]byte // several, so that growing copies nothing
}

const chunkSize = 64 << 10

func (k *packer) Event(e labels.Event) {
	path := e.Path
	s, ok := e.Detail.(*labels.Stats)
	if !ok || path == labels.Root {
		return
	}
	name := k.prices.Info.Paths.Name(path)
	if s.Flagged(labels.Open)+s.Flagged(labels.Forced)+s.Flagged(labels.Clipped) > 0 || name == labels.Overflow || len(name) > labels.MaxName {
		k.unusual.Event(e)
	}
	k.used = reach(k.used, path)
	k.used[path] = true
	cost := k.prices.Cost(s)
	k.cost += cost

	k.put(int64(path))
	for _, v := range figures(s, cost) {
		k.put(v)
	}
	var has, partial labels.Metrics
	for m := range s.Metrics().All() {
		if sum := s.Measure(m); sum.Count > 0 {
			if has |= 1 << m; sum.Count < s.Count {
				partial |= 1 << m
			}
		}
	}
	k.metrics |= has
	k.put(int64(has))
	k.put(int64(partial))
	for m := range has.All() {
		k.put(s.Measure(m).Total.Int64())
	}
}

func (k *packer) put(v int64) {
	if n := len(k.chunks); n == 0 || len(k.chunks[n-1]) > chunkSize-binary.MaxVarintLen64 {
		k.chunks = append(k.chunks, make([]byte, 0, chunkSize))
	}
	last := &k.chunks[len(k.chunks)-1]
	*last = binary.AppendVarint(*last, v)
}

// take removes the oldest value.
func (k *packer) take() int64 {
	v, size := binary.Varint(k.chunks[0])
	if k.chunks[0] = k.chunks[0][size:]; len(k.chunks[0]) == 0 {
		k.chunks[0], k.chunks = nil, k.chunks[1:]
	}
	return v
}

// placeNodes numbers the used paths and their ancestors, each before its
// children and siblings in order of first appearance. It returns their paths.
func (p *page) placeNodes(used []bool) []labels.PathID {
	size := make([]int32, max(len(used), 1)) // of each path's subtree
	for path := labels.PathID(len(size) - 1); path > labels.Root; path-- {
		if used[path] || size[path] > 0 {
			size[path]++
			size[p.paths.Parent(path)] += size[path]
		}
	}
	c, count := &p.overview.Nodes, size[labels.Root]
	c.Parent = make([]int32, count)
	p.nodeOf = make([]int32, p.paths.Len())
	p.nodeOf[labels.Root] = -1
	pathOf := make([]labels.PathID, count)
	placed := make([]int32, len(size)) // how much of each subtree has its numbers
	for path := labels.Root + 1; int(path) < len(size); path++ {
		if parent := p.paths.Parent(path); size[path] > 0 {
			node := p.nodeOf[parent] + 1 + placed[parent]
			placed[parent] += size[path]
			p.nodeOf[path], c.Parent[node], pathOf[node] = node, p.nodeOf[parent], path
		}
	}
	return pathOf
}

// listNodes fills the columns of the nodes that have been placed, and empties k.
func (p *page) listNodes(k *packer) {
	c := &p.overview.Nodes
	count := len(c.Name)
	c.Flags = make([]int32, count)
	sums := [...]*[]int64{&c.Count, &c.Wall, &c.Self, &c.CPU, &c.SelfCPU, &c.Avg, &c.Max}
	without := figures(new(labels.Stats), 0)
	for i, column := range sums {
		*column = slices.Repeat(without[i+1:i+2], count)
	}
	var columnOf [labels.NumMetrics]int
	for m := range k.metrics.All() {
		columnOf[m] = len(c.Metrics)
		total := slices.Repeat([]int64{labels.Unknown}, count)
		c.Metrics = append(c.Metrics, metric{Name: m.String(), Time: m.Unit() == labels.Nanoseconds, Total: total})
	}
	for len(k.chunks) > 0 {
		node := p.nodeOf[k.take()]
		c.Flags[node] = int32(k.take())
		for _, column := range sums {
			(*column)[node] = k.take()
		}
		has, partial := labels.Metrics(k.take()), labels.Metrics(k.take())
		for m := range has.All() {
			column := &c.Metrics[columnOf[m]]
			if column.Total[node] = k.take(); partial.Has(m) {
				column.Partial = append(column.Partial, int(node))
			}
		}
	}
	for _, column := range c.Metrics {
		slices.Sort(column.Partial)
	}
}

// figures returns a node's values in the order of the columns, from Flags to Max.
func figures(n *labels.Stats, cost time.Duration) [8]int64 {
	var flags int64
	flag := func(bit int64, is bool) {
		if is {
			flags |= bit
		}
	}
	flag(nodeOpen, n.Flagged(labels.Open) > 0)
	flag(nodeForced, n.Flagged(labels.Forced) > 0)
	flag(nodeConcurrent, n.Flagged(labels.Concurrent) > 0)
	flag(nodeOverhead, int64(cost) > n.Wall/10)
	cpu, selfCPU := known(n.CPU, n.HasCPU()), known(n.SelfCPU, n.HasSelfCPU())
	if running := n.Measure(labels.Running); running.Count > 0 && !n.HasCPU() && running.Count == n.Count {
		cpu, selfCPU = running.Total.Int64(), running.Self.Int64()
		flags |= nodeScheduled
	}
	var avg, longest int64 = labels.Unknown, labels.Unknown
	if each := n.PerIteration; each.Iterations > 0 {
		avg, longest = int64(each.Avg()), int64(min(each.Max, maxTime))
	}
	return [...]int64{flags, n.Count, known(n.Wall, n.Count > 0), known(n.Self, n.Count > 0), cpu, selfCPU, avg, longest}
}

func known(v int64, ok bool) int64 {
	if !ok {
		return labels.Unknown
	}
	return v
}
