package html

import (
	"cmp"
	"fmt"
	"slices"
	"strconv"
	"strings"
	"time"

	"github.com/timingview/timingview/labels"
	"github.com/timingview/timingview/pretty"
	"github.com/timingview/timingview/timing/tree"
)

// An overview is what the page needs before it can show anything. Its shape is
// repeated as types in assets/data.js.
type overview struct {
	Title   string      `json:"title"`
	Facts   [][2]string `json:"facts"`
	Notes   []string    `json:"notes"`
	LeftOut []string    `json:"leftOut"`
	Names   []string    `json:"names"`
	Nodes   nodes       `json:"nodes"`
	Bands   []*band     `json:"bands"`
	Start   int64       `json:"start"`
	End     int64       `json:"end"`
	Diff    *comparison `json:"diff,omitempty"`
}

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

func (p *page) name(text string) int32 {
	i, ok := p.nameOf[text]
	if !ok {
		i = int32(len(p.overview.Names))
		p.nameOf[text] = i
		p.names = append(p.names, text)
		p.overview.Names = append(p.overview.Names, shown(text))
	}
	return i
}

// shown makes a name visible, whatever it holds. The page sets it as text.
func shown(name string) string { return cmp.Or(pretty.Text(name), `""`) }

func (p *page) nameMark(path labels.PathID) {
	if p.markOf = reach(p.markOf, path); p.markOf[path] == 0 {
		p.markOf[path] = p.name(p.paths.Name(path)) + 1
	}
}

func (p *page) listNodes(t *tree.Tree) {
	type place struct {
		index int32
		path  labels.PathID
	}
	c := &p.overview.Nodes
	above := []place{{-1, labels.Root}}
	all := slices.Collect(t.All())
	for i, n := range all {
		parent := above[n.Depth]
		at := place{int32(i), p.paths.Child(parent.path, n.Name)}
		above = append(above[:n.Depth+1], at)
		p.nodeOf = reach(p.nodeOf, at.path)
		p.nodeOf[at.path] = at.index
		c.Name, c.Parent = append(c.Name, p.name(n.Name)), append(c.Parent, parent.index)
	}
	c.Flags = make([]int32, len(all))
	for _, column := range []*[]int64{&c.Count, &c.Wall, &c.Self, &c.CPU, &c.SelfCPU, &c.Avg, &c.Max} {
		*column = make([]int64, len(all))
	}
	for i, n := range all {
		c.set(i, t, n)
	}
	for m := range t.Metrics().All() {
		c.Metrics = append(c.Metrics, newMetric(m, all))
	}
}

func (c *nodes) set(i int, t *tree.Tree, n *tree.Node) {
	flag := func(bit int32, is bool) {
		if is {
			c.Flags[i] |= bit
		}
	}
	flag(nodeOpen, n.Open > 0)
	flag(nodeForced, n.Forced > 0)
	flag(nodeConcurrent, n.Concurrent > 0)
	flag(nodeOverhead, int64(t.Cost(&n.Stats)) > n.Wall/10)
	c.Count[i] = n.Count
	c.Wall[i], c.Self[i] = known(n.Wall, n.Count > 0), known(n.Self, n.Count > 0)
	c.CPU[i], c.SelfCPU[i] = known(n.CPU, n.HasCPU()), known(n.SelfCPU, n.HasSelfCPU())
	if running, ok := n.Metric(labels.Running); ok && !n.HasCPU() && running.Count == n.Count {
		c.CPU[i], c.SelfCPU[i] = running.Total, running.Self
		c.Flags[i] |= nodeScheduled
	}
	c.Avg[i], c.Max[i] = labels.Unknown, labels.Unknown
	if each := n.PerIteration; each.Iterations > 0 {
		c.Avg[i], c.Max[i] = each.Sum/each.Iterations, int64(min(each.Max, maxTime))
	}
}

func known(v int64, ok bool) int64 {
	if !ok {
		return labels.Unknown
	}
	return v
}

func newMetric(m labels.Metric, all []*tree.Node) metric {
	column := metric{Name: m.String(), Time: m.IsTime(), Total: make([]int64, len(all))}
	for i, n := range all {
		sum, ok := n.Metric(m)
		column.Total[i] = known(sum.Total, ok)
		if ok && sum.Count < n.Count {
			column.Partial = append(column.Partial, i)
		}
	}
	return column
}

func (p *page) listTimeline() {
	t := &p.timeline
	p.overview.Bands, p.rows = t.layout()
	if t.start > t.end {
		return
	}
	// A float64 holds every nanosecond of 104 days, but not of a calendar.
	if max(t.start, -t.start) > 1<<50 {
		p.origin = t.start
	}
	p.overview.Start, p.overview.End = t.start-p.origin, t.end-p.origin
	if t.grain > 0 {
		p.leftOut("The timeline merges neighbouring spans that together take up to %s.",
			pretty.Duration(time.Duration(t.grain)))
	}
	if t.undrawn > 0 {
		p.leftOut("The timeline lacks %d spans and marks: it has room for %d that overlap at one depth, "+
			"and for %d rows.", t.undrawn, maxOverlap, maxLanes)
	}
	if t.bare > 0 {
		p.leftOut("The timeline lacks the attributes of %d spans. Each label's slowest spans have theirs.", t.bare)
	}
}

func (p *page) leftOut(format string, args ...any) {
	p.overview.LeftOut = append(p.overview.LeftOut, fmt.Sprintf(format, args...))
}

func (p *page) listFacts(t *tree.Tree) {
	fact := func(name, value string, known bool) {
		if known {
			p.overview.Facts = append(p.overview.Facts, [2]string{name, value})
		}
	}
	info := t.Info
	fact("format", info.Format, info.Format != "")
	fact("program", info.Program, info.Program != "")
	fact("process", strconv.Itoa(info.PID), info.PID != 0)
	fact("started", info.Start.UTC().Format(time.RFC3339), !info.Start.IsZero())
	fact("wall clock", info.WallClock, info.WallClock != "")
	fact("cpu clock", info.CPUClock, info.CPUClock != "")
	fact("cost of a span", info.SpanCost.String(), info.SpanCost != 0)
	var notes strings.Builder
	_ = pretty.Notes(&notes, t) // a Builder cannot fail
	for line := range strings.Lines(notes.String()) {
		p.overview.Notes = append(p.overview.Notes, strings.TrimSpace(strings.TrimPrefix(line, "note:")))
	}
}
