package timing_test

import (
	"bytes"
	"fmt"
	"log"
	"os"
	"path/filepath"
	"runtime"
	"time"

	"github.com/timingview/timingview/labels"
	"github.com/timingview/timingview/pretty"
	"github.com/timingview/timingview/timing"
	"github.com/timingview/timingview/timing/timingtest"
	"github.com/timingview/timingview/timing/tracefile"
	"github.com/timingview/timingview/timing/tree"
)

// A flight recorder: the file keeps its size, the newest spans, and exact totals
// for the whole run.
func ExampleWithRing() {
	dir, err := os.MkdirTemp("", "ring")
	if err != nil {
		log.Fatal(err)
	}
	defer os.RemoveAll(dir)
	path := filepath.Join(dir, "trace.bin")

	clock := timingtest.NewClock()
	rec, err := timing.Create(path, timing.WithRing(1<<20), timing.WithClock(clock))
	if err != nil {
		log.Fatal(err)
	}
	t := rec.Track("server")
	for range 500_000 {
		request := t.Begin("request")
		clock.Run(20 * time.Microsecond)
		request.End()
	}
	t.Close()
	if err := rec.Close(); err != nil {
		log.Fatal(err)
	}

	file, err := os.ReadFile(path)
	if err != nil {
		log.Fatal(err)
	}
	fmt.Println("within 1 MiB:", len(file) <= 1<<20)
	dumpTrace(file)
	// Output:
	// within 1 MiB: true
	// request 10.000s/10.000s x500000
}

// dumpTrace prints the tree of a trace.bin, as the timingview command does.
func dumpTrace(file []byte) {
	trace, err := tracefile.Open(bytes.NewReader(file), int64(len(file)))
	if err != nil {
		log.Fatal(err)
	}
	folded, err := tree.Of(trace)
	if err != nil {
		log.Fatal(err)
	}
	if err := pretty.Dump(os.Stdout, folded); err != nil {
		log.Fatal(err)
	}
}

// The recorder keeps the two slowest pauses whole, however long ago they were.
func ExampleWithSlowest() {
	clock := timingtest.NewClock()
	rec := timing.New(timing.WithSlowest("pause", 2), timing.WithClock(clock))
	defer rec.Close()
	t := rec.Track("collector")
	defer t.Close()

	for cycle, ms := range []time.Duration{4, 80, 3, 25, 6} {
		pause := t.Begin("pause", labels.Int("cycle", cycle))
		roots := t.Begin("roots")
		clock.Run(ms * time.Millisecond)
		roots.End()
		pause.End()
	}

	for _, pause := range rec.Slowest("pause") {
		if err := pretty.Each(os.Stdout, pause); err != nil {
			log.Fatal(err)
		}
	}
	// Output:
	// pause 80.000ms/80.000ms cycle=1
	//     roots 80.000ms/80.000ms
	// pause 25.000ms/25.000ms cycle=3
	//     roots 25.000ms/25.000ms
}

// A pause that passes its budget is reported at once, with its tree.
func ExampleWithBudget() {
	report := func(pause labels.Source) {
		fmt.Println("over budget:")
		if err := pretty.Each(os.Stdout, pause); err != nil {
			log.Print(err)
		}
	}
	clock := timingtest.NewClock()
	rec := timing.New(timing.WithBudget("pause", 50*time.Millisecond, report), timing.WithClock(clock))
	defer rec.Close()
	t := rec.Track("collector")
	defer t.Close()

	for _, ms := range []time.Duration{4, 78, 3} {
		pause := t.Begin("pause")
		phase := t.Begin("stop threads")
		clock.Wait(ms * time.Millisecond)
		phase = phase.Next("roots")
		clock.Run(2 * time.Millisecond)
		phase.End()
		pause.End()
	}
	// Output:
	// over budget:
	// pause 2.000ms/80.000ms
	//     stop threads 0.000us/78.000ms
	//     roots 2.000ms/2.000ms
}

// A running program writes what it holds as a trace.bin, open spans included.
func ExampleRecorder_WriteTo() {
	clock := timingtest.NewClock()
	rec := timing.New(timing.WithClock(clock))
	defer rec.Close()
	t := rec.Track("server")
	defer t.Close()

	defer t.Begin("serve").End()
	request := t.Begin("request")
	clock.Run(3 * time.Millisecond)
	request.End()
	clock.Wait(5 * time.Millisecond)

	var file bytes.Buffer
	if _, err := rec.WriteTo(&file); err != nil {
		log.Fatal(err)
	}
	dumpTrace(file.Bytes())
	// Output:
	// serve >=3.000ms/>=8.000ms [open]
	//     request 3.000ms/3.000ms
}

// Go's own collector is noted in process-wide gauges, which belong to no span.
func ExampleWithGCStats() {
	rec := timing.New(timing.WithGCStats())
	defer rec.Close()

	runtime.GC()

	for _, gauge := range rec.Snapshot().Gauges {
		fmt.Println(gauge.Name, gauge.Last > 0)
	}
	// Output:
	// gc_cycles true
	// gc_pauses true
	// gc_pause_ns true
	// heap_bytes true
	// heap_live_bytes true
}
