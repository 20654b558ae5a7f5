//go:build linux || darwin || freebsd

package timing_test

import (
	"fmt"
	"os"
	"path/filepath"
	"runtime"
	"strings"
	"testing"
	"time"

	"github.com/stretchr/testify/require"

	"github.com/timingview/timingview/internal/eventtest"
	"github.com/timingview/timingview/labels"
	"github.com/timingview/timingview/timing"
	"github.com/timingview/timingview/timing/internal/record"
	"github.com/timingview/timingview/timing/timingtest"
	"github.com/timingview/timingview/timing/tree"
)

func TestAFullFileKeepsItsFirstSpansItsNewestAndExactTotals(t *testing.T) {
	const steps = 20_000
	clock := timingtest.NewClock()
	rec := create(t, timing.WithCap(smallestCap), timing.WithClock(clock))
	track, padding := rec.Track("main"), labels.String("padding", strings.Repeat("x", 500))
	run := track.Begin("run")
	for i := range steps {
		s := track.Begin("step", labels.Int("i", i), padding)
		clock.Run(time.Millisecond)
		s.End()
	}
	run.End()
	require.NoError(t, rec.Close())
	require.LessOrEqual(t, size(t, rec.Path()), int64(smallestCap))

	f := read(t, rec.Path())
	got := fold(t, f)
	require.Equal(t, sumsOf(rec.Snapshot()), sumsOf(got))
	var starts []time.Duration
	for _, s := range eventtest.Keep(t, f).Spans {
		if s.Depth == 1 {
			starts = append(starts, time.Duration(s.Start))
		}
	}
	missingFrom := time.Duration(0)
	for _, start := range starts {
		if start == missingFrom {
			missingFrom += time.Millisecond
		}
	}
	require.Greater(t, missingFrom, time.Second)
	require.Equal(t, (steps-1)*time.Millisecond, starts[len(starts)-1])
	require.Equal(t, []labels.Note{{Text: fmt.Sprintf("the file reached its cap of 2 MiB: single spans are missing "+
		"from %v on, but for the newest; the totals count them all", missingFrom)}}, eventtest.Bare(got.Notes()))
}

// The model's spans of every kind are open where the file fills, and end after that.
func TestRandomProgramsPastTheCapMatchTheModel(t *testing.T) {
	t.Parallel()
	for seed := range uint64(scale(2, 12)) {
		m := newModel(seed, func(clock timing.Option) *timing.Recorder { return create(t, clock, timing.WithCap(12<<20)) })
		noise, padding := m.rec.WallTrack("noise"), labels.String("padding", strings.Repeat("x", 4000))
		counts := func(all map[string]sums) map[string]int64 {
			counts := map[string]int64{}
			for path, s := range all {
				counts[path] = s.Count
			}
			return counts
		}
		for range 10 {
			for range 300 {
				m.step()

				for range 2 {
					noise.Begin("noise", padding).End()
				}
			}
			require.Equal(t, counts(sumsOf(m.rec.Snapshot())), counts(sumsOf(fold(t, read(t, m.rec.Path())))))
		}
		require.NoError(t, m.rec.Close())
		got := eventtest.Keep(t, read(t, m.rec.Path()))
		require.Less(t, got.Begun, int(countAll(m.rec.Snapshot())))
		require.Equal(t, sumsOf(m.rec.Snapshot()), sumsOf(fold(t, read(t, m.rec.Path()))))
	}
}

func TestSizesThatCannotBeAreRefused(t *testing.T) {
	path := tracePath(t)
	_, err := timing.Create(path, timing.WithCap(smallestCap-1))
	require.ErrorContains(t, err, "2 MiB or more")
	_, err = timing.Create(path, timing.WithCap(smallestCap), timing.WithRing(2*smallestCap))
	require.ErrorContains(t, err, "does not fit under a cap")
	require.NoFileExists(t, path)
}

func TestUnclosedTracesKeepTheFirstAndTheNewest(t *testing.T) {
	path := tracePath(t)
	stranger := filepath.Join(filepath.Dir(path), "trace.unclosed-20200101T000000.bin")
	require.NoError(t, os.WriteFile(stranger, []byte("not a trace"), 0o600))
	for run := range 12 {
		// A copy of a file that is being recorded is as a crash would leave it.
		rec := create(t)
		rec.WallTrack("main").Begin(fmt.Sprint(run))
		crashed, err := os.ReadFile(rec.Path())
		require.NoError(t, err)
		require.NoError(t, os.WriteFile(path, crashed, 0o600))
		next, err := timing.Create(path)
		require.NoError(t, err)
		require.NoError(t, next.Close())
	}
	files, err := filepath.Glob(filepath.Join(filepath.Dir(path), "*unclosed*"))
	require.NoError(t, err)
	require.Equal(t, stranger, files[0])
	var runs []string
	for _, file := range files[1:] {
		runs = append(runs, fileTree(t, file).Roots[0].Name)
	}
	require.ElementsMatch(t, []string{"0", "9", "10", "11"}, runs)
}

