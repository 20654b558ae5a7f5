package timing_test

import (
	"runtime"
	"sync"
	"testing"
	"time"

	"github.com/stretchr/testify/require"

	"github.com/timingview/timingview/internal/eventtest"
	"github.com/timingview/timingview/labels"
	"github.com/timingview/timingview/timing"
	"github.com/timingview/timingview/timing/internal/arch"
	"github.com/timingview/timingview/timing/internal/clock"
	"github.com/timingview/timingview/timing/timingtest"
)

func fakeDefault(t *testing.T) (*timing.Recorder, *timingtest.Clock) {
	clock := timingtest.NewClock()
	return asDefault(t, timing.New(timing.WithClock(clock))), clock
}

func TestBeginIsOffWithoutADefaultRecorder(t *testing.T) {
	timing.Default() // the pool's recorder is not one
	require.Zero(t, timing.Begin("span"))
	rec, _ := fakeDefault(t)
	require.Same(t, rec, timing.Default())
	timing.Begin("span").End()
	timing.Time("timer").End()
	timing.SetDefault(nil)
	require.Zero(t, timing.Begin("span"))
	requireOutline(t, rec.Snapshot(), "span -/0 x1", "timer -/0 x1")
}

func TestBeginNestsUnderEveryKindOfSpan(t *testing.T) {
	rec, clock := fakeDefault(t)
	leaf := func(name string) {
		defer timing.Begin(name).End()
		clock.Run(1)
		clock.Wait(2)
	}
	outer := timing.Begin("begin")
	leaf("a")
	_, request := timing.Start(background(rec), "start")
	leaf("b")
	request.End()
	io := rec.WallTrack("io")
	read := io.Begin("wall")
	leaf("c")
	read.End()

	// From here on the goroutine has CPU time, wherever its spans go.
	track := rec.Track("vm")
	leaf("d")
	outer.End()
	leaf("e")
	run := track.Begin("track")
	leaf("f")
	_, request = timing.Start(background(rec), "second start")
	inner := timing.Begin("g")
	leaf("h")
	inner.End()
	request.End()
	track.Switch(track.Coroutine("co"))
	leaf("i")
	track.Switch(nil)
	run.End()
	track.Close()
	leaf("j")

	got := rec.Snapshot()
	requireOutline(t, got, "begin -/12 x1", "begin/a -/3 x1", "begin/d 1/3 x1", "start -/3 x1", "start/b -/3 x1",
		"wall -/3 x1", "wall/c -/3 x1", "e 1/3 x1", "track 2/9 x1", "track/f 1/3 x1", "track/i 1/3 x1",
		"second start -/3 x1", "second start/g 1/3 x1", "second start/g/h 1/3 x1", "j -/3 x1")
	require.Zero(t, got.Find("start").Self, "a span under a context span is a part of it")
	require.True(t, got.Find("second start", "g").HasSelfCPU())
	require.Empty(t, got.Notes())
}

// Each of these goes on for long enough to take the direct path, on the real clock.
func TestBusyGoroutinesNestTheirOwnSpans(t *testing.T) {
	const goroutines = 16
	rounds := int64(scale(4000, 20_000))
	rec := asDefault(t, create(t))
	var wg sync.WaitGroup
	for i := range goroutines {
		wg.Go(func() {
			var track *timing.Track
			if i%4 == 0 {
				track = rec.Track("worker")
				defer track.Close()
			}
			for round := range rounds {
				outer := timing.Begin("outer")
				timing.Begin("inner").End()
				if round%100 == 0 {
					_, s := timing.Start(background(rec), "request")
					timing.Begin("inner").End()
					s.End()
					runtime.Gosched()
				}
				outer.End()
			}
		})
	}
	for range 20 {
		rec.Snapshot()
	}
	wg.Wait()
	require.Equal(t, map[string]int64{
		"/outer": goroutines * rounds, "/outer/inner": goroutines * rounds,
		"/request": goroutines * rounds / 100, "/request/inner": goroutines * rounds / 100,
	}, finishedCounts(fold(t, rec.Events())))
}

func TestBeginPinsNothingAndHasATracksCPUTime(t *testing.T) {
	needThreadClocks(t)
	rec := asDefault(t, timing.New())
	s := timing.Begin("alone")
	require.False(t, lockedToThread())
	s.End()
	defer rec.Track("main").Close()
	s = timing.Begin("sleep")
	time.Sleep(20 * time.Millisecond)
	s.End()
	got := rec.Snapshot()
	require.False(t, got.Find("alone").HasCPU())
	require.Equal(t, !clock.Coarse(), got.Find("sleep").HasCPU())
	require.Less(t, got.Find("sleep").CPU, got.Find("sleep").Wall/2)
}

