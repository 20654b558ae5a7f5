package html

import (
	"math"
	"slices"

	"github.com/timingview/timingview/internal/report"
	"github.com/timingview/timingview/labels"
	"github.com/timingview/timingview/timing/tree"
)

// nodes holds the tree as columns, each node before its children. An unknown
// value is labels.Unknown.
type nodes struct {
	Name    []int32   `json:"name"`
	Parent  []int32   `json:"parent"` // -1 for a root
	Flags   []int32   `json:"flags"`
	Count   []int64   `json:"count"`
	Wall    []float64 `json:"wall"`
	Self    []float64 `json:"self"`
	CPU     []float64 `json:"cpu"`
	SelfCPU []float64 `json:"selfCpu"`
	Avg     []float64 `json:"avg"`
	Max     []float64 `json:"max"`
	Metrics []metric  `json:"metrics"`
}

type metric struct {
	Name string      `json:"name"`
	Unit labels.Unit `json:"unit"`
	// Reason says that it is a part of the blocked time, and needs no column.
	Reason bool    `json:"reason"`
	Total  column  `json:"total"`
	Self   *column `json:"self"` // only of counters, and of the metric that was asked for
}

type column struct {
	Values []float64 `json:"values"`
	// AtLeast lists the nodes whose value is only a lower bound.
	AtLeast []int `json:"atLeast"`
}

func (c *column) add(f report.Figure) {
	if f.AtLeast() {
		c.AtLeast = append(c.AtLeast, len(c.Values))
	}
	c.Values = append(c.Values, number(f))
}

// The flags of a node.
const (
	nodeOpen = 1 << iota
	nodeForced
	nodeConcurrent
	nodeOverhead // recording it cost over a tenth of its time
	nodeCut      // by a window
	// These mark one figure each. An open node's CPU times are lower bounds too.
	nodeWallAtLeast
	nodeSelfAtLeast
	nodeRunning // the scheduler's running time stands in for its CPU time
	nodeSelfRunning
)

// listNodes fills the columns.
func (p *page) listNodes(t *tree.Tree) {
	count := report.Paths(t)
	p.listNames(t, count)
	c := &p.overview.Nodes
	c.Parent, c.Flags, c.Count = make([]int32, 0, count), make([]int32, 0, count), make([]int64, 0, count)
	for _, column := range []*[]float64{&c.Wall, &c.Self, &c.CPU, &c.SelfCPU, &c.Avg, &c.Max} {
		*column = make([]float64, 0, count)
	}
	metrics := slices.Collect(t.Metrics().All())
	for _, m := range metrics {
		listed := metric{Name: m.String(), Unit: m.Unit(), Reason: m.Group() == labels.Reasons && m != p.filter.Metric}
		if m.Group() == labels.Counters || m == p.filter.Metric {
			listed.Self = new(column)
		}
		c.Metrics = append(c.Metrics, listed)
	}
	paths := p.tree.Info().Paths
	p.nodeOf = make([]int32, paths.Len())
	// A node's children are in the order of their paths, so no name need be looked up.
	child, sibling := make([]labels.PathID, len(p.nodeOf)), make([]labels.PathID, len(p.nodeOf))
	for path := labels.PathID(len(child) - 1); path != labels.Root; path-- {
		parent := paths.Parent(path)
		sibling[path], child[parent] = child[parent], path
	}
	var add func(nodes []*tree.Node, parent int32, under labels.PathID)
	add = func(nodes []*tree.Node, parent int32, under labels.PathID) {
		path := child[under]
		for _, n := range nodes {
			for paths.Name(path) != n.Name {
				path = sibling[path]
			}
			node := int32(len(c.Parent))
			p.nodeOf[path], c.Parent = node, append(c.Parent, parent)
			c.add(&t.Info, &n.Stats, metrics)
			add(n.Children(), node, path)
		}
	}
	add(t.Roots, -1, labels.Root)
}

func (c *nodes) add(info *labels.Info, s *labels.Stats, metrics []labels.Metric) {
	wall, self := report.Both(s, labels.Wall)
	cpu, selfCPU := report.CPU(s)
	var flags int32
	flag := func(bit int32, is bool) {
		if is {
			flags |= bit
		}
	}
	flag(nodeOpen, s.Flagged(labels.Open) > 0)
	flag(nodeForced, s.Flagged(labels.Forced) > 0)
	flag(nodeConcurrent, s.Flagged(labels.Concurrent) > 0)
	flag(nodeOverhead, report.Heavy(info, s))
	flag(nodeWallAtLeast, wall.AtLeast())
	flag(nodeSelfAtLeast, self.AtLeast())
	flag(nodeRunning, cpu.Running)
	flag(nodeSelfRunning, selfCPU.Running)
	var avg, longest float64 = labels.Unknown, labels.Unknown
	if each := s.PerIteration; each.Iterations > 0 {
		avg, longest = math.Round(each.Avg()), math.Round(each.Max)
	}
	for i, m := range metrics {
		total, self := report.Both(s, m)
		c.Metrics[i].Total.add(total)
		if c.Metrics[i].Self != nil {
			c.Metrics[i].Self.add(self)
		}
	}
	c.Flags, c.Count = append(c.Flags, flags), append(c.Count, s.Count)
	c.Wall, c.Self = append(c.Wall, number(wall)), append(c.Self, number(self))
	c.CPU, c.SelfCPU = append(c.CPU, number(cpu)), append(c.SelfCPU, number(selfCPU))
	c.Avg, c.Max = append(c.Avg, avg), append(c.Max, longest)
}

func number(f report.Figure) float64 {
	if !f.Known {
		return labels.Unknown
	}
	return f.Float64()
}
