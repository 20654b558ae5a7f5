package diff

import (
	"iter"
	"math"
	"slices"
	"strings"

	"github.com/timingview/timingview/internal/report"
	"github.com/timingview/timingview/labels"
	"github.com/timingview/timingview/timing/tree"
)

// The sides, as indexes.
const (
	oldSide = iota
	newSide
)

// A program is the runs that are compared with each other.
type program struct {
	Options
	name   string // empty if it is the only one
	goTest bool
	// runs has those with spans, and all has the others too.
	runs, all [2][]*tree.Tree
	ranked    []figure

	// changes has the total, and then every path before its descendants, which end
	// at its entry in ends. nodes has a row for each: a node or nil for each run.
	changes []*Change
	ends    []int32
	nodes   []*tree.Node
	spare   []Change

	floor float64 // the least growth that a check counts
	queue queue
}

func group(o Options, sides [2][]*tree.Tree) (programs []*program) {
	oldNames := map[string]bool{}
	for _, t := range sides[oldSide] {
		oldNames[t.Info.Program] = true
	}
	// Two versions are often built under two names.
	byName := slices.ContainsFunc(sides[newSide], func(t *tree.Tree) bool { return oldNames[t.Info.Program] })
	named := map[string]*program{}
	for side, runs := range sides {
		for _, t := range runs {
			name := ""
			if byName {
				name = t.Info.Program
			}
			if named[name] == nil {
				named[name] = &program{Options: o, name: name}
				programs = append(programs, named[name])
			}
			named[name].add(side, t)
		}
	}
	programs = slices.DeleteFunc(programs, func(p *program) bool { return p.width() == 0 })
	switch len(programs) {
	case 0:
		return []*program{{Options: o}}
	case 1:
		programs[0].name = ""
	}
	return programs
}

func (p *program) add(side int, t *tree.Tree) {
	p.goTest = p.goTest || strings.HasSuffix(strings.TrimSuffix(t.Info.Program, ".exe"), ".test")
	p.all[side] = append(p.all[side], t)
	if len(t.Roots) > 0 {
		p.runs[side] = append(p.runs[side], t)
	}
}

func (p *program) width() int { return len(p.runs[oldSide]) + len(p.runs[newSide]) }

func (p *program) tellsNoise() bool { return min(len(p.runs[oldSide]), len(p.runs[newSide])) >= 2 }

func (p *program) total() *Change { return p.changes[0] }

// row returns c's node in each run, old ones first.
func (c *Change) row() []*tree.Node {
	width := c.program.width()
	return c.program.nodes[int(c.index)*width:][:width]
}

// nodes returns c's node in each run of one side; nil where a run lacks the path.
func (c *Change) nodes(side int) []*tree.Node {
	if side == oldSide {
		return c.row()[:len(c.program.runs[oldSide])]
	}
	return c.row()[len(c.program.runs[oldSide]):]
}

func (c *Change) children() iter.Seq[*Change] {
	return func(yield func(*Change) bool) {
		p := c.program
		for i := c.index + 1; i < p.ends[c.index] && yield(p.changes[i]); {
			i = p.ends[i]
		}
	}
}

// align matches the nodes of the runs by path, and measures each path.
func (p *program) align() {
	p.ranked = p.figures()
	wholes, roots := make([]*tree.Node, p.width()), make([][]*tree.Node, p.width())
	largest := 0
	for i, t := range slices.Concat(p.runs[:]...) {
		var paths int
		wholes[i], paths = whole(t)
		roots[i] = t.Roots
		if p.ByName {
			roots[i] = labelsOf(t)
			paths = len(roots[i])
		}
		largest = max(largest, paths)
	}
	p.changes, p.ends = make([]*Change, 0, largest+1), make([]int32, 0, largest+1)
	p.nodes = make([]*tree.Node, 0, (largest+1)*p.width())
	p.addPath(nil, wholes, roots)
	p.floor, p.queue = floorShare*p.oldAmount(), newQueue(p)
}

