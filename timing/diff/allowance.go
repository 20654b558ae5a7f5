package diff

import (
	"cmp"
	"math"
	"slices"

	"github.com/timingview/timingview/labels"
)

// An allowance is what a path's figures may grow by, though no code got slower.
//
// Most of it is for loops that run for a fixed time, as benchmarks do. If one part of
// such a loop gets faster, the others are called more often. The loop shows as siblings
// whose calls grew in step, while their time together did not.
type allowance struct {
	// pace is how many times as often the loop around the path went round.
	pace float64
	// work is how many times as much one call got done, in the loops inside it.
	work float64
	// batched says that the path's calls are fewer, and saved its caller time. That
	// each is dearer is then the point.
	batched bool
	// vanished holds the children that lost their label, and are now self time.
	vanished []*Change
}

// allowances holds those of some paths. The others have none.
type allowances map[*Change]allowance

func (all allowances) of(c *Change) allowance {
	if a, ok := all[c]; ok {
		return a
	}
	return allowance{pace: 1, work: 1}
}

const (
	// inStep is how far the calls of two paths of one loop may differ in their growth.
	inStep = 1.02
	// drift is how far the time of a loop may change, and still be fixed.
	drift = 1.1
	// overshoot replaces drift in Go's benchmarks, which guess how many rounds will fill
	// their time.
	overshoot = 1.5
)

func (p *program) slack() float64 {
	if p.goTest {
		return overshoot
	}
	return drift
}

func (p *program) allowances() allowances {
	all := allowances{}
	if !p.ByName {
		all.visit(p.total(), 1, false)
		return all
	}
	// Only paths show loops and children, so a label gets the mean of its paths'.
	paths := &program{goTest: p.goTest, runs: p.runs}
	paths.align()
	all.visit(paths.total(), 1, false)
	type sums struct {
		allowance
		wall, batchedWall float64
	}
	byName := map[string]*sums{}
	for _, c := range p.changes[1:] {
		byName[c.Name] = new(sums)
	}
	for _, c := range paths.changes[1:] {
		if s, a := byName[c.Name], all.of(c); s != nil {
			s.wall, s.pace, s.work = s.wall+c.Old.Wall, s.pace+a.pace*c.Old.Wall, s.work+a.work*c.Old.Wall
			s.vanished = append(s.vanished, a.vanished...)
			if a.batched {
				s.batchedWall += c.Old.Wall
			}
		}
	}
	labelled := allowances{p.total(): all.of(paths.total())}
	for _, c := range p.changes[1:] {
		if s := byName[c.Name]; s.wall > 0 {
			labelled[c] = allowance{s.pace / s.wall, s.work / s.wall, s.batchedWall > s.wall/2, s.vanished}
		}
	}
	return labelled
}

// visit finds the allowances at and below c, in a loop of some pace and perhaps in a batch.
// It returns c's old wall time, and what the loops inside it added to that at the old cost
// of a call.
func (all allowances) visit(c *Change, pace float64, inBatch bool) (wall, added float64) {
	a := allowance{pace: pace, work: 1, batched: c.isBatched() || inBatch && c.callGrowth() < 1}
	loops := c.loops(pace)
	for child := range c.children() {
		own := cmp.Or(loops[child], pace)
		childWall, childAdded := all.visit(child, own, a.batched)
		wall, added = wall+childWall, added+(childWall+childAdded)*own/pace-childWall
		if c.parent != nil && child.Old.Runs > 0 && child.New.Runs == 0 && child.all(notConcurrent) {
			a.vanished = append(a.vanished, child)
		}
	}
	wall = max(wall, c.Old.Wall)
	if added > 0 {
		a.work += added / wall
	}
	if a.pace > 1 || a.work > 1 || a.batched || a.vanished != nil {
		all[c] = a
	}
	return wall, added
}

func notConcurrent(s *labels.Stats) bool { return s.Flagged(labels.Concurrent) == 0 }

// callGrowth returns the new calls over the old.
func (c *Change) callGrowth() float64 {
	before, after := c.Calls()
	return after / before
}

// loops returns the pace of each child of c that is in a loop of its own, and so
// outran the pace of c.
func (c *Change) loops(pace float64) map[*Change]float64 {
	type child struct {
		*Change
		growth float64
	}
	var calledMore []child
	var varying float64 // the old time of the children whose calls changed
	for each := range c.children() {
		growth := each.callGrowth()
		if growth > pace*inStep && !math.IsInf(growth, 0) {
			calledMore = append(calledMore, child{each, growth})
		}
		if growth != 1 {
			varying += each.Old.Wall
		}
	}
	if calledMore == nil {
		return nil
	}
	slices.SortFunc(calledMore, func(a, b child) int { return cmp.Compare(a.growth, b.growth) })
	loops, p := map[*Change]float64{}, c.program
	for len(calledMore) > 0 {
		first, size := calledMore[0], 0
		var before, after float64
		for ; size < len(calledMore) && calledMore[size].growth <= first.growth*inStep; size++ {
			member := calledMore[size]
			before, after = before+member.Old.Wall, after+member.New.Wall
			if member.isBenchmark() {
				loops[member.Change] = member.growth
			}
		}
		// Each outermost span may be a benchmark. Further in, one that overshot has all
		// its parts called more.
		overshot := p.goTest && pace == 1 && (c.parent == nil || before > varying*3/4) && !first.hasFixedCalls()
		if after/before < min(drift, math.Sqrt(first.growth)) || overshot && after/before < overshoot {
			for _, member := range calledMore[:size] {
				loops[member.Change] = member.growth
			}
		}
		calledMore = calledMore[size:]
	}
	return loops
}

// isBenchmark reports whether c is the first span of a goroutine of a Go test, and counts
// iterations whose number is left to chance. One more round may then double its time.
func (c *Change) isBenchmark() bool {
	outermost := c.parent.parent == nil || !c.all(notConcurrent)
	countsIterations := c.all(func(s *labels.Stats) bool { return s.PerIteration.Iterations > s.Count })
	return c.program.goTest && outermost && countsIterations && !c.hasFixedCalls()
}

// hasFixedCalls reports whether several runs of each side agree on the number of calls.
func (c *Change) hasFixedCalls() bool {
	before, after := c.values(nil, oldSide, callCount), c.values(nil, newSide, callCount)
	return c.program.tellsNoise() && before[0] == before[len(before)-1] && after[0] == after[len(after)-1]
}

// isBatched reports whether c is called less for each call of its parent, and both take
// clearly less time for it. An outermost span never is: the run may just have done less.
func (c *Change) isBatched() bool {
	if c.parent == nil || c.parent.parent == nil {
		return false
	}
	saved, slack := c.Old.Wall-c.New.Wall, c.program.slack()
	return c.New.Wall*slack*slack < c.Old.Wall && c.callGrowth()*inStep < c.parent.callGrowth() &&
		c.parent.Old.Wall-c.parent.New.Wall > saved/2
}
