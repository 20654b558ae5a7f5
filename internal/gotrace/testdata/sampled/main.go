// Sampled records some work with samples, once for each file that it is given.
package main

import (
	"os"

	"github.com/timingview/timingview/timing"
)

// second is called as the second recording has begun.
var second = func() {}

var result uint64

func main() {
	for i, path := range os.Args[1:] {
		rec, err := timing.Create(path, timing.WithSamples())
		if err != nil {
			panic(err)
		}
		if i == 1 {
			second()
		}
		span := rec.WallTrack("main").Begin("work")
		for range 100_000_000 {
			result = result*result + 1
		}
		span.End()
		if err := rec.Close(); err != nil {
			panic(err)
		}
	}
}
