package timing_test

import (
	"bytes"
	"runtime"
	"runtime/debug"
	"runtime/pprof"
	"sync"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/timingview/timingview/internal/eventtest"
	"github.com/timingview/timingview/labels"
	"github.com/timingview/timingview/timing"
	"github.com/timingview/timingview/timing/internal/clock"
)

// lockedToThread reports whether the calling goroutine is locked to its thread.
func lockedToThread() bool {
	header, _, _ := bytes.Cut(debug.Stack(), []byte("\n"))
	return bytes.Contains(header, []byte("locked to thread"))
}

func needThreadClocks(t *testing.T) {
	if !clock.HasCPU {
		t.Skip("this system has no CPU clock for each thread")
	}
}

func threadCount() int { return pprof.Lookup("threadcreate").Count() }

// parkAll runs f on n goroutines, and returns once each has called park. They go
// on when release is called, which waits for them.
func parkAll(n int, f func(park func())) (release func()) {
	var parked, done sync.WaitGroup
	gate := make(chan struct{})
	parked.Add(n)
	for range n {
		done.Go(func() {
			f(func() {
				parked.Done()
				<-gate
			})
		})
	}
	parked.Wait()
	return func() {
		close(gate)
		done.Wait()
	}
}

func TestOnlyTrackPinsAndOnlyUntilClose(t *testing.T) {
	needThreadClocks(t)
	rec := timing.New()
	rec.WallTrack("wall").Begin("span").WallTrack("child")
	timing.Start(background(rec), "context")
	timing.Time("pool").End()
	require.False(t, lockedToThread())

	first, second := rec.Track("first"), rec.Track("second")
	first.Close()
	first.Close()
	require.True(t, lockedToThread(), "the second track still needs it")
	require.NoError(t, rec.Close())
	require.False(t, lockedToThread())

	runtime.LockOSThread()
	defer runtime.UnlockOSThread()
	second.Close()
	rec.Track("after Close").Close()
	timing.New().Track("nested").Close()
	require.True(t, lockedToThread(), "the program's own lock stands")
}

func TestCloseFromAnotherGoroutineUnlocksNeither(t *testing.T) {
	needThreadClocks(t)
	rec := timing.New()
	track := rec.Track("main")
	elsewhere(func() {
		runtime.LockOSThread()
		defer runtime.UnlockOSThread()
		track.Close()
		assert.NoError(t, rec.Close())
		assert.True(t, lockedToThread())
	})
	require.True(t, lockedToThread())
	track.Close()
	require.False(t, lockedToThread())
}

func TestOpenContextSpansAddNoThreads(t *testing.T) {
	goroutines := scale(5000, 50_000)
	rec := timing.New()
	ctx, root := timing.Start(background(rec), "root")
	before := threadCount()
	release := parkAll(goroutines, func(park func()) {
		_, s := timing.Start(ctx, "request")
		park()
		s.End()
	})
	// The runtime may yet start those that it wants for its own processors.
	assert.LessOrEqual(t, threadCount()-before, runtime.GOMAXPROCS(0)+2)
	assert.EqualValues(t, goroutines, rec.Snapshot().Find("root", "request").Flagged(labels.Open))
	release()
	root.End()
	require.Equal(t, map[string]int64{"/root": 1, "/root/request": int64(goroutines)}, finishedCounts(rec.Snapshot()))
}

func TestTracksPastTheCapOnPinsAreWallOnly(t *testing.T) {
	needThreadClocks(t)
	goroutines := scale(2000, 20_000)
	rec := timing.New()
	before := threadCount()
	release := parkAll(goroutines, func(park func()) {
		track := rec.Track("worker")
		defer track.Close()
		defer track.Begin("blocked").End()
		park()
	})
	assert.Less(t, threadCount()-before, 2*clock.MaxPins)
	assert.EqualValues(t, goroutines, rec.Snapshot().Find("blocked").Flagged(labels.Open))
	release()

	got := rec.Snapshot()
	require.Equal(t, map[string]int64{"/blocked": int64(goroutines)}, finishedCounts(got))
	unpinned := noCPU(got.Find("blocked"))
	require.InDelta(t, goroutines-clock.MaxPins, unpinned, 16, "other tests may hold a few")
	require.Equal(t, []labels.Note{
		{Text: "tracks have no CPU time: 1,024 goroutines were pinned", Name: "worker", Count: unpinned},
	}, eventtest.Bare(got.Notes()))
}

func TestGoroutineThatExitsGivesItsPinBack(t *testing.T) {
	needThreadClocks(t)
	rec := timing.New()
	defer rec.Close()
	var tracks []*timing.Track // so that the collector plays no part
	for range clock.MaxPins + 200 {
		elsewhere(func() {
			track := rec.Track("forgotten")
			track.Begin("span").End()
			tracks = append(tracks, track)
		})
	}
	require.Zero(t, noCPU(rec.Snapshot().Find("span")))
	runtime.KeepAlive(tracks)
}
