package main

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"os"
	"path/filepath"
	"runtime"
	"runtime/trace"
	"sync"
	"sync/atomic"
	"time"

	sdk "go.opentelemetry.io/otel/sdk/trace"
	"go.opentelemetry.io/otel/sdk/trace/tracetest"
	otel "go.opentelemetry.io/otel/trace"

	"github.com/timingview/timingview/timing"
	"github.com/timingview/timingview/timing/internal/arch"
	"github.com/timingview/timingview/timing/internal/clock"
)

var (
	started = time.Now()
	sink    atomic.Uint64 // keeps results from being optimized away
)

// A shape is a program that every tool is run on.
type shape struct {
	name   string
	names  []string // a power of two of them, used in turn
	depth  int      // spans nest this deep, and then all end
	work   int      // steps of arithmetic in each span
	tracks int
	noPerf bool
}

// work is a chain of multiplications, which takes the same time whatever runs
// around it and leaves the processor nothing to overlap with it.
//
//go:noinline
func work(steps int, x uint64) uint64 {
	for range steps {
		x = x*x + 1
	}
	return x
}

// stepsFor returns how many steps of work take d.
func stepsFor(d time.Duration) int {
	const steps = 1 << 20
	best := time.Hour
	for range 10 {
		start := time.Now()
		sink.Add(work(steps, 3))
		best = min(best, time.Since(start))
	}
	return int(float64(steps) * float64(d) / float64(best))
}

// each runs body on every track, for a share of n spans.
func (sh shape) each(n int, body func(n int)) {
	var wg sync.WaitGroup
	for range sh.tracks {
		wg.Go(func() { body(n / sh.tracks) })
	}
	wg.Wait()
}

// batches runs a loop for n spans. If they hold work, each short batch is
// followed by the same work without spans, and twice that time is set aside. The
// two are then measured at the same clock speed, which drifts by more than a
// span costs.
func (sh shape) batches(n int, loop func(n int)) {
	if sh.work == 0 {
		loop(n)
		return
	}
	runtime.LockOSThread()
	defer runtime.UnlockOSThread()
	const batch = 500
	for ; n > 0; n -= batch {
		loop(min(n, batch))
		var x uint64
		start := threadCPU()
		for range min(n, batch) {
			x = work(sh.work, x)
		}
		ownWork.Add(int64(2 * (threadCPU() - start)))
		sink.Add(x)
	}
}

// The loops below are alike but for the calls that they time. They are written
// out since a call through a closure would cost a tenth of a span.

func (sh shape) ours(open opener) job {
	return func(n int) error {
		defer clock.RefusePerf.Store(clock.RefusePerf.Swap(sh.noPerf))
		return open.with(func(rec *timing.Recorder) {
			sh.each(n, func(n int) {
				t := rec.Track("bench")
				defer t.Close()
				sh.batches(n, func(n int) { sink.Add(spanLoop(t, n, sh.depth, sh.work, sh.names)) })
			})
		})
	}
}

func spanLoop(t *timing.Track, n, depth, steps int, names []string) (x uint64) {
	outer := make([]timing.Span, depth-1)
	for i := 0; i < n; i += depth {
		name := names[i&(len(names)-1)]
		for d := range outer {
			outer[d] = t.Begin(name)
		}
		s := t.Begin(name)
		if steps > 0 {
			x = work(steps, x)
		}
		s.End()
		for d := len(outer) - 1; d >= 0; d-- {
			outer[d].End()
		}
	}
	return x
}

func (sh shape) regions(n int) error {
	sh.each(n, func(n int) {
		sh.batches(n, func(n int) { sink.Add(regionLoop(n, sh.depth, sh.work, sh.names)) })
	})
	return nil
}

func regionLoop(n, depth, steps int, names []string) (x uint64) {
	ctx := context.Background()
	outer := make([]*trace.Region, depth-1)
	for i := 0; i < n; i += depth {
		name := names[i&(len(names)-1)]
		for d := range outer {
			outer[d] = trace.StartRegion(ctx, name)
		}
		r := trace.StartRegion(ctx, name)
		if steps > 0 {
			x = work(steps, x)
		}
		r.End()
		for d := len(outer) - 1; d >= 0; d-- {
			outer[d].End()
		}
	}
	return x
}

func (sh shape) otel(n int) error {
	return withTracer(func(tracer otel.Tracer) {
		sh.each(n, func(n int) {
			sh.batches(n, func(n int) { sink.Add(otelLoop(tracer, n, sh.depth, sh.work, sh.names)) })
		})
	})
}

func otelLoop(tracer otel.Tracer, n, depth, steps int, names []string) (x uint64) {
	spans := make([]otel.Span, depth)
	for i := 0; i < n; i += depth {
		ctx := context.Background()
		for d := range spans {
			ctx, spans[d] = tracer.Start(ctx, names[i&(len(names)-1)])
		}
		x = work(steps, x)
		for d := len(spans) - 1; d >= 0; d-- {
			spans[d].End()
		}
	}
	return x
}

