package diff

// floor is the share of the old run's wall time that growth must reach before
// [Report.Regressions] counts it. The time of a tiny path can double from one
// set of runs to the next for no reason that is in the program.
const floor = 0.005

// A Regression is one figure of a path that grew past a limit.
type Regression struct {
	*Change
	What     string  // such as "self CPU time"
	From, To float64 // nanoseconds
	// Sure is false if the runs differ too much among themselves to tell.
	Sure bool
}

// Regressions returns the paths, in rank order and then the total, whose self
// time, self CPU time or wall time grew by more than a share limit of itself (0.1
// for 10%), and by more than 0.5% of the old run's wall time. Without enough runs
// to tell noise, all are Sure.
//
// Adding, removing or renaming a label slows nothing. So a new path counts only
// through the totals of its ancestors, and a vanished child's time is not held
// against its parent's self time.
func (r *Report) Regressions(limit float64) []Regression {
	var all []Regression
	for _, c := range append(r.Changes[:len(r.Changes):len(r.Changes)], r.Total) {
		if c.Old.Runs == 0 || c.New.Runs == 0 {
			continue
		}
		var found *Regression
		for which, g := range c.candidates() {
			g.Sure = !r.TellsNoise() || c.p[which] <= alpha
			over := g.To-g.From > max(limit*g.From, floor*r.Total.Old.Wall)
			if over && (found == nil || g.Sure && !found.Sure) {
				found = new(g)
			}
		}
		if found != nil {
			all = append(all, *found)
		}
	}
	return all
}

func (c *Change) candidates() [numTested]Regression {
	old := c.Old
	for _, child := range c.children {
		if c.parent != nil && child.Status == Vanished && child.median(0, concurrent) == 0 {
			old.Self += child.Old.Wall
			old.SelfCPU += child.Old.CPU
		}
	}
	list := [numTested]Regression{
		selfWall:  {Change: c, What: "self wall time", From: old.Self, To: c.New.Self},
		selfCPU:   {Change: c, What: "self CPU time", From: old.SelfCPU, To: c.New.SelfCPU},
		totalWall: {Change: c, What: "wall time", From: old.Wall, To: c.New.Wall},
	}
	if c.parent == nil {
		list[selfWall].What, list[selfCPU].What = "wall time on all tracks", "CPU time on all tracks"
	}
	return list
}
