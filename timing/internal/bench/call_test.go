//go:build linux || darwin || freebsd

package bench_test

import (
	"io"
	"runtime/trace"
	"strconv"
	"sync"
	"testing"
	"time"

	"go.opentelemetry.io/otel/attribute"
	otel "go.opentelemetry.io/otel/trace"

	"github.com/timingview/timingview/labels"
	"github.com/timingview/timingview/timing"
)

// A call is one use of the recording API, and what it is held against.
type call struct {
	name       string
	ours, peer job
}

func run(b *testing.B, calls []call) {
	for _, c := range calls {
		b.Run(c.name, func(b *testing.B) { versus(b, 0, c.ours, c.peer) })
	}
}

func begins(n int) {
	for range n {
		timing.Begin("sweep").End()
	}
}

// onGoroutines runs f on n goroutines, a thousand at a time.
func onGoroutines(f func()) job {
	return func(n int) {
		var wg sync.WaitGroup
		for i := range n {
			wg.Go(f)
			if i%1000 == 999 {
				wg.Wait()
			}
		}
		wg.Wait()
	}
}

// BenchmarkBegin times timing.Begin and End beside runtime/trace.
func BenchmarkBegin(b *testing.B) {
	under := func(open func(*timing.Recorder) (end func())) job {
		return file().asDefault(func(n int) {
			defer open(timing.Default())()
			begins(n)
		})
	}
	run(b, []call{
		{"off", begins, emptyRegions},
		{"one_goroutine", file().asDefault(begins), regions},
		{"64_goroutines", file().asDefault(shared(64, begins)), traced(shared(64, emptyRegions))},
		{"with_a_Track", under(func(rec *timing.Recorder) func() { return rec.Track("bench").Close }), regions},
		{"under_Start", under(func(rec *timing.Recorder) func() {
			_, s := timing.Start(timing.NewContext(background, rec), "request")
			return s.End
		}), regions},
		{"two_attributes", file().asDefault(func(n int) {
			for i := range n {
				timing.Begin("sweep", labels.Int("bytes", i), labels.String("space", "old")).End()
			}
		}), otelWithAttributes},
		{"Set", file().asDefault(func(n int) {
			for i := range n {
				s := timing.Begin("sweep")
				s.Set(labels.Int("bytes", i), labels.String("space", "old"))
				s.End()
			}
		}), otelWithAttributes},
		{"goroutine_for_one_span", file().asDefault(onGoroutines(func() { begins(1) })), traced(onGoroutines(taskAndRegion))},
	})
}

var otelWithAttributes = withTracer(func(tracer otel.Tracer, n int) {
	for i := range n {
		_, s := tracer.Start(background, "sweep", otel.WithAttributes(attribute.Int("bytes", i), attribute.String("space", "old")))
		s.End()
	}
})

// BenchmarkTrack times the calls on a track. The peer is a region unless it is named.
func BenchmarkTrack(b *testing.B) {
	stream := opener(func() *timing.Recorder { return timing.Stream(io.Discard) })
	run(b, []call{
		{"off", func(n int) { emptySpans(nil, n) }, emptyRegions},
		{"WallTrack", file().recorder(func(rec *timing.Recorder, n int) { emptySpans(rec.WallTrack("bench"), n) }), regions},
		{"ring", file(timing.WithRing(4 << 20)).track(emptySpans), regions},
		{"Stream", stream.track(emptySpans), regions},
		{"WithScheduler", file(timing.WithScheduler()).track(emptySpans), regions},
		{"WithKernelClocks_vs_four_clock_reads", file(timing.WithKernelClocks()).track(emptySpans), fourClockReads},
		{"name_built_at_run_time", file().track(func(t *timing.Track, n int) {
			for i := range n {
				t.Begin("unit " + strconv.Itoa(i%100)).End()
			}
		}), traced(func(n int) {
			for i := range n {
				trace.StartRegion(background, "unit "+strconv.Itoa(i%100)).End()
			}
		})},
		{"two_attributes_vs_OpenTelemetry", file().track(func(t *timing.Track, n int) {
			for i := range n {
				t.Begin("sweep", labels.Int("bytes", i), labels.String("space", "old")).End()
			}
		}), otelWithAttributes},
		{"Next", file().track(func(t *timing.Track, n int) {
			s := t.Begin("sweep")
			for range n {
				s = s.Next("sweep")
			}
		}), regions},
		{"EndN", file().track(func(t *timing.Track, n int) {
			for range n {
				t.Begin("sweep").EndN(1000)
			}
		}), regions},
		{"Mark_twice", file().track(func(t *timing.Track, n int) {
			for range n {
				t.Mark("read")
				t.Mark("decoded")
			}
		}), regions},
		{"Add", file().track(func(t *timing.Track, n int) {
			for range n {
				t.Add("disk", time.Millisecond)
			}
		}), regions},
		{"Switch_and_span", file().track(func(t *timing.Track, n int) {
			coroutines := [...]*timing.Coroutine{t.Coroutine("a"), t.Coroutine("b")}
			for i := range n {
				t.Switch(coroutines[i%2])
				t.Begin("sweep").End()
			}
		}), regions},
		{"short_Track_vs_task", shortTracks((*timing.Recorder).Track), tasks},
		{"short_WallTrack_vs_task", shortTracks((*timing.Recorder).WallTrack), tasks},
		{"Create_span_Close_vs_trace", eachAlone(file().track(emptySpans)), eachAlone(regions)},
	})
	b.Run("depth_5000", func(b *testing.B) { versus(b, 1_000_000, file().track(nestedSpans(5000)), traced(nestedRegions(5000))) })
	b.Run("500000_paths", func(b *testing.B) { versus(b, 5_000_000, file().track(wideSpans), traced(wideRegions)) })
}