// oldAmount returns the old run's wall time, or its sum of the metric that is compared.
func (p *program) oldAmount() (sum float64) {
	if p.Metric == labels.Wall {
		return p.oldWall()
	}
	for _, c := range p.changes[1:] {
		if v := c.median(oldSide, figure{p.Metric, self, Sum}); !math.IsNaN(v) {
			sum += v
		}
	}
	return sum
}

// oldWall leaves out the fake time of testing/synctest, in which a test may sleep for
// hours. Spans in its bubbles are outermost ones without CPU time.
func (p *program) oldWall() float64 {
	var walls []float64
	for _, t := range p.runs[oldSide] {
		hasBubbles := slices.ContainsFunc(t.Notes(), func(n labels.Note) bool { return n.Kind == "bubble" })
		roots := slices.DeleteFunc(slices.Clone(t.Roots), func(n *tree.Node) bool { return hasBubbles && !n.HasCPU() })
		outermost := report.Outermost(roots)
		walls = append(walls, p.total().read(outermost, wallTime))
	}
	slices.Sort(walls)
	return median(walls)
}

// addPath adds a path and all below it, given its node and its children in each run.
func (p *program) addPath(parent *Change, nodes []*tree.Node, children [][]*tree.Node) {
	if len(p.spare) == 0 {
		p.spare = make([]Change, min(len(p.changes)+1, 256))
	}
	c := &p.spare[0]
	c.index, c.parent, c.program = int32(len(p.changes)), parent, p
	p.spare, p.changes, p.ends, p.nodes = p.spare[1:], append(p.changes, c), append(p.ends, 0), append(p.nodes, nodes...)
	c.measure()
	if rows := match(children); len(rows) > 0 {
		below := make([][]*tree.Node, len(nodes))
		for row := range slices.Chunk(rows, len(nodes)) {
			for run, n := range row {
				below[run] = nil
				if n != nil {
					below[run] = n.Children()
				}
			}
			p.addPath(c, row, below)
		}
	}
	p.ends[c.index] = int32(len(p.changes))
}

// match returns a row for each name among some runs' siblings, with a node or nil for
// each run.
func match(siblings [][]*tree.Node) (rows []*tree.Node) {
	width := len(siblings)
	longest := 0
	for _, nodes := range siblings {
		longest = max(longest, len(nodes))
	}
	names := make([]string, 0, longest)
	rows = make([]*tree.Node, 0, longest*width)
	var byName map[string]int // of the first rows; most runs need none, since their order is the same
	for run, nodes := range siblings {
		unmatched, likely := len(names), 0
		for _, n := range nodes {
			row, found := likely, likely < len(names) && names[likely] == n.Name
			if !found && unmatched > 0 {
				if byName == nil {
					byName = make(map[string]int, len(names))
				}
				for i := len(byName); i < len(names); i++ {
					byName[names[i]] = i
				}
				row, found = byName[n.Name]
			}
			if found {
				unmatched--
			} else {
				row, names, rows = len(names), append(names, n.Name), append(rows, make([]*tree.Node, width)...)
			}
			rows[row*width+run], likely = n, row+1
		}
	}
	return rows
}

// labelsOf returns a node without children for each label of t.
func labelsOf(t *tree.Tree) []*tree.Node {
	rows := t.Flat()
	nodes, list := make([]tree.Node, len(rows)), make([]*tree.Node, len(rows))
	for i := range rows {
		nodes[i], list[i] = tree.Node{Name: rows[i].Name, Stats: rows[i].Stats}, &nodes[i]
	}
	return list
}

// whole returns a node that stands for all of t, and counts t's paths. The node's
// totals are those of the outermost spans, and its self values those of all.
func whole(t *tree.Tree) (all *tree.Node, paths int) {
	all = new(tree.Node)
	all.SetHistogram(nil)
	outermost := report.Outermost(t.Roots)
	for n := range t.All() {
		all.Merge(&n.Stats)
		paths++
	}
	for m := range (labels.Clocks.Metrics() | all.Metrics()).All() {
		sums, outer := all.Measure(m), outermost.Measure(m)
		sums.Total, sums.Count = outer.Total, all.Count-(outermost.Count-outer.Count)
		all.SetMeasure(m, sums)
	}
	return all, paths
}
