//go:build linux || darwin || freebsd

package timing_test

import (
	"cmp"
	"os"
	"runtime"
	"runtime/debug"
	"slices"
	"strconv"
	"strings"
	"sync"
	"sync/atomic"
	"testing"
	"time"

	"github.com/stretchr/testify/require"

	"github.com/timingview/timingview/timing"
	"github.com/timingview/timingview/timing/internal/arch"
	"github.com/timingview/timingview/timing/timingtest"
)

func TestDenseSpansTakeFiveBytes(t *testing.T) {
	const spans = 200_000
	clock := timingtest.NewClock()
	rec := create(t, timing.WithClock(clock))
	track := rec.Track("main")
	for i := range spans {
		clock.Run(30)
		s := track.Begin(strconv.Itoa(i % 1000))
		clock.Run(60)
		s.End()
	}
	require.NoError(t, rec.Close())
	require.LessOrEqual(t, size(t, rec.Path()), int64(5*spans))
}

// The subtree of an open span seals its track's chunk, so a long run has more than a
// recorder keeps an index of.
func TestVeryManyShortTracks(t *testing.T) {
	t.Parallel()
	tracks := scale(5000, 200_000)
	rec := create(t)
	view, taken := rec.View(), int64(0)
	for i := range tracks {
		track := rec.WallTrack("job")
		work := track.Begin("work")
		work.Subtree()
		work.End()
		track.Close()
		if i == 1000 {
			taken = countAll(view.Take())
		}
	}
	require.Equal(t, longRuns, len(spansOf(t, rec.Events())) < tracks, "whether the oldest are folded")
	require.EqualValues(t, tracks, taken+countAll(view.Take()))
	require.NoError(t, rec.Close())
	require.EqualValues(t, tracks, countAll(fold(t, rec.Events())))
	requireSameTree(t, rec.Snapshot(), fileTree(t, rec.Path()))
}

// processMiB returns a line of /proc/self/status, or 0 where there is none or the
// race detector's own memory would count.
func processMiB(field string) float64 {
	if races {
		return 0
	}
	status, _ := os.ReadFile("/proc/self/status")
	_, rest, _ := strings.Cut(string(status), field+":")
	kib, _ := strconv.ParseFloat(strings.Fields(rest + " 0")[0], 64)
	return kib / 1024
}

// memoryMiB returns the live heap and the resident set.
func memoryMiB() (heap, resident float64) {
	debug.FreeOSMemory()
	var stats runtime.MemStats
	runtime.ReadMemStats(&stats)
	return float64(stats.HeapAlloc) / (1 << 20), processMiB("VmRSS")
}

// flatSpans is enough that keeping them would show. The race detector gets fewer.
func flatSpans() int {
	if races {
		return 200_000
	}
	return scale(8_000_000, 100_000_000)
}

func TestMemoryIsFlatUnderOneRoot(t *testing.T) {
	t.Parallel()
	run := func(role, kind, path string) {
		cmd := fileChild(t, role, kind, path)
		cmd.Args = append(cmd.Args, "-test.v")
		out, err := cmd.CombinedOutput()
		require.NoError(t, err, "%s", out)
		t.Logf("%s", out)
	}
	path := tracePath(t)
	run("flat", "memory", path)
	run("flat", "growing", path)
	run("reader", "growing", path)
}

func recordUnderOneRoot(t *testing.T, kind, path string) {
	rec := timing.New()
	if kind != "memory" {
		var err error
		rec, err = timing.Create(path)
		require.NoError(t, err)
	}
	open := rec.Track
	if !arch.CheapIDs() {
		open = rec.WallTrack // a system call for each event would take minutes
	}
	track := open("main")
	root := track.Begin("root")
	heapBefore, residentBefore := memoryMiB()
	for range 4 {
		spin(track, "work", flatSpans()/4)
		heap, resident := memoryMiB()
		t.Logf("%s: heap %.1f MiB, resident %.1f MiB", kind, heap, resident)
		require.Less(t, heap, heapBefore+14)
		require.Less(t, resident, residentBefore+20)
	}
	root.End()
	require.NoError(t, rec.Close())
	if kind == "memory" {
		require.EqualValues(t, flatSpans(), countAt(rec.Snapshot(), "root", "work"))
	}
}

func readLargeFile(t *testing.T, path string) {
	require.EqualValues(t, flatSpans(), countAt(fileTree(t, path), "root", "work"))
	t.Logf("read %.2f bytes a span in %.1f MiB", float64(size(t, path))/float64(flatSpans()), processMiB("VmHWM"))
	require.Less(t, processMiB("VmHWM"), 64e6/(1<<20))
}

// TestSoak takes minutes:
//
//	TIMINGVIEW_SOAK=1e9 go test -v -timeout 1h -run Soak/ring ./timing
func TestSoak(t *testing.T) {
	spans, err := strconv.ParseFloat(cmp.Or(os.Getenv("TIMINGVIEW_SOAK"), "0"), 64)
	require.NoError(t, err)
	if spans == 0 {
		t.Skip("set TIMINGVIEW_SOAK to a number of spans")
	}
	t.Run("ring", func(t *testing.T) {
		const ring = 16 << 20
		rec := create(t, timing.WithRing(ring))
		total := soak(t, rec, int64(spans), func() { require.EqualValues(t, ring, size(t, rec.Path())) })
		got := fileTree(t, rec.Path())
		require.Equal(t, total, countAll(got))
		require.Equal(t, sumsOf(rec.Snapshot()), sumsOf(got))
	})
	t.Run("memory", func(t *testing.T) { soak(t, timing.New(), int64(spans), func() {}) })
}

// soak gives each hundredth span a new name, and each 10,000 a new track.
func soak(t *testing.T, rec *timing.Recorder, spans int64, check func()) (total int64) {
	const perName, perTrack = 100, 10_000
	var tracks atomic.Int64
	var writers sync.WaitGroup
	for range 2 {
		writers.Go(func() {
			for n := tracks.Add(1); n <= spans/perTrack; n = tracks.Add(1) {
				track := rec.WallTrack("job")
				for i := range int64(perTrack / perName) {
					s := track.Begin("step")
					spin(track, "work", perName-2)
					spin(track, "name "+strconv.FormatInt(n*perName+i, 10), 1)
					s.End()
				}
				track.Close()
			}
		})
	}
	view, scraped := rec.View(), int64(0)
	var heaps, residents []float64
	for tracks.Load() <= spans/perTrack {
		time.Sleep(time.Second)
		part := view.Take()
		scraped += countAll(part) - noteSum(part, "still open")
		check()
		heap, resident := memoryMiB()
		heaps, residents = append(heaps, heap), append(residents, resident)
	}
	writers.Wait()
	require.NoError(t, rec.Close())
	total = spans / perTrack * perTrack
	require.Equal(t, total, scraped+countAll(view.Take()))
	require.Equal(t, total, countAll(rec.Snapshot()))

	half := (len(heaps) + 1) / 2
	for name, mib := range map[string][]float64{"heap": heaps, "resident": residents} {
		early, late := slices.Max(mib[:half]), slices.Max(mib[half-1:])
		t.Logf("%d scrapes; %s at most %.1f MiB in the first half, %.1f MiB in the second", len(mib), name, early, late)
		require.LessOrEqual(t, late, 1.25*early+8)
	}
	return total
}
