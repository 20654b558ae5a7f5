package labels_test

import (
	"fmt"
	"log"

	"github.com/timingview/timingview/labels"
	"github.com/timingview/timingview/timing"
	"github.com/timingview/timingview/timing/timingtest"
)

// printer is a sink that looks only at finished spans.
type printer struct {
	labels.Discard
	paths *labels.Paths
}

func (p printer) End(s *labels.Span) {
	fmt.Println(p.paths.Names(s.Path), "wall", s.Wall, "self", s.Self)
}

// A sink reads any source, here what a recorder holds.
func Example() {
	clock := timingtest.NewClock()
	rec := timing.New(timing.WithClock(clock))
	t := rec.Track("vm")
	gc := t.Begin("gc")
	clock.Run(300)
	mark := t.Begin("mark")
	clock.Run(700)
	mark.End()
	gc.End()

	src := rec.Events()
	if err := src.Replay(printer{paths: src.Info().Paths}); err != nil {
		log.Fatal(err)
	}
	// Output:
	// [gc mark] wall 700 self 700
	// [gc] wall 1000 self 300
}
