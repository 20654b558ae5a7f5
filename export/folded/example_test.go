package folded_test

import (
	"log"
	"os"
	"time"

	"github.com/timingview/timingview/export/folded"
	"github.com/timingview/timingview/timing"
	"github.com/timingview/timingview/timing/timingtest"
)

func Example() {
	clock := timingtest.NewClock()
	rec := timing.New(timing.WithClock(clock))
	defer rec.Close()
	t := rec.Track("vm")
	defer t.Close()

	gc := t.Begin("gc")
	clock.Run(time.Microsecond)
	mark := t.Begin("mark")
	clock.Run(5 * time.Microsecond)
	mark.End()
	gc.End()

	if err := folded.Write(os.Stdout, rec.Snapshot(), "cpu"); err != nil {
		log.Print(err)
	}
	// Output:
	// gc 1000
	// gc;mark 5000
}
