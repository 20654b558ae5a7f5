package main

import (
	"context"
	"runtime"
	"runtime/trace"
	"slices"
	"time"

	"github.com/timingview/timingview/timing"
)

const pauseSamples = 20_000_000

// pauses prints how long single spans hold up their goroutine, by the wall
// clock. The first row has no span, and shows what the machine itself does.
func (s *suite) pauses() error {
	out := table{title: "Pauses", columns: []string{"ns, over 20 M spans", "median", "p99.99", "maximum"}}
	var samples []int32
	sample := func(span func()) {
		last := time.Since(started)
		for i := range samples {
			span()
			now := time.Since(started)
			samples[i], last = int32(now-last), now
		}
	}
	ours := func(open opener) job {
		return onTrack(open, func(t *timing.Track, _ int) { sample(func() { t.Begin("sweep").End() }) })
	}
	for _, row := range []struct {
		name string
		run  job
	}{
		{"no span", plain(func(int) { sample(func() {}) })},
		{"file", ours(s.file())},
		{"memory", ours(memory())},
		{"ring", ours(s.file(timing.WithRing(16 << 20)))},
		{"runtime/trace", s.traced(plain(func(int) {
			sample(func() { trace.StartRegion(context.Background(), "sweep").End() })
		}))},
	} {
		if !s.wants("pause", row.name) {
			continue
		}
		samples = slices.Repeat([]int32{1}, pauseSamples)
		runtime.GC()
		if err := row.run(0); err != nil {
			return err
		}
		slices.Sort(samples)
		at := func(q float64) string { return figure(float64(samples[int(q*(pauseSamples-1))])) }
		out.row(row.name, at(0.5), at(0.9999), at(1))
	}
	return nil
}
