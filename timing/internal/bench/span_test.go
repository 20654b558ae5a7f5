//go:build linux || darwin || freebsd

package bench_test

import (
	"io"
	"math/rand/v2"
	"runtime/trace"
	"sync"
	"testing"
	"time"

	"github.com/timingview/timingview/timing"
	"github.com/timingview/timingview/timing/internal/arch"
)

// BenchmarkMillion times a million empty spans with CPU time, from the making of
// their recorder to its Close. The peer is a runtime/trace region unless it is named.
func BenchmarkMillion(b *testing.B) {
	changingNames := func(t *timing.Track, n int) {
		for i := range n {
			t.Begin(names[i%len(names)]).End()
		}
	}
	changingRegions := traced(func(n int) {
		for i := range n {
			trace.StartRegion(background, names[i%len(names)]).End()
		}
	})
	twoTracks := file().recorder(func(rec *timing.Recorder, n int) {
		shared(2, func(n int) {
			t := rec.Track("bench")
			defer t.Close()
			emptySpans(t, n)
		})(n)
	})
	for _, c := range []struct {
		name       string
		ours, peer job
	}{
		{"1000_names", file().track(changingNames), changingRegions},
		{"one_name", file().track(emptySpans), regions},
		{"depth_50", file().track(nestedSpans(50)), traced(nestedRegions(50))},
		{"two_tracks", twoTracks, traced(shared(2, emptyRegions))},
		{"in_memory", memory().track(emptySpans), regions},
		{"vs_two_counter_reads", file().track(emptySpans), twoCounterReads},
	} {
		b.Run(c.name, func(b *testing.B) { versus(b, 1_000_000, c.ours, c.peer) })
	}
	b.Run("vs_OpenTelemetry", func(b *testing.B) { versus(b, 0, file().track(emptySpans), otelSpans) })
	b.Run("vs_four_clock_reads", func(b *testing.B) { versus(b, 0, file().track(emptySpans), fourClockReads) })
}

func twoCounterReads(n int) {
	for range 2 * n {
		if arch.HasTSC {
			_, _ = arch.TSC()
		} else {
			arch.Nanotime()
		}
	}
}

func nestedSpans(depth int) func(*timing.Track, int) {
	return func(t *timing.Track, n int) {
		open := make([]timing.Span, depth)
		for i := 0; i < n; i += depth {
			for d := range open {
				open[d] = t.Begin("eval")
			}
			for d := depth - 1; d >= 0; d-- {
				open[d].End()
			}
		}
	}
}

func nestedRegions(depth int) job {
	return func(n int) {
		open := make([]*trace.Region, depth)
		for i := 0; i < n; i += depth {
			for d := range open {
				open[d] = trace.StartRegion(background, "eval")
			}
			for d := depth - 1; d >= 0; d-- {
				open[d].End()
			}
		}
	}
}

// work is a chain of multiplications, which takes the same time whatever runs
// around it.
//
//go:noinline
func work(steps int, x uint64) uint64 {
	for range steps {
		x = x*x + 1
	}
	return x
}

// BenchmarkAround times what a span with CPU time adds to work of some length. Work
// with spans, with regions and with neither takes turns of a few milliseconds, and
// the figures are the medians of the differences.
func BenchmarkAround(b *testing.B) {
	perStep := job(func(n int) { sink += work(n, 3) }).cost(1 << 24)
	for _, length := range []time.Duration{
		100, 500, 1000, 2000, 4000, 7000, 20_000, 50_000, 120_000, 300_000, 450_000, time.Millisecond, 10 * time.Millisecond,
	} {
		b.Run(length.String(), func(b *testing.B) {
			must(0, trace.Start(io.Discard))
			defer trace.Stop()
			file().track(func(t *timing.Track, _ int) {
				around(b, t, int(float64(length)/perStep), int(max(3*time.Millisecond/length, 1)))
			})(1)
			b.ReportMetric(float64(length), "work-ns")
		})
	}
}

func around(b *testing.B, t *timing.Track, steps, count int) {
	spans := func(t *timing.Track) job {
		return func(n int) {
			defer t.Begin("turn").End()
			for range n {
				s := t.Begin("work")
				sink = work(steps, sink)
				s.End()
			}
		}
	}
	inRegions := job(func(n int) {
		for range n {
			r := trace.StartRegion(background, "work")
			sink = work(steps, sink)
			r.End()
		}
	})
	jobs := [...]job{spans(nil), spans(t), inRegions}
	var ours, peer []float64
	for b.Loop() {
		var costs [len(jobs)]float64
		for _, i := range rand.Perm(len(jobs)) { // since each leaves the machine in another state
			costs[i] = jobs[i].cost(count)
		}
		ours, peer = append(ours, costs[1]-costs[0]), append(peer, costs[2]-costs[0])
	}
	report(b, median(ours), median(peer))
}

// BenchmarkCrowd times goroutines that are all in a span at once. It comes last, since the
// runtime keeps their records, which slows the start of every later execution trace.
func BenchmarkCrowd(b *testing.B) {
	versus(b, 50_000, file().asDefault(allAtOnce(func(wait func()) {
		defer timing.Begin("serve").End()
		wait()
	})), traced(allAtOnce(func(wait func()) {
		defer trace.StartRegion(background, "serve").End()
		wait()
	})))
}

// allAtOnce runs f on n goroutines, each of which waits in it for all the others.
func allAtOnce(f func(wait func())) job {
	return func(n int) {
		var arrived, done sync.WaitGroup
		arrived.Add(n)
		for range n {
			done.Go(func() {
				f(func() {
					arrived.Done()
					arrived.Wait()
				})
			})
		}
		done.Wait()
	}
}
