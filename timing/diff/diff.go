// Package diff compares the trees of two versions of a program, path by path.
// It ranks by change in self time, so that the culprit comes before its
// ancestors, and says whether the change is in CPU time, allocation, waiting or
// calls. With two runs a side or more it also tells change from noise.
//
// [Report.Check] turns a comparison into a verdict for CI.
package diff

import (
	"cmp"
	"math"
	"slices"

	"github.com/timingview/timingview/labels"
	"github.com/timingview/timingview/timing/tree"
)

// Options say what to compare. The zero value compares wall and CPU time by path.
type Options struct {
	// ByName compares labels, each summed over wherever it is, in place of paths.
	ByName bool
	// Metric, unless it is wall time, is compared in place of wall and CPU time.
	Metric labels.Metric
	Stat   Stat
}

// A Stat says what to compare of a metric. The zero value is both Sum and Avg.
type Stat string

// The stats. Percentiles are of a span's total for each iteration, and need trees
// that have the metric's quantiles.
const (
	Sum Stat = "sum" // of a run's spans
	Avg Stat = "avg" // for each call, or each iteration of a batch
	P50 Stat = "p50"
	P90 Stat = "p90"
	P99 Stat = "p99"
)

// Quantile returns the share of spans that a percentile covers, or 0 if s is none.
func (s Stat) Quantile() float64 {
	switch s {
	case P50:
		return 0.5
	case P90:
		return 0.9
	case P99:
		return 0.99
	}
	return 0
}

// A Report is the comparison of two sets of runs.
type Report struct {
	Options

	// Programs counts the programs that the runs are of. The runs of each are
	// compared with each other, and OldRuns and NewRuns are the fewest that one has.
	// Runs without spans do not count.
	Programs         int
	OldRuns, NewRuns int

	// Busy says that the runs queued for a processor. Waiting that this explains
	// is then no change, and no cause of one.
	Busy bool

	// Partial names the functions that "timingview run" switched off in some run. They
	// count as their callers' own time in every run of their program.
	Partial []string

	// Total is the whole run, summed over the programs: its Wall and CPU sum the
	// outermost spans, and its Count, Self and SelfCPU all spans. Its path is empty.
	Total *Change

	// Changes has every path with spans on either side, the largest Delta in
	// either direction first. Those that are a lower bound only on the new side
	// come before them, and those that are Noise or Same last.
	Changes []*Change

	programs []*program
}

// TellsNoise reports whether there were enough runs to tell change from noise.
// If not, every difference counts as a change.
func (r *Report) TellsNoise() bool { return min(r.OldRuns, r.NewRuns) >= 2 }

// A Status says what became of a path.
type Status string

// The statuses. Of a metric that is no time, Slower means more of it.
const (
	Slower   Status = "slower"
	Faster   Status = "faster"
	New      Status = "new"      // in no old run
	Vanished Status = "vanished" // in no new run
	Open     Status = "open"     // the side that seems faster is only a lower bound
	Noise    Status = "noise"    // the runs differ as much among themselves
	Same     Status = "same"     // to the nanosecond
	Unknown  Status = "unknown"  // some run lacks what is compared
)

// Changed reports whether s is none of Noise, Same and Unknown.
func (s Status) Changed() bool { return s != Noise && s != Same && s != Unknown }

// A Change compares one path.
type Change struct {
	Name     string
	Old, New Figures

	Status Status
	// Delta is the change in Value or, where wall and CPU time are compared, in
	// SelfCPU: whichever is larger among those that are not noise.
	Delta float64
	// P is how likely noise alone is to give such a Delta on some path: the
	// p-value, adjusted for the number of paths. It is NaN if there was no test.
	P float64

	// Cause is set if Status is Slower or Faster. Detail may name the labels.Metric
	// behind it, such as "blocked_mutex", "gc_assist" or "alloc_bytes".
	Cause  Cause
	Detail string

	// Running says that the CPU figures are the Go scheduler's running time,
	// because the kernel's are missing.
	Running bool
	// ByCall says that Delta is the change in the cost of a call, times the old
	// calls. A loop that runs for a fixed time hides that change in its sums.
	ByCall bool

	index   int32 // in program.changes
	parent  *Change
	program *program
}

