//go:build !purego

package gotrace_test

import (
	"bytes"
	"context"
	"math"
	"os"
	"os/exec"
	"path/filepath"
	"runtime/pprof"
	"sync"
	"testing"

	"github.com/google/pprof/profile"
	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/timingview/timingview/internal/explain"
	"github.com/timingview/timingview/internal/steadytest"
	"github.com/timingview/timingview/timing"
)

// Each of these is its own innermost frame.

//go:noinline
//go:norace
func threeParts(x uint64) uint64 {
	for range 3 * 100_000 {
		x = x*x + 1
	}
	return x
}

//go:noinline
//go:norace
func onePart(x uint64) uint64 {
	for range 100_000 {
		x = x*x + 1
	}
	return x
}

//go:noinline
//go:norace
func outside(x uint64) uint64 {
	for range 100_000 {
		x = x*x + 1
	}
	return x
}

func samplesOf(e *explain.Explanation) map[string]float64 {
	counts := map[string]float64{}
	for _, f := range e.Functions {
		line, _ := f.At.Line()
		counts[line.ShortFunc()] = float64(f.Count)
	}
	return counts
}

func TestSamplesSplitALabel(t *testing.T) {
	steadytest.Retry(t, func(claim *assert.Assertions, _ int) {
		src := recordSource(t, timing.WithSamples(), func(ctx context.Context, _ *timing.Recorder) {
			var idle, busy sync.WaitGroup
			done := make(chan struct{})
			idle.Go(func() { within(ctx, "idle", func() { <-done }) })
			for range 3 {
				busy.Go(func() {
					var x uint64
					for range 1200 {
						within(ctx, "work", func() { x = onePart(threeParts(x)) })
						x = outside(x)
					}
				})
			}
			busy.Wait()
			close(done)
			idle.Wait()
		})
		counts := samplesOf(why(t, src, "work"))
		three, n := counts["gotrace_test.threeParts"], counts["gotrace_test.threeParts"]+counts["gotrace_test.onePart"]
		t.Logf("%v of %v samples", three, n)
		claim.Greater(n, 30.0)
		claim.InDelta(0.75, three/n, 4.5*math.Sqrt(0.75*0.25/n))
		claim.Zero(counts["gotrace_test.outside"])
		for name := range samplesOf(why(t, src, "idle")) {
			assert.NotRegexp(t, "Part|outside", name)
		}
	})
}

func TestSamplesBesideARunningProfile(t *testing.T) {
	var own bytes.Buffer
	if pprof.StartCPUProfile(&own) != nil {
		t.Skip("go test has the profiler")
	}
	work := func(f func(uint64) uint64) {
		for i := range uint64(2000) {
			f(i)
		}
	}
	src := recordSource(t, timing.WithSamples(), func(ctx context.Context, _ *timing.Recorder) {
		within(ctx, "work", func() { work(onePart) })
	})
	work(outside)
	pprof.StopCPUProfile()

	assert.Positive(t, why(t, src, "work").Samples)
	p, err := profile.Parse(&own)
	require.NoError(t, err)
	assert.Contains(t, p.String(), "onePart")
	assert.Contains(t, p.String(), "outside", "Close leaves the profiler running")
}

// A test always links the profiler, so these need programs of their own.
func TestWhoGetsTheProfiler(t *testing.T) {
	run := func(t *testing.T, tags string) (first, second string) {
		folder := t.TempDir()
		first, second = filepath.Join(folder, "first.bin"), filepath.Join(folder, "second.bin")
		program := exec.CommandContext(t.Context(), "go", "run", "-tags="+tags, "./testdata/sampled", first, second)
		program.Env = append(os.Environ(), "TIMING_TRACE=")
		out, err := program.CombinedOutput()
		require.NoError(t, err, "%s", out)
		require.Empty(t, string(out))
		return first, second
	}
	t.Run("each recorder in turn, if the program has no use for it", func(t *testing.T) {
		first, second := run(t, "")
		for _, path := range []string{first, second} {
			assert.Positive(t, why(t, joinFile(t, path), "work").Samples)
		}
	})
	t.Run("the program, if it can start it", func(t *testing.T) {
		first, second := run(t, "profiles")
		assert.Zero(t, why(t, joinFile(t, first), "work").Samples)
		assert.Contains(t, fold(t, joinFile(t, first)).Notes()[0].Text, "did not start Go's CPU profiler")
		assert.Positive(t, why(t, joinFile(t, second), "work").Samples)
	})
}
