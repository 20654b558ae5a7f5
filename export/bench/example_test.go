package bench_test

import (
	"log"
	"os"
	"time"

	"github.com/timingview/timingview/export/bench"
	"github.com/timingview/timingview/timing"
	"github.com/timingview/timingview/timing/timingtest"
)

func Example() {
	clock := timingtest.NewClock()
	rec := timing.New(timing.WithClock(clock))
	defer rec.Close()
	t := rec.Track("vm")
	defer t.Close()

	batch := t.Begin("dispatch")
	clock.Run(3 * time.Microsecond)
	batch.EndN(1000)

	if err := bench.Write(os.Stdout, rec.Snapshot()); err != nil {
		log.Print(err)
	}
	// Output:
	// BenchmarkSpan/dispatch	1000	3 ns/op	3 cpu-ns/op	3 self-ns/op
}