// around runs each span's work between two calls of read.
func (sh shape) around(read func() time.Duration) job {
	return func(n int) error {
		sh.each(n, func(n int) {
			runtime.LockOSThread()
			defer runtime.UnlockOSThread()
			sh.batches(n, func(n int) {
				var x uint64
				var total time.Duration
				for range n {
					total -= read()
					if sh.work > 0 {
						x = work(sh.work, x)
					}
					total += read()
				}
				sink.Add(x + uint64(total))
			})
		})
		return nil
	}
}

func readCounter() time.Duration {
	if !arch.HasTSC {
		return time.Since(started)
	}
	ticks, _ := arch.TSC()
	return time.Duration(ticks)
}

// An opener makes a recorder.
type opener func() (*timing.Recorder, error)

func memory(opts ...timing.Option) opener {
	return func() (*timing.Recorder, error) { return timing.New(opts...), nil }
}

func (s *suite) file(opts ...timing.Option) opener {
	return func() (*timing.Recorder, error) { return timing.Create(filepath.Join(s.dir, "trace.bin"), opts...) }
}

func (open opener) with(body func(*timing.Recorder)) error {
	rec, err := open()
	if err != nil {
		return err
	}
	body(rec)
	return rec.Close()
}

// traced runs a job under Go's execution tracer, which writes to a file.
func (s *suite) traced(j job) job {
	return func(n int) error {
		f, err := os.Create(filepath.Join(s.dir, "go.trace"))
		if err != nil {
			return err
		}
		if err := trace.Start(f); err != nil {
			return errors.Join(err, f.Close())
		}
		err = j(n)
		trace.Stop()
		return errors.Join(err, f.Close())
	}
}

// withTracer gives body the OpenTelemetry SDK, with its default batch processor
// and an exporter that does nothing.
func withTracer(body func(otel.Tracer)) error {
	provider := sdk.NewTracerProvider(sdk.WithBatcher(tracetest.NewNoopExporter()))
	body(provider.Tracer("bench"))
	return provider.Shutdown(context.Background())
}

func manyNames(n, distinct int) []string {
	names := make([]string, n)
	for i := range names {
		names[i] = fmt.Sprintf("pass-%d", i%distinct)
	}
	return names
}

// compare takes off what work costs with no span at all: the runtime's own
// threads, which wake and preempt it, use about 1% of its time.
func (sh shape) compare(jobs ...job) ([]float64, error) {
	if sh.work == 0 {
		return compare(0, jobs...)
	}
	ns, err := compare(0, append(jobs, sh.ours(func() (*timing.Recorder, error) { return nil, nil }))...)
	if err != nil {
		return nil, err
	}
	for i := range jobs {
		ns[i] -= ns[len(jobs)]
	}
	return ns[:len(jobs)], nil
}

// keepPerfEventsWarm holds one perf event open until its result is called. The
// kernel takes over 10 ms to open the first, and again after a second with none.
// A program waits for that once, and a round of this benchmark would each time.
func keepPerfEventsWarm() (stop func()) {
	ready, done := make(chan struct{}), make(chan struct{})
	go func() {
		rec := timing.New()
		defer rec.Close()
		t := rec.Track("warm")
		for range 50 {
			s := t.Begin("sleep")
			time.Sleep(time.Millisecond)
			s.End()
		}
		close(ready)
		<-done
		t.Close()
	}()
	<-ready
	return func() { close(done) }
}

// spans prints the headline table.
func (s *suite) spans() error {
	out := table{title: "One span", columns: []string{
		"ns a span", "file", "memory", "two counter reads", "runtime/trace", "OpenTelemetry", "four clock reads",
		"region / file", "region / memory", "OpenTelemetry / file", "clock reads / file",
	}}
	defer keepPerfEventsWarm()()
	steps := stepsFor(4 * time.Microsecond)
	for _, sh := range []shape{
		{name: "empty"},
		{name: "around 4 us of work", work: steps},
		{name: "1,000 names", names: manyNames(1024, 1000)},
		{name: "depth 50", depth: 50},
		{name: "two busy tracks", tracks: 2},
		{name: "empty, no perf events", noPerf: true},
		{name: "around 4 us, no perf events", work: steps, noPerf: true},
	} {
		if !s.wants("span", sh.name) {
			continue
		}
		sh.depth, sh.tracks = cmp.Or(sh.depth, 1), cmp.Or(sh.tracks, 1)
		if sh.names == nil {
			sh.names = []string{"sweep"}
		}
		ns, err := sh.compare(sh.ours(s.file()), sh.ours(memory()), sh.around(readCounter),
			s.traced(sh.regions), sh.otel, sh.around(readBothClocks))
		if err != nil {
			return err
		}
		cells := []string{sh.name}
		for _, v := range ns {
			cells = append(cells, figure(v))
		}
		for _, ratio := range []float64{ns[3] / ns[0], ns[3] / ns[1], ns[4] / ns[0], ns[5] / ns[0]} {
			cells = append(cells, figure(ratio)+"x")
		}
		out.row(cells...)
	}
	return nil
}