// Figures are one side's medians over its runs, with times in nanoseconds. A
// run that lacks the path counts as zero. What is unknown is NaN.
type Figures struct {
	Runs int // that have the path
	// AtLeast says that the figures are lower bounds: spans were open, or not timed.
	AtLeast bool

	Count        float64
	Wall, Self   float64
	CPU, SelfCPU float64

	// Value is what the options compare: their metric's self value, its average, or
	// its percentile. Those two are of the runs that have the path.
	Value float64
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

// Program returns the name of c's program if there are several, and otherwise "".
func (c *Change) Program() string { return c.program.name }

// Runs returns how many runs c's program has on each side.
func (c *Change) Runs() (before, after int) {
	return len(c.program.runs[oldSide]), len(c.program.runs[newSide])
}

// Calls returns the median calls on each side. A batch counts as its iterations.
func (c *Change) Calls() (before, after float64) {
	return c.median(oldSide, callCount), c.median(newSide, callCount)
}

// PerCall returns the self value of the metric for each call, on each side.
func (c *Change) PerCall() (before, after float64) {
	f := c.program.ranked[0].perCall()
	return c.median(oldSide, f), c.median(newSide, f)
}

// Compare compares two sets of runs, each run a tree, with the zero [Options].
func Compare(oldRuns, newRuns []*tree.Tree) *Report { return Options{}.Compare(oldRuns, newRuns) }

// Compare compares two sets of runs, each run a tree. Runs are grouped by the name
// of their program. If the sides have no name in common, all are of one program.
func (o Options) Compare(oldRuns, newRuns []*tree.Tree) *Report {
	r := &Report{Options: o, programs: group(o, [2][]*tree.Tree{oldRuns, newRuns})}
	r.Programs = len(r.programs)
	for _, p := range r.programs {
		r.Partial = append(r.Partial, p.foldPartial()...)
		p.align()
		r.count(p)
	}
	r.Changes = slices.Grow(r.Changes, len(r.programs[0].changes))
	for _, p := range r.programs {
		for _, c := range p.changes[1:] {
			if c.Old.Runs+c.New.Runs > 0 {
				r.Changes = append(r.Changes, c)
			}
		}
	}
	r.judge()
	r.sumPrograms()
	rank(r.Changes)
	return r
}

// count takes note of a program's runs.
func (r *Report) count(p *program) {
	fewer := func(runs *int, side int) {
		if n := len(p.runs[side]); n > 0 && (*runs == 0 || n < *runs) {
			*runs = n
		}
	}
	fewer(&r.OldRuns, oldSide)
	fewer(&r.NewRuns, newSide)
	r.Busy = r.Busy || p.queue.busy()
}

func (r *Report) sumPrograms() {
	r.Total = r.programs[0].total()
	if len(r.programs) == 1 {
		return
	}
	r.Total = &Change{program: &program{ranked: r.programs[0].ranked}, P: math.NaN()}
	for _, p := range r.programs {
		r.Total.Old.add(p.total().Old)
		r.Total.New.add(p.total().New)
		r.Total.Running = r.Total.Running || p.total().Running
	}
	r.Total.Delta = r.Total.New.Value - r.Total.Old.Value
}

func (f *Figures) add(o Figures) {
	*f = Figures{
		Runs: f.Runs + o.Runs, AtLeast: f.AtLeast || o.AtLeast, Count: f.Count + o.Count,
		Wall: f.Wall + o.Wall, Self: f.Self + o.Self, CPU: f.CPU + o.CPU, SelfCPU: f.SelfCPU + o.SelfCPU,
		Value: f.Value + o.Value,
	}
}

// rank puts first the paths in which only the new side stopped, since their change
// may be of any size, and last those that did not change. Equals keep their order.
func rank(changes []*Change) {
	type key struct {
		class, order int32
		size         float64
		change       *Change
	}
	keys := make([]key, len(changes))
	for i, c := range changes {
		keys[i] = key{2, int32(i), math.Abs(c.Delta), c}
		if c.New.AtLeast && !c.Old.AtLeast {
			keys[i].class = 0
		} else if c.Status.Changed() {
			keys[i].class = 1
		}
	}
	slices.SortFunc(keys, func(a, b key) int {
		return cmp.Or(int(a.class-b.class), cmp.Compare(b.size, a.size), int(a.order-b.order))
	})
	for i := range keys {
		changes[i] = keys[i].change
	}
}

// WithShare returns the changes that have a share, from 0 to 1, of the whole run's wall
// time or other metric on either side.
func (r *Report) WithShare(share float64) []*Change {
	if share == 0 {
		return r.Changes
	}
	sum := figure{r.Metric, total, Sum}
	var least [2]float64
	for _, p := range r.programs {
		for side := range least {
			least[side] += share * p.total().median(side, sum)
		}
	}
	return slices.DeleteFunc(slices.Clone(r.Changes), func(c *Change) bool {
		return c.median(oldSide, sum) < least[oldSide] && c.median(newSide, sum) < least[newSide]
	})
}

// Widespread returns a label that changed in the same direction on several paths,
// if together they hold a fair part of all change. Comparing ByName would show it
// as one. It returns no paths if there is no such label.
func (r *Report) Widespread() (label string, paths int) {
	const fewestPaths, leastShare = 4, 0.25
	if r.ByName {
		return "", 0
	}
	type direction struct {
		name   string
		status Status
	}
	type spread struct {
		paths int
		size  float64
	}
	spreads := map[direction]spread{}
	var all, largest float64
	for _, c := range r.Changes[:min(len(r.Changes), 10_000)] {
		if c.Status != Slower && c.Status != Faster {
			continue
		}
		s := spreads[direction{c.Name, c.Status}]
		s.paths, s.size, all = s.paths+1, s.size+math.Abs(c.Delta), all+math.Abs(c.Delta)
		spreads[direction{c.Name, c.Status}] = s
		if s.paths >= fewestPaths && s.size > largest {
			label, paths, largest = c.Name, s.paths, s.size
		}
	}
	if largest < leastShare*all {
		return "", 0
	}
	return label, paths
}
