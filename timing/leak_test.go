package timing_test

import (
	"io"
	"runtime"
	"strings"
	"testing"
	"time"
	"weak"

	"github.com/stretchr/testify/require"

	"github.com/timingview/timingview/labels"
	"github.com/timingview/timingview/timing"
)

func collectUntil(t *testing.T, done func() bool) {
	t.Helper()
	require.Eventually(t, func() bool {
		runtime.GC()
		return done()
	}, 5*time.Second, time.Millisecond)
}

// collect lets the cleanups of what is unreachable run.
func collect() {
	for range 3 {
		runtime.GC()
		time.Sleep(2 * time.Millisecond)
	}
}

func TestDroppedTracksAreClosed(t *testing.T) {
	for name, use := range map[string]func(*timing.Track){
		"idle": func(track *timing.Track) { track.Begin("span").End() },
		"while its span is open": func(track *timing.Track) {
			s := track.Begin("span")
			collect()
			s.End()
		},
		"with a suspended coroutine": func(track *timing.Track) {
			track.Switch(track.Coroutine("co"))
			track.Begin("span").End()
			track.Switch(nil)
		},
		"with a running coroutine": func(track *timing.Track) {
			track.Switch(track.Coroutine("co"))
			s := track.Begin("span")
			collect()
			s.End()
		},
	} {
		t.Run(name, func(t *testing.T) {
			rec := timing.New()
			for range 4 {
				use(rec.WallTrack("dropped"))
			}
			collectUntil(t, func() bool { return timing.LiveTracks(rec) == 0 })
			require.Equal(t, map[string]int64{"/span": 4}, finishedCounts(rec.Snapshot()))
			require.Empty(t, rec.Snapshot().Notes(), "no span is ended by force")
		})
	}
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
		collectUntil(t, func() bool { return timing.LiveTracks(rec) == 1 })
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
