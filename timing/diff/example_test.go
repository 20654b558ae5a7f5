package diff_test

import (
	"fmt"
	"time"

	"github.com/timingview/timingview/timing"
	"github.com/timingview/timingview/timing/diff"
	"github.com/timingview/timingview/timing/timingtest"
	"github.com/timingview/timingview/timing/tree"
)

// record returns the tree of a collection that marks, and then waits for a lock.
func record(marking, waiting time.Duration) *tree.Tree {
	clock := timingtest.NewClock()
	rec := timing.New(timing.WithClock(clock))
	defer rec.Close()
	t := rec.Track("vm")
	defer t.Close()

	gc := t.Begin("gc")
	s := t.Begin("mark")
	clock.Run(marking)
	s = s.Next("lock")
	clock.Wait(waiting)
	s.End()
	gc.End()
	return rec.Snapshot()
}

func Example() {
	oldRuns := []*tree.Tree{record(10*time.Millisecond, time.Millisecond)}
	newRuns := []*tree.Tree{record(12*time.Millisecond, 5*time.Millisecond)}

	report := diff.Compare(oldRuns, newRuns)
	for _, c := range report.Changes {
		if c.Status == diff.Slower {
			fmt.Println(c.Path(), time.Duration(c.Delta), c.Cause)
		}
	}
	// Output:
	// [gc lock] 4ms more waiting
	// [gc mark] 2ms more CPU
}
