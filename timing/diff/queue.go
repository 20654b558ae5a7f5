package diff

import "math"

// A queue describes a program's waiting for a processor. On a busy machine that
// waiting follows CPU time, but comes in whole time slices, which land on one path in
// this run and on another in the next. The zero value is a quiet machine.
type queue struct {
	load  float64 // waiting for each unit of CPU time
	swing float64 // the variance of a path's change in waiting, for each unit of CPU time
	stall float64 // how much of it may land on even the smallest path
}

// newQueue finds a busy machine by two signs: on both sides the paths that compute also
// wait, and their waiting is erratic.
func newQueue(p *program) queue {
	const leastLoad, heavyLoad = 0.05, 0.25
	var cpu, waiting [2]float64
	for c := range p.withCPU {
		for side := range 2 {
			f := c.side(side)
			// A path that hardly computes waits for something else.
			cpu[side], waiting[side] = cpu[side]+f.SelfCPU, waiting[side]+min(f.Self-f.SelfCPU, 4*f.SelfCPU)
		}
	}
	before, after := waiting[oldSide]/cpu[oldSide], waiting[newSide]/cpu[newSide]
	if !(min(before, after) >= leastLoad) {
		return queue{}
	}
	q := queue{load: (before + after) / 2}

	// With several runs, each side shows how far waiting swings. With one, the rises and
	// the falls do. An edit may have moved many paths, so the calmer of the two counts.
	var both [2]swings
	for c := range p.withCPU {
		rest := q.unexplained(c)
		for side, size := range [2]float64{max(rest, 0), max(-rest, 0)} {
			if p.tellsNoise() {
				var room [32]float64
				waits := c.values(room[:0], side, waitingTime)
				size = (waits[len(waits)-1] - waits[0]) / math.Sqrt2
			}
			both[side].add(size)
		}
	}
	// Where no edit can explain it, the largest counts too: adding it again sees to that.
	if min(before, after) >= heavyLoad || p.tellsNoise() {
		both[0].add(both[0].largest)
		both[1].add(both[1].largest)
	}
	q.stall = min(both[0].second, both[1].second)
	q.swing = 2 * min(both[0].squares, both[1].squares) / max(cpu[oldSide], cpu[newSide])
	return q
}

func (p *program) withCPU(yield func(*Change) bool) {
	for _, c := range p.changes[1:] {
		if c.Old.SelfCPU > 0 && c.New.SelfCPU > 0 && !yield(c) {
			return
		}
	}
}

// swings sums up some changes in waiting, but for the largest, which may be an edit's.
type swings struct{ largest, second, squares float64 }

func (s *swings) add(size float64) {
	s.largest, size = max(s.largest, size), min(s.largest, size)
	s.second, s.squares = max(s.second, size), s.squares+size*size
}

// busy holds if stalls are as long as a time slice. No system's is under 100 us.
func (q queue) busy() bool { return q.stall >= 1e5 }

// unexplained returns the change in c's waiting, less what its change in CPU time brings.
func (q queue) unexplained(c *Change) float64 {
	return c.New.Self - c.Old.Self - (1+q.load)*(c.New.SelfCPU-c.Old.SelfCPU)
}

// reach returns how far queueing may move the wall time of so much CPU time.
func (q queue) reach(cpu float64) float64 {
	if !q.busy() || math.IsNaN(cpu) {
		return 0
	}
	return 3*math.Sqrt(q.swing*cpu) + 1.5*q.stall
}

// explains reports whether all change in c's waiting may be queueing.
func (q queue) explains(c *Change) bool {
	return math.Abs(q.unexplained(c)) < q.reach(max(c.Old.SelfCPU, c.New.SelfCPU))
}
