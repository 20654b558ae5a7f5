package gpu_test

import (
	"fmt"
	"math/rand/v2"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"sync"
	"testing"
	"testing/synctest"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/timingview/timingview/internal/caps"
	"github.com/timingview/timingview/labels"
	"github.com/timingview/timingview/timing"
	"github.com/timingview/timingview/timing/gpu"
	"github.com/timingview/timingview/timing/timingtest"
	"github.com/timingview/timingview/timing/tree"
)

func TestSpansLieWhereTheDeviceRanThem(t *testing.T) {
	run(t, func(t *testing.T, r *rig) {
		r.clock.Wait(3 * ms)
		r.dev.launch(5 * ms)
		attrs := []labels.Attr{labels.Int("rows", 64)}
		s := r.Begin("matmul", attrs...)
		attrs[0] = labels.Int("reused", 1)
		r.dev.launch(8 * ms)
		r.clock.Wait(ms)
		s.EndN(4)
		r.idle()

		got := saved(t, r.rec)
		for name, want := range map[string][2]time.Duration{"matmul": {3 * ms, ms}, "gpu:matmul": {8 * ms, 8 * ms}} {
			sp := got[name]
			assert.Equal(t, want, [2]time.Duration{time.Duration(sp.Start), time.Duration(sp.Wall)}, name)
			assert.EqualValues(t, 4, sp.Iterations)
			assert.Equal(t, []labels.Attr{labels.Int("rows", 64)}, slices.Collect(sp.Attrs.All()))
		}
		assert.Equal(t, "gpu", got["gpu:matmul"].Track.Name)
		assert.EqualValues(t, labels.Unknown, got["gpu:matmul"].CPU)
	})
}

func TestOnlyAReportWaits(t *testing.T) {
	run(t, func(t *testing.T, r *rig) {
		start := time.Now()
		r.Mark("a")
		r.kernel("slow", 2*time.Second)
		r.Mark("b")
		report := make(chan *tree.Tree)
		go func() { report <- r.rec.Snapshot() }()
		synctest.Wait()
		r.kernel("later", time.Hour)
		assert.Zero(t, time.Since(start))

		time.Sleep(time.Second)
		r.clock.Wait(2 * time.Second)
		tr := <-report
		assert.Equal(t, []string{"gpu:slow x1 2s"}, onDevice(tr))
		assert.Less(t, time.Since(start), time.Second+5*ms, "work queued after it does not hold a report up")
		for prefix, want := range map[string]time.Duration{"": 0, "gpu:": 2 * time.Second} {
			got, _, err := tr.Marks.Between(prefix+"a", prefix+"b")
			require.NoError(t, err)
			assert.Equal(t, want, got)
		}
		r.idle()
	})
}

func TestEventsResolveWithoutAReport(t *testing.T) {
	run(t, func(t *testing.T, r *rig) {
		r.kernel("k", ms)
		time.Sleep(time.Second)
		synctest.Wait()
		assert.Equal(t, 2, r.dev.live, "the begin, to measure from, and the end")
		r.idle()
		time.Sleep(10 * ms)
		synctest.Wait()
		assert.Equal(t, 1, r.dev.live)
	})
}

func TestNewLinesUpWithABusyDevice(t *testing.T) {
	run(t, func(t *testing.T, r *rig) {
		busy := &simulated{rec: r.rec}
		busy.launch(time.Second)
		time.AfterFunc(ms, func() { r.clock.Wait(3 * time.Second) })
		second := gpu.New(r.rec, nil, "copy", busy)
		second.Begin("k").End()
		require.NoError(t, second.Close())
		assert.EqualValues(t, 3*time.Second, saved(t, r.rec)["copy:k"].Start)
	})
}

func TestOpenSpansAndMisuse(t *testing.T) {
	run(t, func(t *testing.T, r *rig) {
		outer, inner := r.Begin("outer"), r.Begin("inner")
		r.dev.launch(10 * ms)
		r.clock.Wait(4 * ms)
		assert.Equal(t, []string{"gpu:outer x1 4ms", "gpu:outer/gpu:inner x1 4ms"}, onDevice(r.rec.Snapshot()))

		outer.End()
		left := r.Begin("left")
		r.Begin("deeper")
		inner.End()
		outer.End()
		r.dev.launch(7 * ms)
		time.AfterFunc(ms, func() { r.clock.Wait(time.Second) })
		require.NoError(t, r.Close())
		left.End()
		r.Mark("late")
		r.kernel("late", 0)
		require.NoError(t, r.Close())

		tr := r.rec.Snapshot()
		assert.Equal(t, []string{
			"gpu:outer x1 10ms", "gpu:outer/gpu:inner x1 10ms", "gpu:left x1 7ms", "gpu:left/gpu:deeper x1 7ms",
		}, onDevice(tr))
		assert.EqualValues(t, 1, tr.Find("gpu:outer", "gpu:inner").Flagged(labels.Forced))
		assert.EqualValues(t, 1, tr.Find("gpu:left").Flagged(labels.Forced))
		assert.Zero(t, tr.Find("gpu:outer").Flagged(labels.Forced))
	})
}

