package timing_test

import (
	"context"
	"fmt"
	"log"
	"os"
	"time"

	"golang.org/x/sync/errgroup"

	"github.com/timingview/timingview/labels"
	"github.com/timingview/timingview/pretty"
	"github.com/timingview/timingview/timing"
	"github.com/timingview/timingview/timing/timingtest"
)

// The examples run on a fake clock, so that their output is exact: clock.Run
// stands for work, and clock.Wait for time spent blocked. A real program calls
// timing.New with no option.
func Example() {
	clock := timingtest.NewClock()
	rec := timing.New(timing.WithClock(clock))
	defer rec.Close()
	t := rec.Track("vm")
	defer t.Close()

	gc := t.Begin("gc")
	for range 3 {
		mark := t.Begin("mark")
		clock.Run(3 * time.Millisecond)
		mark.End()
	}
	sweep := t.Begin("sweep")
	clock.Run(2 * time.Millisecond)
	clock.Wait(4 * time.Millisecond)
	sweep.End()
	gc.End()

	if err := pretty.Dump(os.Stdout, rec.Snapshot()); err != nil {
		log.Fatal(err)
	}
	// Output:
	// gc 11.000ms/15.000ms
	//     mark 9.000ms/9.000ms x3
	//     sweep 2.000ms/6.000ms
}

// An instrumented program can ship. Run as TIMING_TRACE=trace.bin ./program it
// writes that file. Otherwise the recorder is nil, and every call does nothing.
func ExampleFromEnv() {
	rec := timing.FromEnv()
	defer rec.Close()
	t := rec.Track("main")
	defer t.Close()

	defer t.Begin("run").End()
	fmt.Println("the program runs either way")
	// Output: the program runs either way
}

// Attributes tell occurrences apart. They are no part of the path, so the tree
// still sums the spans of one name.
func ExampleTrack_Begin() {
	clock := timingtest.NewClock()
	rec := timing.New(timing.WithClock(clock))
	defer rec.Close()
	t := rec.Track("loader")
	defer t.Close()

	for i, file := range []string{"util.lua", "main.lua"} {
		s := t.Begin("load", labels.String("file", file), labels.Bool("cached", i == 0))
		clock.Run(time.Duration(2+5*i) * time.Millisecond)
		s.End()
	}

	if err := pretty.Each(os.Stdout, rec.Events()); err != nil {
		log.Fatal(err)
	}
	// Output:
	// load 2.000ms/2.000ms file=util.lua cached=true
	// load 7.000ms/7.000ms file=main.lua cached=false
}

// Ending an outer span ends those inside it, as when a VM's error unwinds.
func ExampleSpan_End() {
	clock := timingtest.NewClock()
	rec := timing.New(timing.WithClock(clock))
	defer rec.Close()
	t := rec.Track("vm")
	defer t.Close()

	pcall := t.Begin("pcall")
	t.Begin("parse") // fails, and never reaches its End
	clock.Run(2 * time.Millisecond)
	pcall.End()

	if err := pretty.Dump(os.Stdout, rec.Snapshot()); err != nil {
		log.Fatal(err)
	}
	// Output:
	// pcall 2.000ms/2.000ms
	//     parse 2.000ms/2.000ms [forced]
}

// Next times phases that follow each other, and leaves no gap between them.
func ExampleSpan_Next() {
	clock := timingtest.NewClock()
	rec := timing.New(timing.WithClock(clock))
	defer rec.Close()
	t := rec.Track("compiler")
	defer t.Close()

	phase := t.Begin("parse")
	clock.Run(2 * time.Millisecond)
	phase = phase.Next("check")
	clock.Run(5 * time.Millisecond)
	phase = phase.Next("emit")
	clock.Run(3 * time.Millisecond)
	phase.End()

	if err := pretty.Dump(os.Stdout, rec.Snapshot()); err != nil {
		log.Fatal(err)
	}
	// Output:
	// parse 2.000ms/2.000ms
	// check 5.000ms/5.000ms
	// emit 3.000ms/3.000ms
}

