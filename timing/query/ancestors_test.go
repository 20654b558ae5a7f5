package query_test

import (
	"testing"
	"time"

	"github.com/stretchr/testify/require"

	"github.com/timingview/timingview/labels"
	"github.com/timingview/timingview/timing"
	"github.com/timingview/timingview/timing/query"
	"github.com/timingview/timingview/timing/timingtest"
)

func TestAnOccurrenceKnowsWhatItWasWithin(t *testing.T) {
	clock := timingtest.NewClock()
	rec := timing.New(timing.WithClock(clock))
	main := rec.WallTrack("main")
	build := main.Begin("build", labels.String("target", "all"))
	for i, name := range []string{"a.go", "b.go", "c.go"} {
		file := main.Begin("file", labels.String("name", name))
		worker := file.WallTrack("worker")
		s := worker.Begin("print")
		clock.Run(time.Duration(1 + i%2))
		s.End()
		worker.Close()
		file.End()
	}
	build.End()

	found, err := query.Slowest(rec.Events(), "print", 1)
	require.NoError(t, err)
	var within []string
	for _, outer := range found[0].Ancestors {
		for a := range outer.Attrs.All() {
			within = append(within, a.Text())
		}
	}
	require.Equal(t, []string{"all", "b.go"}, within)
}
