package cuda_test

import (
	"fmt"
	"log"

	"github.com/timingview/timingview/timing"
	"github.com/timingview/timingview/timing/gpu"
	"github.com/timingview/timingview/timing/gpu/cuda"
)

// These come from the program's own CUDA bindings.
var (
	context, stream uintptr
	launchMatmul    = func() {}
)

func ExampleOpen() {
	rec := timing.New()
	defer rec.Close()
	track := rec.Track("main")
	defer track.Close()

	dev, err := cuda.Open(context, stream)
	if err != nil {
		log.Print(err) // dev is nil: the timeline uses wall time, and reports say so
	}
	timeline := gpu.New(rec, track, "gpu", dev)

	span := timeline.Begin("matmul")
	launchMatmul()
	span.End()

	if err := timeline.Close(); err != nil {
		log.Print(err)
	}

	for _, node := range rec.Snapshot().Roots {
		fmt.Println(node.Name)
	}
	// Output:
	// matmul
	// gpu:matmul
}