// holds reports whether the process has a file open or mapped.
func holds(t *testing.T, path string) bool {
	if runtime.GOOS != "linux" {
		t.Skip("this needs /proc")
	}
	maps, err := os.ReadFile("/proc/self/maps")
	require.NoError(t, err)
	descriptors, err := filepath.Glob("/proc/self/fd/*")
	require.NoError(t, err)
	for _, fd := range descriptors {
		target, _ := os.Readlink(fd)
		maps = append(maps, target...)
	}
	return strings.Contains(string(maps), path)
}

func TestALateLimitIsKeptOrReported(t *testing.T) {
	padding := labels.String("padding", strings.Repeat("x", 4000))
	for _, limit := range []timing.Option{timing.WithCap(smallestCap), timing.WithRing(smallestCap)} {
		for _, before := range []int{1, 1000} {
			rec := create(t)
			track := rec.WallTrack("main")
			work := func(spans int) {
				for range spans {
					track.Begin("work", padding).End()
				}
			}
			work(before)
			var late record.Config
			limit(&late)
			err := (*record.Recorder)(rec).Adopt(late)
			work(1000)
			require.NoError(t, rec.Close())
			require.EqualValues(t, before+1000, countAll(fileTree(t, rec.Path())))
			if before == 1 {
				require.NoError(t, err)
				require.LessOrEqual(t, size(t, rec.Path()), int64(smallestCap))
			} else {
				require.ErrorContains(t, err, "outgrown")
			}
		}
	}
}

func TestCloseReleasesTheFile(t *testing.T) {
	padding := labels.String("padding", strings.Repeat("x", 4000))
	for _, spans := range []int64{1, 1000, 6000, 12_000} {
		eachFileKind(t, func(t *testing.T, kind string) {
			rec := create(t, fileOptions(kind)...)
			track := rec.WallTrack("main")
			for range spans {
				track.Begin("work", padding).End()
			}
			require.EqualValues(t, spans, countAll(fold(t, written(t, rec))))
			require.NoError(t, rec.Close())
			if spans*4000 > 32<<20 {
				require.Eventually(t, func() bool { return !holds(t, rec.Path()) }, time.Minute, time.Millisecond)
			}
			require.False(t, holds(t, rec.Path()))
			require.NoError(t, os.Remove(rec.Path()))
			for _, got := range []*tree.Tree{rec.Snapshot(), fold(t, rec.Events())} {
				require.EqualValues(t, spans, countAll(got))
				require.Empty(t, got.Notes())
			}
		})
	}
}

func TestEventsOfALargeFileOutliveClose(t *testing.T) {
	rec := create(t)
	track, padding := rec.WallTrack("main"), labels.String("padding", strings.Repeat("x", 4000))
	for range 6000 {
		track.Begin("work", padding).End()
	}
	events := rec.Events()
	require.NoError(t, rec.Close())
	require.Len(t, spansOf(t, events), 6000)
}

func TestARingCountsMoreOpenSpansThanItCanList(t *testing.T) {
	t.Parallel()
	const open = 20_000
	clock := timingtest.NewClock()
	rec := create(t, timing.WithRing(smallestRing), timing.WithClock(clock))
	track := rec.WallTrack("main")
	track.Begin("run")
	spans := make([]timing.Span, 0, 2*open)
	for range open {
		_, s := timing.Start(background(rec), "connection")
		spans = append(spans, s, rec.WallTrack("worker").Begin("job"))
	}
	clock.Wait(10)
	for range 3 {
		mixedSpans(rec, track, 40_000)
		got := fileTree(t, rec.Path())
		for _, name := range []string{"connection", "job"} {
			require.Equal(t, [...]int64{open, open}, [...]int64{got.Find(name).Count, got.Find(name).Flagged(labels.Open)})
			require.GreaterOrEqual(t, got.Find(name).Wall, int64(10*open))
		}
		require.Contains(t, notes(got), "no room to list")
	}
	for _, s := range spans {
		s.End()
	}
	require.NoError(t, rec.Close())
	require.Equal(t, sumsOf(rec.Snapshot()), sumsOf(fileTree(t, rec.Path())))
}