func shortTracks(open func(*timing.Recorder, string) *timing.Track) job {
	return file().recorder(func(rec *timing.Recorder, n int) {
		for range n {
			t := open(rec, "job")
			t.Begin("sweep").End()
			t.Close()
		}
	})
}

// eachAlone makes one operation of a whole job that does one.
func eachAlone(j job) job {
	return func(n int) {
		for range n {
			j(1)
		}
	}
}

// The wide loops make 1,000 names under each of 500.
func wideSpans(t *timing.Track, n int) {
	for i := range n / 1000 {
		outer := t.Begin(names[i%500])
		for _, name := range names[:1000] {
			t.Begin(name).End()
		}
		outer.End()
	}
}

func wideRegions(n int) {
	for i := range n / 1000 {
		outer := trace.StartRegion(background, names[i%500])
		for _, name := range names[:1000] {
			trace.StartRegion(background, name).End()
		}
		outer.End()
	}
}

func contextSpans(rec *timing.Recorder, n int) {
	ctx, root := timing.Start(timing.NewContext(background, rec), "request")
	for range n {
		_, s := timing.Start(ctx, "query")
		s.End()
	}
	root.End()
}

// BenchmarkContext times Start and what reads a recorder, beside an OpenTelemetry span.
func BenchmarkContext(b *testing.B) {
	run(b, []call{
		{"Start", file().recorder(contextSpans), otelSpans},
		{"Start_on_the_default", file().asDefault(func(n int) { contextSpans(timing.Default(), n) }), otelSpans},
		{"Start_WithScheduler", file(timing.WithScheduler()).recorder(contextSpans), otelSpans},
		{"span_and_Take", memory().recorder(func(rec *timing.Recorder, n int) {
			t, view := rec.WallTrack("jit"), rec.View()
			for range n {
				t.Begin("compile").End()
				view.Take()
			}
		}), otelSpans},
		{"span_and_Subtree", memory().track(func(t *timing.Track, n int) {
			for range n {
				s := t.Begin("gc")
				s.End()
				must(0, s.Subtree().Replay(labels.Discard{}))
			}
		}), otelSpans},
	})
}

var timers = struct {
	sync.Mutex
	totals map[string]time.Duration
}{totals: map[string]time.Duration{}}

func handMadeTimer(n int) {
	for range n {
		start := time.Now()
		spent := time.Now().Sub(start) //nolint:staticcheck // the peer is time.Now twice
		timers.Lock()
		timers.totals["regalloc"] += spent
		timers.Unlock()
	}
}

// BenchmarkTimer times the flat timers, beside time.Now twice, a mutex and a map.
func BenchmarkTimer(b *testing.B) {
	times := func(n int) {
		for range n {
			timing.Time("regalloc").End()
		}
	}
	run(b, []call{
		{"Time", memory().asDefault(times), handMadeTimer},
		{"Time_64_goroutines", memory().asDefault(shared(64, times)), shared(64, handMadeTimer)},
		{"Stopwatch", memory().recorder(func(rec *timing.Recorder, n int) {
			w := rec.Stopwatch("regalloc")
			for range n {
				w.Start()
				w.Stop()
			}
		}), handMadeTimer},
	})
}

func pingPong(n int) {
	ping, pong := make(chan int), make(chan int)
	go func() {
		for v := range ping {
			pong <- v
		}
	}()
	for i := range n {
		ping <- i
		<-pong
	}
	close(ping)
}

// BenchmarkRoundTrip times a channel round trip inside a span, beside a bare one.
func BenchmarkRoundTrip(b *testing.B) {
	inSpan := func(n int) {
		defer timing.Begin("ping-pong").End()
		pingPong(n)
	}
	run(b, []call{
		{"Begin", file().asDefault(inSpan), pingPong},
		{"WithScheduler", file(timing.WithScheduler()).asDefault(inSpan), pingPong},
		{"Track", file().track(func(_ *timing.Track, n int) { pingPong(n) }), pingPong},
	})
}
