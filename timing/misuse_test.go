package timing_test

import (
	"context"
	"io"
	"path/filepath"
	"runtime"
	"runtime/debug"
	"runtime/trace"
	"sync"
	"sync/atomic"
	"testing"
	"testing/synctest"
	"time"

	"github.com/stretchr/testify/require"

	"github.com/timingview/timingview/internal/eventtest"
	"github.com/timingview/timingview/labels"
	"github.com/timingview/timingview/timing"
	"github.com/timingview/timingview/timing/internal/clock"
	"github.com/timingview/timingview/timing/timingtest"
	"github.com/timingview/timingview/timing/tree"
)

func TestSecondEndDoesNothing(t *testing.T) {
	begins := map[string]func(*timing.Recorder, *timing.Track, string) timing.Span{
		"track": func(_ *timing.Recorder, track *timing.Track, name string) timing.Span { return track.Begin(name) },
		"context": func(rec *timing.Recorder, _ *timing.Track, name string) timing.Span {
			_, s := timing.Start(background(rec), name)
			return s
		},
	}
	for kind, begin := range begins {
		t.Run(kind, func(t *testing.T) {
			rec, track, clock := fake()
			first := begin(rec, track, "first")
			clock.Run(3)
			first.End()

			second := begin(rec, track, "second") // takes the first one's frame
			clock.Run(5)
			first.End()
			first.EndN(7)
			require.Zero(t, first.Next("third"))
			require.Zero(t, first.NextN(2, "third"))
			clock.Run(6)
			second.End()

			got := rec.Snapshot()
			require.Equal(t, map[string]int64{"/first": 1, "/second": 1}, finishedCounts(got))
			require.EqualValues(t, 3, got.Total("first"))
			require.EqualValues(t, 11, got.Total("second"))
			require.Empty(t, got.Notes())
		})
	}
}

func TestOuterEndEndsAndNamesTheInnerSpans(t *testing.T) {
	rec, track, clock := fake()
	outer := track.Begin("outer")
	clock.Run(1)
	track.Begin("middle")
	clock.Run(2)
	inner := track.Begin("inner")
	clock.Wait(4)
	outer.End()
	clock.Run(8)
	inner.End()
	track.Begin("after").End()

	got := rec.Snapshot()
	requireOutline(t, got, "outer 3/7 x1", "outer/middle 2/6 x1", "outer/middle/inner 0/4 x1", "after 0/0 x1")
	require.Equal(t, []labels.Note{
		{Text: "spans were ended by force", Name: "middle", Count: 1},
		{Text: "spans were ended by force", Name: "inner", Count: 1},
	}, eventtest.Bare(got.Notes()))
}

// Writes to a file run under a recover of their own.
func TestDeferredEndLetsAPanicPass(t *testing.T) {
	rec := create(t)
	track := rec.WallTrack("vm")
	defer track.Close()
	const panics = 3000
	for range panics {
		require.PanicsWithValue(t, "vm error", func() {
			defer track.Begin("call").End()
			defer track.Begin("inner").End()
			panic("vm error")
		})
	}
	require.Equal(t, map[string]int64{"/call": panics, "/call/inner": panics}, finishedCounts(rec.Snapshot()))
}

func TestWritingToAFileKeepsTheGoroutinesFaultSetting(t *testing.T) {
	track := create(t).WallTrack("vm")
	for _, setting := range []bool{false, true} {
		debug.SetPanicOnFault(setting)
		spin(track, "span", 20_000)
		require.Equal(t, setting, debug.SetPanicOnFault(false))
	}
}

func TestEndOnAnotherGoroutine(t *testing.T) {
	rec, track, clock := fake()
	s := track.Begin("handed over")
	clock.Run(2)
	clock.Wait(3)
	elsewhere(s.End)
	clock.Run(10)
	track.Begin("next").End()
	requireOutline(t, rec.Snapshot(), "handed over 2/5 x1", "next 0/0 x1")
}

