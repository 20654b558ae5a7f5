package pretty_test

import (
	"fmt"
	"log"
	"os"
	"time"

	"github.com/timingview/timingview/labels"
	"github.com/timingview/timingview/pretty"
	"github.com/timingview/timingview/timing"
	"github.com/timingview/timingview/timing/timingtest"
	"github.com/timingview/timingview/timing/tree"
)

// compile records a compiler's phases on a fake clock.
func compile() *timing.Recorder {
	clock := timingtest.NewClock()
	rec := timing.New(timing.WithClock(clock))
	t := rec.Track("jit")
	defer t.Close()

	defer t.Begin("compile", labels.String("unit", "main")).End()
	t.Mark("start")
	phase := t.Begin("read")
	clock.Wait(2 * time.Millisecond)
	t.Mark("read")
	for _, size := range []int{100, 300} {
		phase = phase.Next("emit", labels.Int("size", size))
		clock.Run(time.Duration(size) * 10 * time.Microsecond)
	}
	phase.End()
	t.Mark("emitted")
	clock.Run(2 * time.Millisecond)
	t.Mark("done")
	return rec
}

func ExampleDump() {
	rec := compile()
	defer rec.Close()
	if err := pretty.Dump(os.Stdout, rec.Snapshot(), pretty.WithUnaccounted()); err != nil {
		log.Fatal(err)
	}
	// Output:
	// compile 6.000ms/8.000ms
	//     read 0.000us/2.000ms
	//     emit 4.000ms/4.000ms x2
	//     (unaccounted) 2.000ms/2.000ms
}

func ExampleEach() {
	rec := compile()
	defer rec.Close()
	if err := pretty.Each(os.Stdout, rec.Events()); err != nil {
		log.Fatal(err)
	}
	// Output:
	// compile 6.000ms/8.000ms unit=main
	//     @start at 0.000us
	//     read 0.000us/2.000ms
	//         @read at 2.000ms
	//     emit 1000.000us/1000.000us size=100
	//     emit 3.000ms/3.000ms size=300
	//     @emitted at 6.000ms
	//     @done at 8.000ms
}

func ExampleLaps() {
	rec := compile()
	defer rec.Close()
	laps, err := rec.Snapshot().Marks.Report([]tree.Interval{
		{Label: "read", From: "start", To: "read"},
		{Label: "emit", From: "read", To: "emitted"},
		{Label: "link", From: "emitted", To: "linked"},
	}, tree.Interval{From: "start", To: "done"})
	if err != nil {
		log.Fatal(err)
	}
	if err := pretty.Laps(os.Stdout, laps); err != nil {
		log.Fatal(err)
	}
	// Output:
	// label        wall  pairs      avg
	// read      2.000ms      1  2.000ms
	// emit      4.000ms      1  4.000ms
	// overhead  2.000ms      -        -
	// total     8.000ms      1  8.000ms
}

func ExampleCounters() {
	rec := compile()
	defer rec.Close()
	if err := pretty.Counters(os.Stdout, rec.Snapshot(), "compile", pretty.WithNanoseconds()); err != nil {
		log.Fatal(err)
	}
	// Output:
	// name     hits     wall  percent
	// compile     1  8000000   100.0%
	// read        1  2000000    25.0%
	// emit        2  4000000    50.0%
}

func ExampleCountersOf() {
	rec := compile()
	defer rec.Close()
	for _, c := range pretty.CountersOf(rec.Snapshot(), "compile") {
		fmt.Println(c.Name, c.Hits, c.Wall, c.Percent)
	}
	// Output:
	// compile 1 8ms 100
	// read 1 2ms 25
	// emit 2 4ms 50
}

func ExampleIterations() {
	clock := timingtest.NewClock()
	rec := timing.New(timing.WithClock(clock))
	defer rec.Close()
	t := rec.Track("bench")
	defer t.Close()
	for _, took := range []time.Duration{2500, 3500} {
		batch := t.Begin("hash")
		clock.Run(took)
		batch.EndN(1000)
	}
	if err := pretty.Iterations(os.Stdout, rec.Snapshot().Flat()); err != nil {
		log.Fatal(err)
	}
	// Output:
	// name  value  iterations      sum      min      avg      max
	// hash  wall         2000  6.000us  2.500ns  3.000ns  3.500ns
}
