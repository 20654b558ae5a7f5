package timing_test

import (
	"fmt"
	"log"
	"os"
	"path/filepath"
	"sync"
	"time"

	"github.com/timingview/timingview/export/table"
	"github.com/timingview/timingview/labels"
	"github.com/timingview/timingview/pretty"
	"github.com/timingview/timingview/timing"
	"github.com/timingview/timingview/timing/timingtest"
	"github.com/timingview/timingview/timing/tree"
)

// Checkpoints need no nesting. A report names the stretches between them, and
// skips a row whose marks were never made.
func ExampleTrack_Mark() {
	clock := timingtest.NewClock()
	rec := timing.New(timing.WithClock(clock))
	defer rec.Close()
	t := rec.Track("player")
	defer t.Close()

	for range 2 {
		t.Mark("start")
		clock.Run(4 * time.Millisecond)
		t.Mark("decoded")
		clock.Run(10 * time.Millisecond)
		t.Mark("drawn")
		clock.Wait(2 * time.Millisecond)
		t.Mark("end")
	}

	laps, err := rec.Snapshot().Marks.Report([]tree.Interval{
		{Label: "decode", From: "start", To: "decoded"},
		{Label: "draw", From: "decoded", To: "drawn"},
		{Label: "save", From: "drawn", To: "saved"},
	}, tree.Interval{From: "start", To: "end"})
	if err != nil {
		log.Fatal(err)
	}
	if err := pretty.Laps(os.Stdout, laps); err != nil {
		log.Fatal(err)
	}
	// Output:
	// label         wall  pairs       avg
	// decode     8.000ms      2   4.000ms
	// draw      20.000ms      2  10.000ms
	// overhead   4.000ms      -         -
	// total     32.000ms      2  16.000ms
}

// The pool needs no set-up, and takes times from any goroutine.
func ExampleTime() {
	timing.Pool().Take() // clear what was timed before

	var workers sync.WaitGroup
	for range 4 {
		workers.Go(func() {
			defer timing.Time("regalloc").End()
			time.Sleep(time.Millisecond)
		})
	}
	workers.Wait()

	totals := timing.Pool().Snapshot()
	fmt.Println("hits:", totals.Find("regalloc").Count)
	fmt.Println("at least 4ms:", totals.Total("regalloc") >= 4*time.Millisecond)
	fmt.Println("unknown name:", totals.Total("inline"))
	// Output:
	// hits: 4
	// at least 4ms: true
	// unknown name: 0s
}

// A stopwatch stops and starts again. Use timing.Default() for the recorder to
// have it count in the pool.
func ExampleStopwatch() {
	clock := timingtest.NewClock()
	rec := timing.New(timing.WithClock(clock))
	defer rec.Close()

	solver := rec.Stopwatch("solver")
	for range 3 {
		solver.Start()
		clock.Run(2 * time.Millisecond)
		solver.Stop()
		clock.Run(time.Second) // not the solver's
	}

	fmt.Println(solver.Elapsed())
	if err := pretty.Counters(os.Stdout, rec.Snapshot(), ""); err != nil {
		log.Fatal(err)
	}
	// Output:
	// 6ms
	// name    hits     wall  percent
	// solver     3  6.000ms   100.0%
}

// A JIT reports each unit that it compiles and starts the next from zero, but
// for "link", which it keeps summing.
func ExampleView_Take() {
	dir, err := os.MkdirTemp("", "units")
	if err != nil {
		log.Fatal(err)
	}
	defer os.RemoveAll(dir)
	running := filepath.Join(dir, "units.txt")

	clock := timingtest.NewClock()
	rec := timing.New(timing.WithClock(clock))
	defer rec.Close()
	t := rec.Track("jit")
	defer t.Close()

	view := rec.View()
	for _, unit := range []string{"fib", "main"} {
		compile := t.Begin("compile")
		clock.Run(2 * time.Millisecond)
		regalloc := t.Begin("regalloc")
		clock.Run(time.Duration(len(unit)) * 2 * time.Millisecond)
		regalloc.End()
		link := compile.Next("link")
		clock.Run(2 * time.Millisecond)
		link.End()

		counters := view.Take("link")
		if err := table.AppendCounters(running, unit, counters, "compile"); err != nil {
			log.Fatal(err)
		}
		if err := table.WriteCounters(filepath.Join(dir, unit+".txt"), counters); err != nil {
			log.Fatal(err)
		}
	}

	for _, path := range []string{running, filepath.Join(dir, "main.txt")} {
		text, err := os.ReadFile(path)
		if err != nil {
			log.Fatal(err)
		}
		fmt.Print(string(text))
	}
	// Output:
	// == fib ==
	// name      hits     wall  percent
	// compile      1  8.000ms   100.0%
	// regalloc     1  6.000ms    75.0%
	// link         1  2.000ms    25.0%
	//
	// == main ==
	// name      hits      wall  percent
	// compile      1  10.000ms   100.0%
	// regalloc     1   8.000ms    80.0%
	// link         2   4.000ms    40.0%
	//
	// compile:10000000
	// regalloc:8000000
	// link:4000000
}

// One span covers a batch of iterations too short to time one by one.
func ExampleSpan_EndN() {
	clock := timingtest.NewClock()
	rec := timing.New(timing.WithClock(clock))
	defer rec.Close()
	t := rec.Track("bench")
	defer t.Close()

	const iterations = 1000
	for _, each := range []time.Duration{12, 10, 17} {
		batch := t.Begin("hash")
		for range iterations {
			clock.Run(each * time.Nanosecond)
		}
		batch.EndN(iterations)
	}

	if err := pretty.Iterations(os.Stdout, rec.Snapshot().Flat()); err != nil {
		log.Fatal(err)
	}
	// Output:
	// name  value  iterations       sum       min       avg       max
	// hash  wall         3000  39.000us  10.000ns  13.000ns  17.000ns
}

// A duration measured elsewhere joins the tree. It has no CPU time.
func ExampleTrack_Add() {
	clock := timingtest.NewClock()
	rec := timing.New(timing.WithClock(clock))
	defer rec.Close()
	t := rec.Track("client")
	defer t.Close()

	query := t.Begin("query")
	clock.Wait(9 * time.Millisecond)
	t.Add("server", 7*time.Millisecond) // as the reply reported it
	query.End()

	if err := pretty.Dump(os.Stdout, rec.Snapshot()); err != nil {
		log.Fatal(err)
	}
	// Output:
	// query 0.000us/9.000ms
	//     server -/7.000ms [concurrent]
}

// Counters are the kernel's, so they need the real clock and differ from run to
// run. One that the machine lacks is an error, and the spans go on without.
func ExampleTrack_Count() {
	rec := timing.New()
	defer rec.Close()
	t := rec.Track("bench")
	defer t.Close()
	if err := t.Count(labels.PageFaults, labels.VoluntarySwitches); err != nil {
		log.Print(err)
	}

	nap := t.Begin("nap")
	time.Sleep(time.Millisecond)
	nap.End()

	node := rec.Snapshot().Find("nap")
	if switches := node.Measure(labels.VoluntarySwitches); switches.Count > 0 {
		log.Print("the thread gave up its processor ", switches.Total, " times")
	}
	fmt.Println(node.Name, node.Count)
	// Output: nap 1
}
