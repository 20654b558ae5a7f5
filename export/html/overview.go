package html

import (
	"cmp"
	"encoding/binary"
	"fmt"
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
		i = int32(len(p.names))
		p.nameOf[text] = i
		p.names = append(p.names, text)
	}
	return i
}

// shown makes a name visible, whatever it holds. The page sets it as text.
func shown(name string) string { return cmp.Or(pretty.Text(name), `""`) }

// listNames ends the numbering of names.
func (p *page) listNames() {
	p.nameOf, p.overview.Names = nil, make([]string, len(p.names))
	for i, name := range p.names {
		p.overview.Names[i] = shown(name)
	}
}

func (p *page) nameMark(path labels.PathID) {
	if p.markOf = reach(p.markOf, path); p.markOf[path] == 0 {
		p.markOf[path] = p.name(p.paths.Name(path)) + 1
	}
}

// packNodes returns each node's path, flags and sums as varints, and lists its
// metrics. The tree can then be freed before the columns are made, which lowers
// the peak of memory by their size.
func (p *page) packNodes(t *tree.Tree) (packed []byte, count int) {
	above := []labels.PathID{labels.Root}
	for n := range t.All() {
		path := p.paths.Child(above[n.Depth], n.Name)
		above = append(above[:n.Depth+1], path)
		packed = binary.AppendVarint(packed, int64(path))
		for _, v := range figures(t, n) {
			packed = binary.AppendVarint(packed, v)
		}
		count++
	}
	for m := range t.Metrics().All() {
		p.overview.Nodes.Metrics = append(p.overview.Nodes.Metrics, newMetric(m, t))
	}
	return packed, count
}

func (p *page) listNodes(packed []byte, count int) {
	next := func() int64 {
		v, size := binary.Varint(packed)
		packed = packed[size:]
		return v
	}
	c := &p.overview.Nodes
	c.Name, c.Parent, c.Flags = make([]int32, count), make([]int32, count), make([]int32, count)
	sums := [...]*[]int64{&c.Count, &c.Wall, &c.Self, &c.CPU, &c.SelfCPU, &c.Avg, &c.Max}
	for _, column := range sums {
		*column = make([]int64, count)
	}
	p.nodeOf = make([]int32, p.paths.Len())
	p.nodeOf[labels.Root] = -1
	for i := range count {
		path := labels.PathID(next())
		p.nodeOf[path] = int32(i)
		c.Name[i], c.Parent[i], c.Flags[i] = p.name(p.paths.Name(path)), p.nodeOf[p.paths.Parent(path)], int32(next())
		for _, column := range sums {
			(*column)[i] = next()
		}
	}
	p.listNames()
}

// figures returns a node's values in the order of the columns, from Flags to Max.
func figures(t *tree.Tree, n *tree.Node) [8]int64 {
	var flags int64
	flag := func(bit int64, is bool) {
		if is {
			flags |= bit
		}
	}
	flag(nodeOpen, n.Open > 0)
	flag(nodeForced, n.Forced > 0)
	flag(nodeConcurrent, n.Concurrent > 0)
	flag(nodeOverhead, int64(t.Cost(&n.Stats)) > n.Wall/10)
	cpu, selfCPU := known(n.CPU, n.HasCPU()), known(n.SelfCPU, n.HasSelfCPU())
	if running, ok := n.Metric(labels.Running); ok && !n.HasCPU() && running.Count == n.Count {
		cpu, selfCPU = running.Total, running.Self
		flags |= nodeScheduled
	}
	var avg, longest int64 = labels.Unknown, labels.Unknown
	if each := n.PerIteration; each.Iterations > 0 {
		avg, longest = each.Sum/each.Iterations, int64(min(each.Max, maxTime))
	}
	return [...]int64{flags, n.Count, known(n.Wall, n.Count > 0), known(n.Self, n.Count > 0), cpu, selfCPU, avg, longest}
}

func known(v int64, ok bool) int64 {
	if !ok {
		return labels.Unknown
	}
	return v
}

func newMetric(m labels.Metric, t *tree.Tree) metric {
	column := metric{Name: m.String(), Time: m.IsTime()}
	for n := range t.All() {
		sum, ok := n.Metric(m)
		if ok && sum.Count < n.Count {
			column.Partial = append(column.Partial, len(column.Total))
		}
		column.Total = append(column.Total, known(sum.Total, ok))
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
