//go:build linux || darwin || freebsd

package bench_test

import (
	"context"
	"fmt"
	"io"
	"os"
	"path/filepath"
	"runtime"
	"runtime/trace"
	"sync"
	"time"

	sdk "go.opentelemetry.io/otel/sdk/trace"
	"go.opentelemetry.io/otel/sdk/trace/tracetest"
	otel "go.opentelemetry.io/otel/trace"
	"golang.org/x/sys/unix"

	"github.com/timingview/timingview/timing"
)

var background = context.Background()

func must[T any](v T, err error) T {
	if err != nil {
		panic(err)
	}
	return v
}

var scratch = sync.OnceValue(func() string { return must(os.MkdirTemp("", "bench")) })

// An opener makes a recorder.
type opener func() *timing.Recorder

func memory(opts ...timing.Option) opener {
	return func() *timing.Recorder { return timing.New(opts...) }
}

func file(opts ...timing.Option) opener {
	return func() *timing.Recorder { return must(timing.Create(filepath.Join(scratch(), "trace.bin"), opts...)) }
}

// recorder makes a job that runs from a recorder's making to its Close.
func (open opener) recorder(loop func(rec *timing.Recorder, n int)) job {
	return func(n int) {
		rec := open()
		loop(rec, n)
		must(0, rec.Close())
	}
}

func (open opener) track(loop func(t *timing.Track, n int)) job {
	return open.recorder(func(rec *timing.Recorder, n int) {
		t := rec.Track("bench")
		defer t.Close()
		loop(t, n)
	})
}

// asDefault makes a job that runs with a default recorder.
func (open opener) asDefault(j job) job {
	return open.recorder(func(rec *timing.Recorder, n int) {
		timing.SetDefault(rec)
		defer timing.SetDefault(nil)
		j(n)
	})
}

// traced runs a job under Go's execution tracer, which writes nowhere.
func traced(j job) job {
	return func(n int) {
		must(0, trace.Start(io.Discard))
		defer trace.Stop()
		j(n)
	}
}

// withTracer runs a loop with the OpenTelemetry SDK, its default batch processor,
// and an exporter that does nothing.
func withTracer(loop func(tracer otel.Tracer, n int)) job {
	return func(n int) {
		provider := sdk.NewTracerProvider(sdk.WithBatcher(tracetest.NewNoopExporter()))
		loop(provider.Tracer("bench"), n)
		must(0, provider.Shutdown(background))
	}
}

// shared shares a job's operations among goroutines.
func shared(goroutines int, j job) job {
	return func(n int) {
		var wg sync.WaitGroup
		for range goroutines {
			wg.Go(func() { j(n / goroutines) })
		}
		wg.Wait()
	}
}

// The loops are written out, since a call through a closure would cost a tenth of a span.

func emptySpans(t *timing.Track, n int) {
	for range n {
		t.Begin("sweep").End()
	}
}

func emptyRegions(n int) {
	for range n {
		trace.StartRegion(background, "sweep").End()
	}
}

func taskAndRegion() {
	ctx, task := trace.NewTask(background, "job")
	trace.StartRegion(ctx, "sweep").End()
	task.End()
}

var (
	regions = traced(emptyRegions)
	tasks   = traced(func(n int) {
		for range n {
			taskAndRegion()
		}
	})
	otelSpans = withTracer(func(tracer otel.Tracer, n int) {
		for range n {
			_, s := tracer.Start(background, "sweep")
			s.End()
		}
	})
)

// fourClockReads is the plain way to get wall and CPU time.
func fourClockReads(n int) {
	runtime.LockOSThread()
	defer runtime.UnlockOSThread()
	start := time.Now()
	for range 2 * n {
		sink += uint64(time.Since(start) + cpuTime(unix.CLOCK_THREAD_CPUTIME_ID))
	}
}

var sink uint64 // keeps results from being optimized away

var names = func() (all [1024]string) {
	for i := range all {
		all[i] = fmt.Sprintf("pass-%d", i%1000)
	}
	return all
}()
