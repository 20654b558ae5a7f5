package pprof_test

import (
	"bytes"
	"fmt"
	"log"
	"time"

	"github.com/google/pprof/profile"

	"github.com/timingview/timingview/export/pprof"
	"github.com/timingview/timingview/timing"
	"github.com/timingview/timingview/timing/timingtest"
)

func Example() {
	clock := timingtest.NewClock()
	rec := timing.New(timing.WithClock(clock))
	defer rec.Close()
	t := rec.Track("vm")
	defer t.Close()

	load := t.Begin("load")
	clock.Run(time.Microsecond)
	clock.Wait(4 * time.Microsecond)
	load.End()

	var file bytes.Buffer
	if err := pprof.Write(&file, rec.Snapshot()); err != nil {
		log.Print(err)
	}

	p, _ := profile.Parse(&file)
	for i, kind := range p.SampleType {
		fmt.Println(kind.Type, p.Sample[0].Value[i])
	}
	// Output:
	// calls 1
	// cpu 1000
	// wall 5000
	// off_cpu 4000
}
