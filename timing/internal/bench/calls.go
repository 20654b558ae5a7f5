package main

import (
	"context"
	"io"
	"runtime/trace"
	"strconv"
	"sync"
	"time"

	"go.opentelemetry.io/otel/attribute"
	otel "go.opentelemetry.io/otel/trace"

	"github.com/timingview/timingview/labels"
	"github.com/timingview/timingview/timing"
)

// A call is one use of the recording API, and what it is held against.
type call struct {
	name     string
	ours     job
	peerName string
	peer     job
}

// onTrack makes a job of a loop over one track.
func onTrack(open opener, loop func(t *timing.Track, n int)) job {
	return onRecorder(open, func(rec *timing.Recorder, n int) {
		t := rec.Track("bench")
		defer t.Close()
		loop(t, n)
	})
}

func onRecorder(open opener, loop func(rec *timing.Recorder, n int)) job {
	return func(n int) error { return open.with(func(rec *timing.Recorder) { loop(rec, n) }) }
}

func onTracer(loop func(tracer otel.Tracer, n int)) job {
	return func(n int) error { return withTracer(func(tracer otel.Tracer) { loop(tracer, n) }) }
}

func plain(loop func(n int)) job { return func(n int) error { loop(n); return nil } }

// spread shares a loop's operations among goroutines.
func spread(goroutines int, loop func(n int)) func(n int) {
	return func(n int) { shape{tracks: goroutines}.each(n, loop) }
}

func emptySpans(t *timing.Track, n int) {
	for range n {
		t.Begin("sweep").End()
	}
}

