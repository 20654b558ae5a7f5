package chrome_test

import (
	"bytes"
	"encoding/json"
	"fmt"
	"log"
	"time"

	"github.com/timingview/timingview/export/chrome"
	"github.com/timingview/timingview/timing"
	"github.com/timingview/timingview/timing/timingtest"
)

func Example() {
	clock := timingtest.NewClock()
	rec := timing.New(timing.WithClock(clock))
	defer rec.Close()
	t := rec.Track("vm")
	defer t.Close()

	gc := t.Begin("gc")
	clock.Run(5 * time.Microsecond)
	gc.End()

	var file bytes.Buffer
	if err := chrome.Write(&file, gc.Subtree()); err != nil {
		log.Print(err)
	}

	var trace struct {
		TraceEvents []struct {
			Ph, Name string
			Ts       float64
		}
	}
	_ = json.Unmarshal(file.Bytes(), &trace)
	fmt.Println(trace.TraceEvents[len(trace.TraceEvents)-2:])
	// Output: [{B gc 0} {E gc 5}]
}
