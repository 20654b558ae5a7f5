package timing_test

import (
	"io"
	"maps"
	"runtime"
	"slices"
	"strings"
	"testing"
	"testing/synctest"
	"time"
	"weak"

	"github.com/stretchr/testify/require"

	"github.com/timingview/timingview/labels"
	"github.com/timingview/timingview/timing"
	"github.com/timingview/timingview/timing/internal/arch"
)

func collectUntil(t *testing.T, done func() bool) {
	t.Helper()
	require.Eventually(t, func() bool {
		runtime.GC()
		return done()
	}, time.Minute, time.Millisecond)
}

// collect lets the cleanups of what is unreachable run.
func collect() {
	for range 3 {
		runtime.GC()
		time.Sleep(2 * time.Millisecond)
	}
}

func TestDroppedTracksAreClosed(t *testing.T) {
	for name, use := range map[string]func(track *timing.Track, collect func()){
		"idle": func(track *timing.Track, _ func()) { track.Begin("span").End() },
		"while its span is open": func(track *timing.Track, collect func()) {
			s := track.Begin("span")
			collect()
			s.End()
		},
		"with a suspended coroutine": func(track *timing.Track, _ func()) {
			track.Switch(track.Coroutine("co"))
			track.Begin("span").End()
			track.Switch(nil)
		},
		"with a running coroutine": func(track *timing.Track, collect func()) {
			track.Switch(track.Coroutine("co"))
			s := track.Begin("span")
			collect()
			s.End()
		},
	} {
		t.Run(name, func(t *testing.T) {
			rec := timing.New()
			const tracks = 300 // a few are left alone
			for range tracks {
				use(rec.WallTrack("dropped"), func() {
					if parts(rec) > 256 { // with fewer, nothing is swept
						runtime.GC()
					}
				})
			}
			collectUntil(t, func() bool { return parts(rec) <= 256 })
			require.Equal(t, map[string]int64{"/span": tracks}, finishedCounts(rec.Snapshot()))
			require.Empty(t, rec.Snapshot().Notes(), "no span is ended by force")
		})
	}
}

func TestDroppedCoroutinesAreClosed(t *testing.T) {
	const coroutines = 400
	rec, track, _ := fake()
	defer track.Close()
	held := track.Coroutine("held")
	for range coroutines {
		track.Switch(track.Coroutine("dropped"))
		track.Begin("never ended")
	}
	track.Switch(held)
	healthy := track.Begin("healthy")
	collectUntil(t, func() bool { return len(spansOf(t, rec.OpenSpans())) == 1 })
	healthy.End()
	got := rec.Snapshot()
	require.EqualValues(t, coroutines, noteSum(got, "dropped by the program"))
	require.Equal(t, []int64{1}, slices.Collect(maps.Values(finishedCounts(got))))
}

func TestTheLanesOfABubbleAreFreed(t *testing.T) {
	const spans = 1000
	rec := asDefault(t, timing.New())
	synctest.Test(t, func(*testing.T) {
		for range spans {
			timing.Time("span").End()
		}
	})
	collectUntil(t, func() bool { return parts(rec) <= 256 })
	require.Equal(t, map[string]int64{"/span": spans}, finishedCounts(rec.Snapshot()))
}

func TestDroppedRecordersAreCollected(t *testing.T) {
	for name, open := range map[string]func() *timing.Recorder{
		"memory":   func() *timing.Recorder { return timing.New() },
		"stream":   func() *timing.Recorder { return timing.Stream(io.Discard) },
		"GC stats": func() *timing.Recorder { return timing.New(timing.WithGCStats()) },
		"slowest":  func() *timing.Recorder { return timing.New(timing.WithSlowest("span", 1)) },
	} {
		t.Run(name, func(t *testing.T) {
			var ref weak.Pointer[timing.Recorder]
			elsewhere(func() {
				rec := open()
				ref = weak.Make(rec)
				track := rec.Track("main")
				track.Begin("span").End()
				track.Begin("never ended")
				track.Coroutine("co")
				timing.Start(background(rec), "never ended")
				rec.View().Take()
			})
			collectUntil(t, func() bool { return ref.Value() == nil })
		})
	}
}

