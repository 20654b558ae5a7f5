//go:build linux || darwin || freebsd

package bench_test

import (
	"sync"
	"testing"

	"github.com/timingview/timingview/timing"
	"github.com/timingview/timingview/timing/internal/hook"
)

var allocated *[4]int64

func allocate() { allocated = new([4]int64) }

// roundTrips has two new goroutines pass a value back and forth, each within begin's span.
func roundTrips(begin func() timing.Span) job {
	return func(n int) {
		ping, pong := make(chan int), make(chan int)
		var both sync.WaitGroup
		both.Go(func() {
			defer begin().End()
			for v := range ping {
				pong <- v
			}
		})
		both.Go(func() {
			defer begin().End()
			for i := range n {
				ping <- i
				<-pong
			}
			close(ping)
		})
		both.Wait()
	}
}

// BenchmarkHooks times what only a build with hooks in the runtime has. The other
// benchmarks run in such a build too:
//
//	timingview test ./timing/internal/bench -- -run - -bench Hooks
func BenchmarkHooks(b *testing.B) {
	if !hook.On {
		b.Skip(`needs "timingview test"`)
	}
	inSpan := func() timing.Span { return timing.Begin("ping-pong") }
	run(b, []call{
		{"span", file().asDefault(begins), regions},
		{"span_that_allocates", file().asDefault(func(n int) {
			for range n {
				s := timing.Begin("sweep")
				allocate()
				s.End()
			}
		}), traced(func(n int) {
			for range n {
				emptyRegions(1)
				allocate()
			}
		})},
		{"allocation_alone", func(n int) {
			for range n {
				allocate()
			}
		}, regions},
		{"round_trip_vs_bare", file().asDefault(roundTrips(inSpan)), roundTrips(func() timing.Span { return timing.Span{} })},
	})
}