func TestBeginFollowsAWallTrackToItsNewGoroutine(t *testing.T) {
	rec, _ := fakeDefault(t)
	track := rec.WallTrack("job")
	track.Begin("first").End()
	elsewhere(func() {
		track.Begin("second")
		timing.Begin("there").End()
	})
	timing.Begin("here").End()
	requireOutline(t, rec.Snapshot(), "first -/0 x1", "second -/0 x1", "second/there -/0 x1", "here -/0 x1")
}

func TestBeginFindsATrackThatIsOlderThanSetDefault(t *testing.T) {
	rec := timing.New(timing.WithClock(timingtest.NewClock()))
	track := rec.WallTrack("io")
	track.Begin("before").End()
	asDefault(t, rec)
	track.Begin("after")
	timing.Begin("inner").End()
	requireOutline(t, rec.Snapshot(), "before -/0 x1", "after -/0 x1", "after/inner -/0 x1")
}

func TestBeginAllocatesNothing(t *testing.T) {
	if !arch.CheapIDs() {
		t.Skip("the portable twin reads the goroutine's id from a stack trace")
	}
	asDefault(t, create(t))
	require.Zero(t, testing.AllocsPerRun(10_000, func() {
		s := timing.Begin("outer", labels.Int("n", 1))
		timing.Begin("inner").End()
		s.Set(labels.String("status", "ok"))
		s.End()
	}))
}

func TestGoroutinesThatLiveForOneSpanLeaveNothing(t *testing.T) {
	goroutines := scale(200_000/raceScale, 10_000_000)
	if !arch.CheapIDs() {
		goroutines = 20_000
	}
	rec := asDefault(t, create(t))
	half := func() int64 {
		var wg sync.WaitGroup
		for i := range goroutines / 2 {
			wg.Go(func() { timing.Begin("job").End() })
			if i%1000 == 0 {
				wg.Wait()
			}
		}
		wg.Wait()
		collectUntil(t, func() bool { return parts(rec) <= 256 })
		return heapInUse()
	}
	first := half()
	require.Less(t, half()-first, int64(4<<20))
	require.NoError(t, rec.Close())
	require.EqualValues(t, goroutines, countAt(fileTree(t, rec.Path()), "job"))
	perGoroutine := float64(size(t, rec.Path())) / float64(goroutines)
	t.Logf("%d goroutines: %.1f bytes each, heap %d KiB", goroutines, perGoroutine, first>>10)
	if !races { // where a sync.Pool drops a part of what it is given
		require.LessOrEqual(t, perGoroutine, 20.0)
	}
}

func attrsOf(s labels.Span) map[string]string {
	all := map[string]string{}
	for a := range s.Attrs.All() {
		all[a.Key] = a.Text()
	}
	return all
}

func TestSetAddsAttributesToAnyOpenSpan(t *testing.T) {
	rec := asDefault(t, create(t))
	track := rec.WallTrack("main")
	_, started := timing.Start(background(rec), "span", labels.String("route", "?"))
	for _, s := range []timing.Span{
		track.Begin("span", labels.String("route", "?")), timing.Begin("span", labels.String("route", "?")),
		started, timing.Time("span", labels.String("route", "?")),
	} {
		track.Begin("inner")
		for rows := range 5000 {
			s.Set(labels.Int("rows", rows))
		}
		rec.Snapshot()
		elsewhere(func() { s.Set(labels.String("route", "/vote")) })
		defer s.Set(labels.String("route", "too late"))
		defer s.End()
	}
	check := func(src labels.Source) {
		found := 0
		for _, s := range eventtest.Keep(t, src).Spans {
			if src.Info().Paths.Name(s.Path) == "span" {
				require.Equal(t, map[string]string{"route": "/vote", "rows": "4999"}, attrsOf(s))
				require.Zero(t, s.Flags&labels.Clipped)
				found++
			}
		}
		require.Equal(t, 4, found)
	}
	check(rec.Events())
	check(written(t, rec))
	check(rewritten(t, rec.Events()))
	require.NoError(t, rec.Close())
	check(read(t, rec.Path()))
}
