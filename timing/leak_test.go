package timing_test

import (
	"runtime"
	"strings"
	"testing"
	"time"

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
	require.Less(t, round()-first, int64(6<<20), "the history itself varies by 4 MiB")
	require.EqualValues(t, 4*tracks, rec.Snapshot().Find("root", "span").Count)
}
