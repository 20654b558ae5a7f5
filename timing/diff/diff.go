// Package diff compares the trees of two versions of a program, path by path.
// It ranks by change in self time, so that the culprit comes before its
// ancestors, and says whether the change is in CPU time, waiting or calls.
//
// With two runs a side or more it also tells change from noise.
package diff

import (
	"cmp"
	"math"
	"slices"

	"github.com/timingview/timingview/timing/tree"
)

// A Report is the comparison of two sets of runs.
type Report struct {
	OldRuns, NewRuns int

	// Total is the whole run: its Wall and CPU sum the outermost spans, and its
	// Count, Self and SelfCPU all spans. Its path is empty.
	Total *Change

	// Changes has every path with spans on either side, the largest Delta in
	// either direction first. Those that are a lower bound only on the new side
	// come before them, and those that are Noise or Same last.
	Changes []*Change
}

// TellsNoise reports whether there were enough runs to tell change from noise.
// If not, every difference counts as a change.
func (r *Report) TellsNoise() bool { return min(r.OldRuns, r.NewRuns) >= 2 }

// A Status says what became of a path's self time.
type Status string

// The statuses.
const (
	Slower   Status = "slower"
	Faster   Status = "faster"
	New      Status = "new"      // in no old run
	Vanished Status = "vanished" // in no new run
	Open     Status = "open"     // the side that seems faster is only a lower bound
	Noise    Status = "noise"    // the runs differ as much among themselves
	Same     Status = "same"     // to the nanosecond
)

// Changed reports whether s is neither Noise nor Same.
func (s Status) Changed() bool { return s != Noise && s != Same }

// A Change compares one path.
type Change struct {
	Name     string
	Old, New Figures

	// Running says that the CPU figures are the Go scheduler's running time,
	// because the kernel's are missing.
	Running bool

	Status Status
	// Delta is the change in Self or in SelfCPU, whichever is larger among those
	// that are not noise.
	Delta float64
	// P is how likely noise alone is to give such a Delta on some path: the
	// p-value, adjusted for the number of paths. It is NaN if there was no test.
	P float64

	// Cause is set if Status is Slower or Faster. With scheduler data, Detail may
	// name the labels.Metric behind it, such as "blocked_mutex" or "gc_assist".
	Cause  Cause
	Detail string

	parent   *Change
	children []*Change
	nodes    [2][]*tree.Node // by side and run; nil where a run lacks the path
	p        [numTested]float64
}

// Figures are one side's medians over its runs, with times in nanoseconds. A
// run that lacks the path counts as zero. An unknown CPU time is NaN.
type Figures struct {
	Runs int // that have the path
	// AtLeast says that the times are lower bounds: spans were open, or not timed.
	AtLeast bool

	Count        float64
	Wall, Self   float64
	CPU, SelfCPU float64
}

// Path returns the names from the root down to c.
func (c *Change) Path() []string {
	var path []string
	for ; c.parent != nil; c = c.parent {
		path = append(path, c.Name)
	}
	slices.Reverse(path)
	return path
}

// Compare compares two sets of runs, each run a tree. A side without runs is
// taken as one run without spans.
func Compare(oldRuns, newRuns []*tree.Tree) *Report {
	r := &Report{OldRuns: len(oldRuns), NewRuns: len(newRuns), Total: new(Change)}
	var roots [2][][]*tree.Node
	for side, runs := range [2][]*tree.Tree{oldRuns, newRuns} {
		if len(runs) == 0 {
			runs = []*tree.Tree{{}}
		}
		for _, t := range runs {
			r.Total.nodes[side] = append(r.Total.nodes[side], whole(t))
			roots[side] = append(roots[side], t.Roots)
		}
	}
	r.align(r.Total, func(side, run int) []*tree.Node { return roots[side][run] })
	r.Total.measure()
	if r.TellsNoise() {
		test([]*Change{r.Total})
		test(r.Changes)
	}
	r.Total.judge(r.TellsNoise())
	for _, c := range r.Changes {
		c.judge(r.TellsNoise())
	}
	slices.SortStableFunc(r.Changes, func(a, b *Change) int {
		return cmp.Or(cmp.Compare(a.rank(), b.rank()), cmp.Compare(math.Abs(b.Delta), math.Abs(a.Delta)))
	})
	return r
}

// rank puts first the paths in which only the new side stopped, since their change
// may be of any size, and last those that did not change.
func (c *Change) rank() int {
	switch {
	case c.New.AtLeast && !c.Old.AtLeast:
		return 0
	case c.Status.Changed():
		return 1
	}
	return 2
}

// align adds the paths below parent, matching each run's nodes by name.
func (r *Report) align(parent *Change, children func(side, run int) []*tree.Node) {
	byName := map[string]*Change{}
	for side, nodes := range parent.nodes {
		for run, node := range nodes {
			if node == nil {
				continue
			}
			for _, child := range children(side, run) {
				c := byName[child.Name]
				if c == nil {
					c = parent.newChild(child.Name)
					byName[child.Name] = c
				}
				c.nodes[side][run] = child
			}
		}
	}
	for _, c := range parent.children {
		c.measure()
		if c.Old.Runs+c.New.Runs > 0 {
			r.Changes = append(r.Changes, c)
		}
		r.align(c, func(side, run int) []*tree.Node { return c.nodes[side][run].Children() })
	}
}

func (c *Change) newChild(name string) *Change {
	old := len(c.nodes[0])
	nodes := make([]*tree.Node, old+len(c.nodes[1]))
	child := &Change{Name: name, parent: c, nodes: [2][]*tree.Node{nodes[:old], nodes[old:]}}
	c.children = append(c.children, child)
	return child
}

// judge sets Status, Delta, P and Cause.
func (c *Change) judge(tested bool) {
	wall, cpu := c.New.Self-c.Old.Self, c.New.SelfCPU-c.Old.SelfCPU
	c.Delta, c.P = wall, math.NaN()
	switch {
	case c.Old.Runs == 0 && c.New.Runs > 0:
		c.Status = New
		return
	case c.Old.Runs > 0 && c.New.Runs == 0:
		c.Status = Vanished
		return
	}
	stands := func(which int) bool { return !tested || c.p[which] <= alpha }
	which := selfWall
	if stands(selfCPU) && !math.IsNaN(cpu) && (!stands(selfWall) || math.Abs(cpu) > math.Abs(wall)) {
		which, c.Delta = selfCPU, cpu
	}
	if tested {
		c.P = c.p[which]
	}
	switch {
	case c.New.AtLeast && !c.Old.AtLeast && c.Delta <= 0, c.Old.AtLeast && !c.New.AtLeast && c.Delta >= 0:
		c.Status = Open
	case c.Delta == 0:
		c.Status = Same
	case !stands(which):
		c.Status = Noise
	case c.Delta > 0:
		c.Status = Slower
		c.explain(1, tested)
	default:
		c.Status = Faster
		c.explain(-1, tested)
	}
}
