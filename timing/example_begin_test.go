package timing_test

import (
	"log"
	"os"
	"time"

	"github.com/timingview/timingview/labels"
	"github.com/timingview/timingview/pretty"
	"github.com/timingview/timingview/timing"
	"github.com/timingview/timingview/timing/timingtest"
)

// Begin needs nothing passed in. The track is only there for CPU time.
func ExampleBegin() {
	clock := timingtest.NewClock()
	rec := timing.New(timing.WithClock(clock))
	defer rec.Close()
	timing.SetDefault(rec)
	defer timing.SetDefault(nil)
	defer rec.Track("main").Close()

	fsync := func() {
		defer timing.Begin("fsync").End()
		clock.Wait(4 * time.Millisecond)
	}
	commit := func() {
		defer timing.Begin("commit").End()
		clock.Run(time.Millisecond)
		fsync()
	}
	commit()
	commit()

	if err := pretty.Dump(os.Stdout, rec.Snapshot()); err != nil {
		log.Fatal(err)
	}
	// Output:
	// commit 2.000ms/10.000ms x2
	//     fsync 0.000us/8.000ms x2
}

func ExampleSpan_Set() {
	clock := timingtest.NewClock()
	rec := timing.New(timing.WithClock(clock))
	defer rec.Close()
	timing.SetDefault(rec)
	defer timing.SetDefault(nil)
	scan := func() int {
		clock.Run(3 * time.Millisecond)
		return 42
	}

	query := timing.Begin("query", labels.String("table", "users"))
	rows := scan()
	query.Set(labels.Int("rows", rows))
	query.End()

	if err := pretty.Each(os.Stdout, query.Subtree()); err != nil {
		log.Fatal(err)
	}
	// Output:
	// query -/3.000ms table=users rows=42
}
