package timingtest_test

import (
	"log"
	"os"
	"time"

	"github.com/timingview/timingview/pretty"
	"github.com/timingview/timingview/timing"
	"github.com/timingview/timingview/timing/timingtest"
)

func Example() {
	clock := timingtest.NewClock()
	rec := timing.New(timing.WithClock(clock))
	defer rec.Close()
	t := rec.Track("test")
	defer t.Close()

	s := t.Begin("fetch")
	clock.Run(2 * time.Millisecond)
	clock.Wait(30 * time.Millisecond)
	s.End()

	if err := pretty.Dump(os.Stdout, rec.Snapshot()); err != nil {
		log.Fatal(err)
	}
	// Output: fetch 2.000ms/32.000ms
}