func emptyRegions(n int) {
	ctx := context.Background()
	for range n {
		trace.StartRegion(ctx, "sweep").End()
	}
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

func poolTimer(n int) {
	for range n {
		timing.Time("regalloc").End()
	}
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

func pingPongInSpan(rec *timing.Recorder, n int) {
	_, s := timing.Start(timing.NewContext(context.Background(), rec), "ping-pong")
	pingPong(n)
	s.End()
}

func contextSpans(rec *timing.Recorder, n int) {
	ctx, root := timing.Start(timing.NewContext(context.Background(), rec), "request")
	for range n {
		_, s := timing.Start(ctx, "query")
		s.End()
	}
	root.End()
}

// The wide loops make 1,000 names under each of 500, and so 500,000 paths. They
// go through all of them ten times.
var wideNames = manyNames(1000, 1000)

const wideRow = "Begin, End: 500,000 paths, ten times each"

// fixedCounts holds the rows whose cost depends on how long they run.
var fixedCounts = map[string]int{wideRow: 10 * 500 * 1000}

func wideSpans(t *timing.Track, n int) {
	for i := 0; i < n; i += len(wideNames) {
		outer := t.Begin(wideNames[i/len(wideNames)%500])
		for _, name := range wideNames {
			t.Begin(name).End()
		}
		outer.End()
	}
}

func wideRegions(n int) {
	ctx := context.Background()
	for i := 0; i < n; i += len(wideNames) {
		outer := trace.StartRegion(ctx, wideNames[i/len(wideNames)%500])
		for _, name := range wideNames {
			trace.StartRegion(ctx, name).End()
		}
		outer.End()
	}
}

func (s *suite) spanCalls() []call {
	const region = "runtime/trace region"
	file, regions := s.file(), s.traced(plain(emptyRegions))
	spans := onTrack(file, emptySpans)
	deep := shape{names: []string{"eval"}, depth: 5000, tracks: 1}
	ctx := context.Background()
	return []call{
		{"Begin, End: off", plain(func(n int) { emptySpans(nil, n) }), "disabled region", plain(emptyRegions)},
		{"Begin, End: WallTrack", onRecorder(file, func(rec *timing.Recorder, n int) {
			emptySpans(rec.WallTrack("bench"), n)
		}), region, regions},
		{"Begin, End: ring", onTrack(s.file(timing.WithRing(4<<20)), emptySpans), "in memory", onTrack(memory(), emptySpans)},
		{"Begin, End: Stream", onTrack(func() (*timing.Recorder, error) {
			return timing.Stream(io.Discard), nil
		}, emptySpans), region, regions},
		{"Begin, End: WithScheduler", onTrack(s.file(timing.WithScheduler()), emptySpans), region, regions},
		{"Begin, End: WithKernelClocks", onTrack(s.file(timing.WithKernelClocks()), emptySpans),
			"four clock reads", shape{tracks: 1}.around(readBothClocks)},
		{"Begin, End: depth 5,000", deep.ours(file), region, s.traced(deep.regions)},
		{wideRow, onTrack(file, wideSpans), "the same, as regions", s.traced(plain(wideRegions))},
		{"Begin, End: name built at run time", onTrack(file, func(t *timing.Track, n int) {
			for i := range n {
				t.Begin("unit " + strconv.Itoa(i%100)).End()
			}
		}), region, s.traced(plain(func(n int) {
			for i := range n {
				trace.StartRegion(ctx, "unit "+strconv.Itoa(i%100)).End()
			}
		}))},
		{"Begin, End: two attributes", onTrack(file, func(t *timing.Track, n int) {
			for i := range n {
				t.Begin("sweep", labels.Int("bytes", i), labels.String("space", "old")).End()
			}
		}), "OpenTelemetry span", onTracer(func(tracer otel.Tracer, n int) {
			for i := range n {
				_, s := tracer.Start(ctx, "sweep", otel.WithAttributes(attribute.Int("bytes", i), attribute.String("space", "old")))
				s.End()
			}
		})},
		{"Next", onTrack(file, func(t *timing.Track, n int) {
			s := t.Begin("sweep")
			for range n {
				s = s.Next("sweep")
			}
			s.End()
		}), "Begin, End", spans},
		{"Begin, EndN", onTrack(file, func(t *timing.Track, n int) {
			for range n {
				t.Begin("sweep").EndN(1000)
			}
		}), region, regions},
		{"Mark, twice", onTrack(file, func(t *timing.Track, n int) {
			for range n {
				t.Mark("read")
				t.Mark("decoded")
			}
		}), "Begin, End", spans},
		{"Add", onTrack(file, func(t *timing.Track, n int) {
			for range n {
				t.Add("disk", time.Millisecond)
			}
		}), region, regions},
		{"Switch, Begin, End", onTrack(file, func(t *timing.Track, n int) {
			coroutines := [...]*timing.Coroutine{t.Coroutine("a"), t.Coroutine("b")}
			for i := range n {
				t.Switch(coroutines[i%2])
				t.Begin("sweep").End()
			}
		}), region, regions},
	}
}

func (s *suite) otherCalls() []call {
	const handMade = "time.Now twice, mutex, map"
	file := s.file()
	ctx := context.Background()
	otelSpans := onTracer(func(tracer otel.Tracer, n int) {
		ctx, root := tracer.Start(ctx, "request")
		for range n {
			_, s := tracer.Start(ctx, "query")
			s.End()
		}
		root.End()
	})
	shortTracks := func(open func(*timing.Recorder, string) *timing.Track) job {
		return onRecorder(file, func(rec *timing.Recorder, n int) {
			for range n {
				t := open(rec, "job")
				t.Begin("run").End()
				t.Close()
			}
		})
	}
	tasks := s.traced(plain(func(n int) {
		for range n {
			ctx, task := trace.NewTask(ctx, "job")
			trace.StartRegion(ctx, "run").End()
			task.End()
		}
	}))
	return []call{
		{"Start, End", onRecorder(memory(), contextSpans), "OpenTelemetry span", otelSpans},
		{"Start, End: WithScheduler", onRecorder(s.file(timing.WithScheduler()), contextSpans), "OpenTelemetry span", otelSpans},
		{"Time, End", plain(poolTimer), handMade, plain(handMadeTimer)},
		{"Time, End: 64 goroutines", plain(spread(64, poolTimer)), handMade, plain(spread(64, handMadeTimer))},
		{"Stopwatch Start, Stop", onRecorder(memory(), func(rec *timing.Recorder, n int) {
			w := rec.Stopwatch("regalloc")
			for range n {
				w.Start()
				w.Stop()
			}
		}), handMade, plain(handMadeTimer)},
		{"channel round trip in a span", onRecorder(file, pingPongInSpan), "bare", plain(pingPong)},
		{"the same, WithScheduler", onRecorder(s.file(timing.WithScheduler()), pingPongInSpan), "bare", plain(pingPong)},
		{"the same, on a Track", onTrack(file, func(_ *timing.Track, n int) { pingPong(n) }), "bare", plain(pingPong)},
		{"WallTrack, one span, Close", shortTracks((*timing.Recorder).WallTrack), "runtime/trace task, region", tasks},
		{"Track, one span, Close", shortTracks((*timing.Recorder).Track), "four clock reads", shape{tracks: 1}.around(readBothClocks)},
		{"span, View.Take", onRecorder(memory(), func(rec *timing.Recorder, n int) {
			t, view := rec.WallTrack("jit"), rec.View()
			for range n {
				t.Begin("compile").End()
				view.Take()
			}
		}), "OpenTelemetry span", otelSpans},
		{"span, Subtree", onTrack(memory(), func(t *timing.Track, n int) {
			for range n {
				s := t.Begin("gc")
				s.End()
				_ = s.Subtree().Replay(labels.Discard{})
			}
		}), "OpenTelemetry span", otelSpans},
		{"Create, Track, one span, Close", repeat(onTrack(file, emptySpans)), "trace.Start, region, Stop", repeat(s.traced(plain(emptyRegions)))},
	}
}

// repeat makes one operation of a whole job that does one.
func repeat(j job) job {
	return func(n int) (err error) {
		for i := 0; i < n && err == nil; i++ {
			err = j(1)
		}
		return err
	}
}

// calls prints the table of every recording call.
func (s *suite) calls() error {
	out := table{title: "Every recording call", columns: []string{"call", "ns", "beside", "ns", "peer / ours"}}
	for _, c := range append(s.spanCalls(), s.otherCalls()...) {
		if !s.wants("call", c.name) {
			continue
		}
		ns, err := compare(fixedCounts[c.name], c.ours, c.peer)
		if err != nil {
			return err
		}
		out.row(c.name, figure(ns[0]), c.peerName, figure(ns[1]), figure(ns[1]/ns[0])+"x")
	}
	return nil
}