func TestOff(t *testing.T) {
	dev := new(faulty)
	off := gpu.New(nil, nil, "gpu", dev)
	off.Begin("a").End()
	off.Mark("m")
	assert.NoError(t, off.Close())
	assert.Equal(t, faulty{closed: 1}, *dev)
}

func TestWithoutADeviceEveryReportSaysSo(t *testing.T) {
	clock := timingtest.NewClock()
	rec := timing.New(timing.WithClock(clock))
	defer rec.Close()
	view := rec.View()
	timeline := gpu.New(rec, nil, "gpu", nil)
	for range 2 {
		s := timeline.Begin("k")
		clock.Wait(3 * ms)
		timeline.Mark("m")
		s.End()
		tr := view.Take()
		assert.Equal(t, []string{"gpu:k x1 3ms"}, onDevice(tr))
		assert.Equal(t, []string{"gpu: 2 spans and marks show the host's wall time, since there is no GPU"}, notes(tr))
	}
	assert.NoError(t, timeline.Close())
	assert.Equal(t, "gpu (host wall time)", saved(t, rec)["gpu:k"].Track.Name)
}

func TestAFailedKernelIsNoZero(t *testing.T) {
	run(t, func(t *testing.T, r *rig) {
		r.dev.failFrom = 5 * ms
		frame := r.Begin("frame")
		r.kernel("good", 2*ms)
		r.kernel("bad", 3*ms)
		r.Mark("m")
		frame.End()
		r.idle()
		r.rec.Snapshot()
		r.kernel("after", ms)

		err := r.Close()
		assert.ErrorIs(t, err, errLaunch)
		assert.EqualError(t, err, `timeline "gpu": launch failed`)
		tr := r.rec.Snapshot()
		assert.Equal(t, []string{"gpu:frame x1 2ms", "gpu:frame/gpu:good x1 2ms"}, onDevice(tr))
		assert.Equal(t, []string{
			"gpu: 0 the device failed: launch failed",
			"gpu: 3 spans and marks were not timed, since the device failed",
			"gpu:frame: 1 spans were ended by force",
		}, notes(tr))
		assert.NotNil(t, tr.Find("after"), "the host's side goes on")
	})
}

func TestWhatWasQueuedBeforeAFailureStillResolves(t *testing.T) {
	run(t, func(t *testing.T, r *rig) {
		r.kernel("good", 2*ms)
		s := r.Begin("unended")
		r.dev.recordErr = errLaunch
		s.End()
		r.idle()
		view := r.rec.View()
		assert.Equal(t, []string{"gpu:good x1 2ms"}, onDevice(r.rec.Snapshot()))
		view.Take()
		assert.Equal(t, []string{"gpu: 0 the device failed: launch failed"}, notes(view.Take()))
		assert.ErrorIs(t, r.Close(), errLaunch)
	})
}

func TestCloseReturnsTheDevicesError(t *testing.T) {
	run(t, func(t *testing.T, r *rig) {
		r.dev.closeErr = errLaunch
		assert.ErrorIs(t, r.Close(), errLaunch)
	})
}

func TestAStuckDeviceHangsNothing(t *testing.T) {
	run(t, func(t *testing.T, r *rig) {
		start := time.Now()
		r.kernel("forever", time.Hour)
		tr := r.rec.Snapshot()
		assert.Empty(t, onDevice(tr))
		assert.Equal(t, []string{"gpu: 0 some spans and marks are missing: the device reached no event for 1m0s"}, notes(tr))
		assert.ErrorContains(t, r.Close(), "reached no event for 1m0s")
		assert.Equal(t, time.Minute, time.Since(start).Round(time.Second))
	})
}

func TestCapturedWorkIsLeftOut(t *testing.T) {
	run(t, func(t *testing.T, r *rig) {
		frame := r.Begin("frame")
		r.dev.recordErr = fmt.Errorf("driver: %w", gpu.ErrCapturing)
		r.Mark("m")
		build := r.Begin("build")
		r.dev.recordErr = nil
		r.kernel("inside", 0)
		build.End()
		r.kernel("graph", 2*ms)
		frame.End()
		r.idle()
		assert.NoError(t, r.Close())
		tr := r.rec.Snapshot()
		assert.Equal(t, []string{"gpu:frame x1 2ms", "gpu:frame/gpu:graph x1 2ms"}, onDevice(tr))
		assert.Equal(t, []string{"gpu: 3 spans and marks were not timed, since they were captured into a graph"}, notes(tr))
	})
}

