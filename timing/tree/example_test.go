package tree_test

import (
	"fmt"
	"log"
	"time"

	"github.com/timingview/timingview/timing"
	"github.com/timingview/timingview/timing/timingtest"
	"github.com/timingview/timingview/timing/tree"
)

func ExampleOf() {
	clock := timingtest.NewClock()
	rec := timing.New(timing.WithClock(clock))
	track := rec.Track("vm")
	gc := track.Begin("gc")
	clock.Run(2000)
	mark := track.Begin("mark")
	clock.Run(7000)
	mark.End()
	gc.End()

	// Any source will do: a recorder's events, a trace.bin, another tool's trace.
	t, err := tree.Of(rec.Events())
	if err != nil {
		log.Fatal(err)
	}
	for n := range t.All() {
		fmt.Println(n.Path(), time.Duration(n.Wall), "self", time.Duration(n.Self))
	}
	// Output:
	// [gc] 9µs self 2µs
	// [gc mark] 7µs self 7µs
}
