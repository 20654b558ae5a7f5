package gotrace_test

import (
	"bytes"
	"context"
	"fmt"
	"log"
	"runtime/trace"
	"time"

	"github.com/timingview/timingview/internal/gotrace"
	"github.com/timingview/timingview/labels"
	"github.com/timingview/timingview/timing/tree"
)

func ExampleOpen() {
	var buf bytes.Buffer
	if err := trace.Start(&buf); err != nil {
		log.Fatal(err)
	}
	trace.WithRegion(context.Background(), "nap", func() { time.Sleep(10 * time.Millisecond) })
	trace.Stop()

	src, err := gotrace.Open(bytes.NewReader(buf.Bytes()), int64(buf.Len()))
	if err != nil {
		log.Fatal(err)
	}
	t, err := tree.Of(src)
	if err != nil {
		log.Fatal(err)
	}
	asleep := t.Find("nap").Measure(labels.BlockedSleep)
	fmt.Println("slept:", asleep.Total.Int64() > 0)
	// Output: slept: true
}