func TestMemoryIsBounded(t *testing.T) {
	const fit = gpu.MaxPending / 2
	run(t, func(t *testing.T, r *rig) {
		for range fit + 100 {
			r.kernel("behind", ms)
		}
		assert.LessOrEqual(t, r.dev.live, gpu.MaxPending+2)
		for range 2 * fit {
			r.idle()
			r.kernel("in step", ms) // no timer fires, and yet none is lost
		}
		assert.LessOrEqual(t, r.dev.live, gpu.MaxPending+2)
		r.idle()
		tr := r.rec.Snapshot()
		assert.Equal(t, []string{"gpu:behind x16385 16.385s", "gpu:in step x32768 32.768s"}, onDevice(tr))
		assert.Equal(t, []string{"gpu: 99 spans and marks were not timed, since the device was too far behind"}, notes(tr))
	})
}

func TestSpansThatNeverEndAreBounded(t *testing.T) {
	run(t, func(t *testing.T, r *rig) {
		for range caps.MaxDepth + 5 {
			r.Begin("f")
		}
		assert.Contains(t, notes(r.rec.Snapshot()),
			"gpu: 5 spans were not timed on the device, since they passed the cap on depth")
	})
}

func TestShortSpansStayExactAfterAWeek(t *testing.T) {
	run(t, func(t *testing.T, r *rig) {
		r.clock.Wait(7*24*time.Hour + 123)
		r.kernel("k", 1234*time.Nanosecond)
		r.clock.Wait(time.Second)
		assert.Equal(t, []string{"gpu:k x1 1.234µs"}, onDevice(r.rec.Snapshot()))
	})
}

// Left alone, 50 parts in a million would be 180 ms by the end.
func TestDriftingClocksStayTogether(t *testing.T) {
	for _, drift := range []float64{-50e-6, 50e-6} {
		run(t, func(t *testing.T, r *rig) {
			r.dev.drift = drift
			for range 3600 {
				r.kernel("k", time.Second)
				r.idle()
				time.Sleep(20 * ms)
				synctest.Wait()
			}
			last := saved(t, r.rec)["gpu:k"]
			assert.InDelta(t, float64(3599*time.Second), last.Start, float64(ms))
			spread := r.rec.Snapshot().Find("gpu:k").PerIteration
			assert.InEpsilon(t, 1e9*(1+drift), spread.Min, 1e-4)
			assert.InEpsilon(t, 1e9*(1+drift), spread.Max, 1e-4)
		})
	}
}

// If the host only waits for the device, the two sides must give one tree.
func TestRandomProgramsMatchTheHost(t *testing.T) {
	for seed := range uint64(30) {
		run(t, func(t *testing.T, r *rig) {
			rng := rand.New(rand.NewPCG(seed, 0))
			begun := []gpu.Span{r.Begin("root")}
			for range 300 {
				switch rng.IntN(10) {
				case 0, 1, 2:
					begun = append(begun, r.Begin(string(rune('a'+rng.IntN(3)))))
				case 3, 4, 5:
					begun[max(len(begun)-1-rng.IntN(4), 0)].End()
				case 6:
					r.rec.Snapshot()
				default:
					r.dev.launch(time.Duration(rng.IntN(1000)) * time.Microsecond)
					r.idle()
				}
			}
			tr := r.rec.Snapshot()
			for host := range tr.All() {
				if path := strings.Join(host.Path(), " gpu:"); !strings.HasPrefix(path, "gpu:") {
					device := tr.Find(strings.Fields("gpu:" + path)...)
					require.NotNil(t, device, path)
					require.Equal(t,
						[]int64{host.Count, host.Wall, host.Self, host.Flagged(labels.Open), host.Flagged(labels.Forced)},
						[]int64{device.Count, device.Wall, device.Self, device.Flagged(labels.Open), device.Flagged(labels.Forced)}, path)
				}
			}
		})
	}
}

func TestReportsDuringRecordingLoseNothing(t *testing.T) {
	rec := timing.New()
	timeline := gpu.New(rec, nil, "gpu", nil)
	var wg sync.WaitGroup
	for range 2 {
		wg.Go(func() {
			for range 50 {
				rec.Snapshot()
			}
		})
	}
	for range 20_000 {
		timeline.Begin("k").End()
	}
	assert.NoError(t, timeline.Close())
	wg.Wait()
	assert.EqualValues(t, 20_000, rec.Snapshot().Find("gpu:k").Count)
	assert.NoError(t, rec.Close())
}

func TestAFileHasTheDevicesSpansOnceTheRecorderCloses(t *testing.T) {
	clock := timingtest.NewClock()
	path := filepath.Join(t.TempDir(), "trace.bin")
	rec, err := timing.Create(path, timing.WithClock(clock))
	require.NoError(t, err)
	timeline := gpu.New(rec, nil, "gpu", nil)
	s := timeline.Begin("k")
	clock.Wait(ms)
	s.End()
	require.NoError(t, rec.Close())
	require.NoError(t, timeline.Close())

	data, err := os.ReadFile(path)
	require.NoError(t, err)
	tr, err := tree.Of(openTrace(t, data))
	require.NoError(t, err)
	assert.Equal(t, []string{"gpu:k x1 1ms"}, onDevice(tr))
	assert.Equal(t, []string{"gpu: 1 spans and marks show the host's wall time, since there is no GPU"}, notes(tr))
}
