package query_test

import (
	"fmt"
	"log"
	"os"
	"time"

	"github.com/timingview/timingview/labels"
	"github.com/timingview/timingview/pretty"
	"github.com/timingview/timingview/timing"
	"github.com/timingview/timingview/timing/query"
	"github.com/timingview/timingview/timing/timingtest"
	"github.com/timingview/timingview/timing/tree"
)

// record returns a trace of two minor collections and a major one.
func record() labels.Source {
	clock := timingtest.NewClock()
	rec := timing.New(timing.WithClock(clock))
	t := rec.Track("vm")
	defer t.Close()

	run := t.Begin("run")
	for i, kind := range []string{"minor", "minor", "major"} {
		gc := t.Begin("gc", labels.String("kind", kind))
		mark := t.Begin("mark")
		clock.Run(time.Duration(2+i*i) * time.Millisecond)
		mark.End()
		gc.End()
	}
	run.End()
	return rec.Events()
}

func ExampleFilter() {
	src := query.Filter(record(), query.Options{
		Focus: []string{"gc"},
		Split: map[string]string{"gc": "kind"},
	})
	t, err := tree.Of(src)
	if err != nil {
		log.Fatal(err)
	}
	if err := pretty.Dump(os.Stdout, t); err != nil {
		log.Fatal(err)
	}
	// Output:
	// gc [kind=minor] 5.000ms/5.000ms x2
	//     mark 5.000ms/5.000ms x2
	// gc [kind=major] 6.000ms/6.000ms
	//     mark 6.000ms/6.000ms
}

func ExampleSlowest() {
	slowest, err := query.Slowest(record(), "gc", 1)
	if err != nil {
		log.Fatal(err)
	}
	fmt.Println(slowest[0].Path)
	if err := pretty.Each(os.Stdout, slowest[0]); err != nil {
		log.Fatal(err)
	}
	// Output:
	// [run gc]
	// gc 6.000ms/6.000ms kind=major
	//     mark 6.000ms/6.000ms
}