// Workers record on tracks of their own, under the span that started them.
func ExampleSpan_Track() {
	clock := timingtest.NewClock()
	rec := timing.New(timing.WithClock(clock))
	defer rec.Close()
	t := rec.Track("collector")
	defer t.Close()

	mark := t.Begin("mark")
	var workers errgroup.Group
	workers.SetLimit(1) // the tracks share the fake clock, so they take turns
	for range 2 {
		workers.Go(func() error {
			marker := mark.Track("marker")
			defer marker.Close()
			defer marker.Begin("scan").End()
			clock.Run(4 * time.Millisecond)
			return nil
		})
	}
	if err := workers.Wait(); err != nil {
		log.Fatal(err)
	}
	mark.End()

	if err := pretty.Dump(os.Stdout, rec.Snapshot()); err != nil {
		log.Fatal(err)
	}
	// Output:
	// mark 8.000ms/8.000ms
	//     scan 8.000ms/8.000ms [concurrent] x2
}

// A collector logs each cycle as it ends, with no file.
func ExampleSpan_Subtree() {
	clock := timingtest.NewClock()
	rec := timing.New(timing.WithClock(clock))
	defer rec.Close()
	t := rec.Track("collector")
	defer t.Close()

	for cycle := 1; cycle <= 2; cycle++ {
		gc := t.Begin("gc", labels.Int("cycle", cycle))
		phase := t.Begin("mark")
		clock.Run(time.Duration(cycle) * 3 * time.Millisecond)
		phase = phase.Next("sweep")
		clock.Run(2 * time.Millisecond)
		phase.End()
		gc.End()

		if err := pretty.Each(os.Stdout, gc.Subtree()); err != nil {
			log.Fatal(err)
		}
	}
	// Output:
	// gc 5.000ms/5.000ms cycle=1
	//     mark 3.000ms/3.000ms
	//     sweep 2.000ms/2.000ms
	// gc 8.000ms/8.000ms cycle=2
	//     mark 6.000ms/6.000ms
	//     sweep 2.000ms/2.000ms
}

// Spans nest by context, on any goroutine, and measure wall time.
func ExampleStart() {
	clock := timingtest.NewClock()
	rec := timing.New(timing.WithClock(clock))
	defer rec.Close()
	ctx := timing.NewContext(context.Background(), rec)

	ctx, request := timing.Start(ctx, "request")
	group, ctx := errgroup.WithContext(ctx)
	group.SetLimit(1) // the goroutines share the fake clock, so they take turns
	for shard := range 3 {
		group.Go(func() error {
			_, query := timing.Start(ctx, "query", labels.Int("shard", shard))
			defer query.End()
			clock.Wait(5 * time.Millisecond)
			return nil
		})
	}
	if err := group.Wait(); err != nil {
		log.Fatal(err)
	}
	request.End()

	if err := pretty.Dump(os.Stdout, rec.Snapshot()); err != nil {
		log.Fatal(err)
	}
	// Output:
	// request -/15.000ms
	//     query -/15.000ms x3
}

// A VM interleaves two coroutines on one goroutine. Both stay open throughout,
// and each gets CPU time only while it runs.
func ExampleTrack_Coroutine() {
	clock := timingtest.NewClock()
	rec := timing.New(timing.WithClock(clock))
	defer rec.Close()
	t := rec.Track("vm")
	defer t.Close()

	producer, consumer := t.Coroutine("producer"), t.Coroutine("consumer")
	defer producer.Close()
	defer consumer.Close()

	t.Switch(producer)
	produce := t.Begin("produce")
	clock.Run(2 * time.Millisecond)

	t.Switch(consumer)
	consume := t.Begin("consume")
	clock.Run(5 * time.Millisecond)

	t.Switch(producer)
	clock.Run(2 * time.Millisecond)
	produce.End()

	t.Switch(consumer)
	consume.End()
	t.Switch(nil)

	if err := pretty.Dump(os.Stdout, rec.Snapshot()); err != nil {
		log.Fatal(err)
	}
	// Output:
	// produce 4.000ms/9.000ms
	// consume 5.000ms/7.000ms
}
