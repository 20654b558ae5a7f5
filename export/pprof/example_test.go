package pprof_test

import (
	"bytes"
	"fmt"
	"log"

	"github.com/google/pprof/profile"

	"github.com/timingview/timingview/export/internal/fixture"
	"github.com/timingview/timingview/export/pprof"
)

func Example() {
	var buf bytes.Buffer
	if err := pprof.WriteSource(&buf, fixture.Collector()); err != nil {
		log.Fatal(err)
	}
	p, err := profile.Parse(&buf)
	if err != nil {
		log.Fatal(err)
	}
	for _, s := range p.Sample {
		fmt.Println(s.Location[0].Line[0].Function.Name, s.Value)
	}
	// Output:
	// drain [1 3000000 4000000 1000000]
	// mark [1 1000000 5000000 4000000]
	// sweep [2 3000000 3000000 0]
	// gc [1 1000000 1000000 0]
}