func TestCloseEndsOpenSpansByForce(t *testing.T) {
	rec, track, clock := fake()
	track.Begin("closed first")
	other := rec.Track("other")
	other.Begin("main stack")
	other.Switch(other.Coroutine("co"))
	other.Begin("coroutine")
	timing.Start(background(rec), "context")
	rec.Stopwatch("stopwatch").Start()
	clock.Run(2)
	track.Close()
	clock.Run(3)
	require.NoError(t, rec.Close())
	clock.Run(100)

	require.Equal(t, map[string]sums{
		"/closed first":         {Count: 1, Wall: 2, Self: 2, CPU: 2, SelfCPU: 2, Forced: 1},
		"/main stack":           {Count: 1, Wall: 5, Self: 5, Forced: 1},
		"/main stack/coroutine": {Count: 1, Wall: 5, Self: 5, CPU: 5, SelfCPU: 5, Forced: 1},
		"/context":              {Count: 1, Wall: 5, Self: 5, NoCPU: 1, Forced: 1},
		"/stopwatch":            {Count: 1, Wall: 5, Self: 5, NoCPU: 1, Forced: 1},
	}, sumsOf(rec.Snapshot()))
}

func useSpan(s timing.Span) {
	s.Track("child").Close()
	s.WallTrack("child").Close()
	_, child := timing.Start(s.Context(context.Background()), "child")
	child.End()
	s.Set(labels.Int("n", 2))
	s.Next("next").End()
	s.NextN(2, "next").End()
	s.EndN(2)
	s.End()
	_ = s.Subtree().Replay(labels.Discard{})
}

func useTrack(track *timing.Track) {
	useSpan(track.Begin("span", labels.Int("n", 1)))
	track.Mark("mark")
	track.Add("added", time.Second)
	_ = track.Count(labels.PageFaults)
	co := track.Coroutine("coroutine")
	track.Switch(co)
	useSpan(track.Begin("span"))
	track.Switch(nil)
	co.Close()
	co.Close()
	track.Close()
	track.Close()
}

func useRecorder(t *testing.T, rec *timing.Recorder) {
	useTrack(rec.Track("track"))
	useTrack(rec.WallTrack("track"))
	useTrack(deviceTrack(rec, "track", nil))
	_, s := timing.Start(background(rec), "context")
	useSpan(s)
	watch := rec.Stopwatch("stopwatch")
	watch.Start()
	watch.Stop()
	require.GreaterOrEqual(t, watch.Elapsed(), time.Duration(0))
	require.GreaterOrEqual(t, rec.Now(), time.Duration(0))
	require.Empty(t, rec.Slowest("span"))
	require.NoError(t, rec.Close())
}

// requireEveryReading checks each way to read a recorder that has no open span.
func requireEveryReading(t *testing.T, want *tree.Tree, rec *timing.Recorder) {
	t.Helper()
	requireSameTree(t, want, rec.Snapshot())
	requireSameTree(t, want, rec.View().Snapshot())
	requireSameTree(t, want, rec.View().Take("span"))
	requireSameTree(t, want, fold(t, rec.Events()))
	requireSameTree(t, want, fold(t, written(t, rec)))
	require.Empty(t, spansOf(t, rec.OpenSpans()))
}

func TestUseAfterCloseIsIgnored(t *testing.T) {
	for kind, rec := range map[string]*timing.Recorder{
		"memory": timing.New(),
		"stream": timing.Stream(io.Discard),
		"file":   create(t),
		"ring":   create(t, timing.WithRing(1<<20)),
	} {
		t.Run(kind, func(t *testing.T) {
			track := rec.Track("main")
			open := track.Begin("open")
			co := track.Coroutine("co")
			_, started := timing.Start(background(rec), "started")
			require.NoError(t, rec.Close())
			want := rec.Snapshot()
			require.Equal(t, map[string]int64{"/open": 1, "/started": 1}, finishedCounts(want))

			useSpan(open)
			useSpan(started)
			track.Switch(co)
			useTrack(track)
			co.Close()
			useRecorder(t, rec)
			requireEveryReading(t, want, rec)
			require.Zero(t, rec.Snapshot().Marks.Count("mark"))
			require.False(t, lockedToThread())
		})
	}
}

func TestClosedTrackRecordsNothing(t *testing.T) {
	rec, track, _ := fake()
	track.Close()
	useTrack(track)
	requireEveryReading(t, new(tree.Tree), rec)
}