func heapInUse() int64 {
	collect()
	var stats runtime.MemStats
	runtime.ReadMemStats(&stats)
	return int64(stats.HeapAlloc)
}

func TestMemoryIsFlatAsTracksComeAndGo(t *testing.T) {
	rec := timing.New()
	defer rec.Close()
	root := rec.WallTrack("main").Begin("root")
	const tracks = 20_000 / raceScale
	attr := labels.String("padding", strings.Repeat("x", 400*raceScale))
	round := func() int64 {
		for i := range tracks {
			track := root.WallTrack("short")
			track.Begin("span", attr).End()
			if i%2 == 0 {
				track.Close()
			}
		}
		collectUntil(t, func() bool { return parts(rec) <= 256 })
		rec.View().Take()
		rec.Snapshot()
		return heapInUse()
	}
	first := round()
	round()
	round()
	// The history and its spare segments vary by 8 MiB, and the runtime keeps the
	// records of the goroutines that cleaned up. Leaked tracks would take 1 KiB each.
	require.Less(t, round()-first, int64(20<<20))
	require.EqualValues(t, 4*tracks, rec.Snapshot().Find("root", "span").Count)
}

func TestTracksOfGoroutinesThatExitedInASpanAreFreed(t *testing.T) {
	if !arch.CheapIDs() {
		t.Skip("the portable twin cannot tell that a goroutine has exited")
	}
	const goroutines = 3000
	rec := asDefault(t, timing.New())
	defer rec.Close()
	held := make(chan timing.Span, 1)
	elsewhere(func() { held <- timing.Begin("handed over") })
	for i := range goroutines {
		elsewhere(func() {
			if i%2 == 0 {
				rec.Track("worker").Begin("job")
			} else {
				timing.Begin("job")
			}
		})
	}
	collectUntil(t, func() bool { return parts(rec) <= 256 })
	(<-held).End()
	got := rec.Snapshot()
	require.EqualValues(t, goroutines, got.Find("job").Flagged(labels.Open))
	require.GreaterOrEqual(t, noteSum(got, "dropped by the program"), int64(goroutines-256))
	require.Zero(t, got.Find("handed over").Flagged(labels.Open), "a span that is still held can be ended")
}

func TestForgottenContextSpansAreGivenUp(t *testing.T) {
	const leaked = 20_000
	rec, _, clock := fake()
	_, healthy := timing.Start(background(rec), "healthy")
	held := make([]timing.Span, leaked)
	for i := range held {
		_, held[i] = timing.Start(background(rec), "leaked")
	}
	clock.Wait(10)
	runtime.KeepAlive(held) // or some would be given up before any time has passed
	collectUntil(t, func() bool { return len(spansOf(t, rec.OpenSpans())) == 1 })
	clock.Wait(5)
	healthy.End()
	got := rec.Snapshot()
	requireOutline(t, got, "healthy -/15 x1", "leaked -/200000 x20000")
	require.EqualValues(t, leaked, got.Find("leaked").Flagged(labels.Open))
	require.Zero(t, got.Find("leaked").PerIteration.Iterations)
}

func TestSpansPastTheCapOnOpenOnesCostOthersNothing(t *testing.T) {
	if !longRuns {
		t.Skip("this takes a gigabyte")
	}
	rec, _, clock := fake()
	_, old := timing.Start(background(rec), "old")
	held := make([]timing.Span, 1<<20+1000)
	for i := range held {
		_, held[i] = timing.Start(background(rec), "leaked")
	}
	_, healthy := timing.Start(background(rec), "healthy")
	clock.Wait(50)
	healthy.End()
	old.End()
	got := rec.Snapshot()
	require.Equal(t, []string{"old -/50 x1", "healthy -/50 x1"}, slices.Delete(outline(got), 1, 2))
	require.EqualValues(t, len(held), got.Find("leaked").Flagged(labels.Open))
	require.Nil(t, got.Find(labels.Overflow))
	runtime.KeepAlive(held)
}
