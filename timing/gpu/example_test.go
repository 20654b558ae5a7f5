package gpu_test

import (
	"fmt"
	"log"
	"os"
	"time"

	"github.com/timingview/timingview/pretty"
	"github.com/timingview/timingview/timing"
	"github.com/timingview/timingview/timing/gpu"
	"github.com/timingview/timingview/timing/timingtest"
)

// simulated is a device that runs its work in order, on the recorder's clock.
// An event is the time at which the device reaches it.
type simulated struct {
	rec       *timing.Recorder
	busyUntil time.Duration
}

func (d *simulated) launch(work time.Duration) { d.busyUntil = max(d.busyUntil, d.rec.Now()) + work }

func (d *simulated) Record() (gpu.Event, error) { return gpu.Event(max(d.busyUntil, d.rec.Now())), nil }

func (d *simulated) Done(e gpu.Event) (bool, error) { return time.Duration(e) <= d.rec.Now(), nil }

func (*simulated) Elapsed(from, to gpu.Event) (time.Duration, error) {
	return time.Duration(to - from), nil
}

func (*simulated) Release(gpu.Event) {}

func (*simulated) Close() error { return nil }

func Example() {
	clock := timingtest.NewClock()
	rec := timing.New(timing.WithClock(clock))
	defer rec.Close()
	track := rec.Track("main")
	defer track.Close()
	dev := &simulated{rec: rec}
	launch := func(work time.Duration) {
		dev.launch(work)
		clock.Run(5 * time.Microsecond)
	}

	timeline := gpu.New(rec, track, "gpu", dev)
	step := timeline.Begin("step")
	timeline.Mark("start")
	for range 3 {
		span := timeline.Begin("matmul")
		launch(4 * time.Millisecond)
		span.End()
	}
	timeline.Mark("multiplied")
	launch(2 * time.Millisecond)
	step.End()

	clock.Wait(time.Second) // the fake clock does not run on while a report waits
	if err := timeline.Close(); err != nil {
		log.Fatal(err)
	}
	report := rec.Snapshot()
	if err := pretty.Dump(os.Stdout, report); err != nil {
		log.Fatal(err)
	}
	fmt.Println(report.Marks.Between("gpu:start", "gpu:multiplied"))
	// Output:
	// step 20.000us/20.000us
	//     matmul 15.000us/15.000us x3
	// gpu:step -/14.000ms
	//     gpu:matmul -/12.000ms x3
	// 12ms 1 <nil>
}