func TestNilValuesAreOff(t *testing.T) {
	useSpan(timing.Span{})
	useTrack(nil)
	useRecorder(t, nil)
	requireEveryReading(t, new(tree.Tree), nil)
	require.Empty(t, (*timing.Recorder)(nil).Path())
	require.NoError(t, (*timing.Track)(nil).Count(labels.Cycles))
	require.Empty(t, spansOf(t, timing.Span{}.Subtree()))
	require.NoError(t, timing.New(nil, timing.WithClock(nil), timing.WithBudget("a", 0, nil)).Close())

	for _, ctx := range []context.Context{nil, context.Background(), background(nil)} {
		got, s := timing.Start(ctx, "off")
		require.Equal(t, ctx, got)
		require.Zero(t, s)
	}
}

func TestZeroValuesAreOff(t *testing.T) {
	t.Run("Recorder", func(t *testing.T) {
		require.NotPanics(t, func() {
			useRecorder(t, new(timing.Recorder))
			requireEveryReading(t, new(tree.Tree), new(timing.Recorder))
		})
	})
	t.Run("Track", func(t *testing.T) { require.NotPanics(t, func() { useTrack(new(timing.Track)) }) })
	t.Run("View", func(t *testing.T) {
		require.NotPanics(t, func() {
			require.Empty(t, new(timing.View).Snapshot().Roots)
			require.Empty(t, new(timing.View).Take("a").Roots)
		})
	})
	t.Run("Coroutine", func(t *testing.T) {
		_, track, _ := fake()
		require.NotPanics(t, func() {
			track.Switch(new(timing.Coroutine))
			new(timing.Coroutine).Close()
		})
	})
	t.Run("Stopwatch", func(t *testing.T) {
		require.NotPanics(t, func() {
			var watch *timing.Stopwatch
			watch.Start()
			watch.Stop()
			require.Zero(t, watch.Elapsed())
		})
	})
}

func TestSnapshotCountsWhatOpenSpansHaveRun(t *testing.T) {
	rec, track, clock := fake()
	outer := track.Begin("outer")
	clock.Run(2)
	track.Begin("done").End()
	track.Begin("inner")
	clock.Wait(3)

	early := rec.Snapshot()
	requireOutline(t, fold(t, rec.OpenSpans()), "outer 2/5 x1", "outer/inner 0/3 x1")
	clock.Run(10)
	outer.End()

	requireOutline(t, early, "outer 2/5 x1", "outer/done 0/0 x1", "outer/inner 0/3 x1")
	require.Equal(t, "[{spans were still open outer 1} {spans were still open inner 1}]", notes(early))
	require.Zero(t, early.Find("outer").PerIteration.Iterations, "min and max are of finished spans")
	requireOutline(t, rec.Snapshot(), "outer 12/15 x1", "outer/done 0/0 x1", "outer/inner 10/13 x1")
}

func TestClockThatRunsBackwardsGivesNoNegativeTime(t *testing.T) {
	rec, track, clock := fake()
	clock.Run(100)
	s := track.Begin("span")
	clock.Run(-50)
	s.End()
	requireOutline(t, rec.Snapshot(), "span 0/0 x1")
}

func TestOptionsThatNeedAFileAreRefused(t *testing.T) {
	for name, option := range map[string]timing.Option{
		"WithScheduler": timing.WithScheduler(),
		"WithSamples":   timing.WithSamples(),
		"WithCap":       timing.WithCap(2 << 20),
		"WithRing":      timing.WithRing(1 << 20),
	} {
		for _, rec := range []*timing.Recorder{timing.New(option), timing.Stream(io.Discard, option)} {
			rec.WallTrack("main").Add("still recorded", 1)
			got := rec.Snapshot()
			requireOutline(t, got, "still recorded -/1 x1")
			require.Contains(t, notes(got), name)
			require.ErrorContains(t, rec.Close(), name)
			require.ErrorContains(t, rec.Close(), "timing.Create", "at every call, with the remedy")
		}
	}
}

