package tracefile_test

import (
	"bytes"
	"fmt"
	"log"
	"time"

	"github.com/timingview/timingview/timing"
	"github.com/timingview/timingview/timing/timingtest"
	"github.com/timingview/timingview/timing/tracefile"
	"github.com/timingview/timingview/timing/tree"
)

func Example() {
	clock := timingtest.NewClock()
	rec := timing.New(timing.WithClock(clock))
	span := rec.Track("vm").Begin("gc")
	clock.Run(3 * time.Millisecond)
	span.End()
	var buf bytes.Buffer
	if _, err := rec.WriteTo(&buf); err != nil {
		log.Fatal(err)
	}

	file, err := tracefile.Open(bytes.NewReader(buf.Bytes()), int64(buf.Len()))
	if err != nil {
		log.Fatal(err)
	}
	durations, err := tree.Of(file)
	if err != nil {
		log.Fatal(err)
	}
	fmt.Println(file.Info().Format)
	fmt.Println(time.Duration(durations.Find("gc").Wall))
	// Output:
	// trace.bin, version 2
	// 3ms
}