func TestCreateRefusesTheScheduler(t *testing.T) {
	path := filepath.Join(t.TempDir(), "trace.bin")
	refused := func(why, path string, opts ...timing.Option) {
		t.Helper()
		rec, err := timing.Create(path, append(opts, timing.WithScheduler())...)
		require.ErrorContains(t, err, why)
		require.Nil(t, rec)
		require.NoFileExists(t, path)
	}
	refused("real clock", path, timing.WithClock(timingtest.NewClock()))
	if trace.IsEnabled() {
		t.Skip("go test has the tracer")
	}
	refused("missing", filepath.Join(filepath.Dir(path), "missing", "trace.bin"))

	require.NoError(t, trace.Start(io.Discard), "a refusal leaves the tracer free")
	defer trace.Stop()
	refused("tracer is in use", path)
	require.True(t, trace.IsEnabled(), "and leaves another's trace running")
}

// brokenClock calls fail at every third reading.
type brokenClock struct {
	calls atomic.Int64
	fail  func()
}

func (c *brokenClock) Now() (wall, cpu time.Duration) {
	n := c.calls.Add(1)
	if n%3 == 0 && c.fail != nil {
		c.fail()
	}
	return time.Duration(n), time.Duration(n)
}

func TestAClockThatPanicsIsAnError(t *testing.T) {
	rec := timing.New(timing.WithClock(&brokenClock{fail: func() { panic("on purpose") }}))
	for range 3 {
		useTrack(rec.Track("main"))
		_, s := timing.Start(background(rec), "context")
		useSpan(s)
	}
	require.Contains(t, notes(rec.Snapshot()), "a custom clock panicked")
	require.ErrorContains(t, rec.Close(), "on purpose")
}

// A clock may call t.Fatal.
func TestAClockThatExitsLeavesNoLockHeld(t *testing.T) {
	clock := &brokenClock{fail: runtime.Goexit}
	rec := asDefault(t, timing.New(timing.WithClock(clock)))
	track := rec.Track("main")
	for range 3 {
		for _, call := range []func(){
			func() { track.Begin("a").Next("b").End() },
			func() { track.Switch(track.Coroutine("co")) },
			func() { track.Mark("mark") },
			func() { timing.Begin("c").End() },
			func() { timing.Time("d").Next("e").End() },
			func() { rec.Snapshot() },
		} {
			var wg sync.WaitGroup
			wg.Go(call)
			wg.Wait()
		}
	}
	clock.fail = nil
	require.NoError(t, rec.Close())
	require.NotEmpty(t, fold(t, rec.Events()).Roots)
}

func TestATrackThatAnotherGoroutineUsesHasNoCPUTime(t *testing.T) {
	needThreadClocks(t)
	rec := timing.New()
	track := rec.Track("vm")
	defer track.Close()
	spin(track, "own", 10_000)
	elsewhere(func() { spin(track, "borrowed", 10_000) })
	got := rec.Snapshot()
	require.Equal(t, !clock.Coarse(), got.Find("own").HasCPU())
	require.Zero(t, got.Find("borrowed").Measure(labels.CPU).Count)
	require.EqualValues(t, 1, noteSum(got, "other goroutines than their openers"))
}

func TestSpansInABubbleHaveItsTime(t *testing.T) {
	outside := asDefault(t, timing.New())
	ctx, server := timing.Start(background(outside), "server")
	defer server.End()
	for range 2 {
		synctest.Test(t, func(t *testing.T) {
			inside := create(t)
			for _, rec := range []*timing.Recorder{outside, inside} {
				track := rec.Track("main")
				_, started := timing.Start(background(rec), "start")
				onTrack := track.Begin("track")
				time.Sleep(50 * time.Millisecond)
				started.End()
				onTrack.End()
				track.Close()
			}
			begun := timing.Begin("begin")
			_, child := timing.Start(ctx, "child")
			flat := timing.Time("time")
			time.Sleep(50 * time.Millisecond)
			flat.End()
			child.End()
			begun.End()
			require.NoError(t, inside.Close())
			requireOutline(t, fold(t, read(t, inside.Path())), "start -/50000000 x1", "track -/50000000 x1")
		})
	}
	got := outside.Snapshot()
	for _, name := range []string{"start", "track", "begin", "time", "child"} {
		require.Equal(t, 100*time.Millisecond, got.Total(name), name)
	}
	require.Contains(t, notes(got), "testing/synctest")
}
