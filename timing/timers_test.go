package timing_test

import (
	"runtime"
	"runtime/debug"
	"testing"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/timingview/timingview/internal/eventtest"
	"github.com/timingview/timingview/labels"
	"github.com/timingview/timingview/timing"
	"github.com/timingview/timingview/timing/tree"
)

func TestMarksPairWithTheLatestUnpaired(t *testing.T) {
	rec, track, clock := fake()
	for _, mark := range []string{"from", "from", "to", "to", "to"} {
		clock.Run(10)
		track.Mark(mark)
	}
	for _, got := range []*tree.Tree{rec.Snapshot(), fold(t, written(t, rec))} {
		require.Empty(t, got.Roots, "a mark is no span")
		at, ok := got.Marks.At("to")
		require.True(t, ok)
		require.EqualValues(t, 50, at)
		_, ok = got.Marks.At("never")
		require.False(t, ok)
		sum, pairs, err := got.Marks.Between("from", "to")
		require.NoError(t, err)
		require.Equal(t, [...]int64{10 + 30, 2}, [...]int64{int64(sum), pairs})
	}
}

func TestMarksOutliveTheHistory(t *testing.T) {
	rec, track, clock := fake()
	track.Mark("start")
	fillHistory(track, pastHistory)
	clock.Wait(9)
	rec.WallTrack("other").Mark("end")
	for _, got := range []*tree.Tree{rec.Snapshot(), fold(t, written(t, rec))} {
		sum, _, err := got.Marks.Between("start", "end")
		require.NoError(t, err)
		require.EqualValues(t, 9, sum)
	}
}

func TestStopwatch(t *testing.T) {
	rec, _, clock := fake()
	watch := rec.Stopwatch("solver")
	watch.Stop()
	clock.Run(100)
	require.Zero(t, watch.Elapsed())

	watch.Start()
	clock.Run(2)
	watch.Start()
	clock.Wait(3)
	require.EqualValues(t, 5, watch.Elapsed())
	watch.Stop()
	clock.Run(100)
	watch.Stop()

	watch.Start()
	clock.Run(4)
	elsewhere(watch.Stop)
	require.EqualValues(t, 9, watch.Elapsed())
	requireOutline(t, rec.Snapshot(), "solver -/9 x2")
}

func TestStopwatchWithoutARecorderTellsTheTime(t *testing.T) {
	for _, watch := range []*timing.Stopwatch{(*timing.Recorder)(nil).Stopwatch("off"), {}} {
		watch.Start()
		time.Sleep(time.Millisecond)
		watch.Stop()
		require.GreaterOrEqual(t, watch.Elapsed(), time.Millisecond)
	}
}

func TestPoolIsFlatAndClears(t *testing.T) {
	timing.Pool().Take()
	before := finishedCounts(timing.Default().Snapshot())["/outer"]
	outer := timing.Time("outer")
	inner := timing.Time("inner")
	outer.End()
	inner.End()

	got := timing.Pool().Take()
	require.Equal(t, map[string]int64{"/outer": 1, "/inner": 1}, finishedCounts(got))
	require.Empty(t, got.Notes(), "timers may cross")
	require.False(t, got.Find("outer").HasCPU())
	require.Empty(t, timing.Pool().Snapshot().Roots)
	require.Equal(t, before+1, timing.Default().Snapshot().Find("outer").Count, "clearing removes nothing")
}

func TestBatchesGiveStatisticsPerIteration(t *testing.T) {
	rec, track, clock := fake()
	_, started := timing.Start(background(rec), "context")
	for name, s := range map[string]timing.Span{"track": track.Begin("track"), "context": started} {
		s = s.NextN(0, name) // the other has used up time
		for _, batch := range []struct {
			wall time.Duration
			n    int
		}{{100, 10}, {5000, 0}, {7000, -1}, {80, 20}} {
			clock.Run(batch.wall)
			s = s.NextN(batch.n, name)
		}
		clock.Run(60)
		s.EndN(2)
		node := fold(t, written(t, rec)).Find(name)
		require.Equal(t, labels.Spread{Iterations: 32, Sum: 240, Min: 4, Max: 30}, node.PerIteration)
		require.EqualValues(t, 6, node.Count)
		require.GreaterOrEqual(t, node.Wall, int64(12240), "a batch of none still takes time")
	}
}

func TestAddIsNotSubtractedFromItsParent(t *testing.T) {
	rec, track, clock := fake()
	s := track.Begin("query")
	clock.Run(5)
	track.Add("server", 700)
	track.Add("server", -3)
	s.End()
	require.Equal(t, map[string]sums{
		"/query":        {Count: 1, Wall: 5, Self: 5, CPU: 5, SelfCPU: 5},
		"/query/server": {Count: 2, Wall: 700, Self: 700, NoCPU: 2},
	}, sumsOf(rec.Snapshot()))
	require.Equal(t, labels.Spread{Iterations: 2, Sum: 700, Max: 700}, rec.Snapshot().Find("query", "server").PerIteration)
}

func TestNotesAddUp(t *testing.T) {
	rec, track, _ := fake()
	for range 2 {
		note(track, labels.Note{Text: "frames were dropped", Name: "video", Count: 3})
	}
	require.Equal(t, []labels.Note{{Text: "frames were dropped", Name: "video", Count: 6}}, eventtest.Bare(rec.Snapshot().Notes()))
	requireEveryReading(t, rec.Snapshot(), rec)
}

// lateDevice records its one span only when it is asked to catch up.
type lateDevice struct {
	track *timing.Track
	now   time.Duration
}

func (d *lateDevice) Now() time.Duration { return d.now }

func (d *lateDevice) Sync() {
	if d.now == 0 {
		d.now = 40
		s := d.track.Begin("kernel")
		d.now = 65
		s.End()
	}
}

func TestEveryReadingSynchronizesDevicesFirst(t *testing.T) {
	for name, reading := range map[string]func(*timing.Recorder) *tree.Tree{
		"Snapshot": (*timing.Recorder).Snapshot,
		"Take":     func(rec *timing.Recorder) *tree.Tree { return rec.View().Take() },
		"Events":   func(rec *timing.Recorder) *tree.Tree { return fold(t, rec.Events()) },
		"WriteTo":  func(rec *timing.Recorder) *tree.Tree { return fold(t, written(t, rec)) },
		"Close": func(rec *timing.Recorder) *tree.Tree {
			require.NoError(t, rec.Close())
			return rec.Snapshot()
		},
	} {
		rec, _, _ := fake()
		device := new(lateDevice)
		device.track = deviceTrack(rec, "gpu", device)
		require.Equal(t, []string{"kernel -/25 x1"}, outline(reading(rec)), name)
	}
}

func TestGCStatsAreProcessWideGauges(t *testing.T) {
	defer debug.SetGCPercent(debug.SetGCPercent(-1))
	runtime.GC()
	rec := timing.New(timing.WithGCStats())
	gauges := func() map[string]int64 {
		got := rec.Snapshot()
		require.Empty(t, got.Roots)
		last := map[string]int64{}
		for _, g := range got.Gauges {
			last[g.Name] = g.Last
		}
		return last
	}
	require.Zero(t, gauges()["gc_cycles"], "cycles count from the recorder's start")

	var before, after runtime.MemStats
	runtime.ReadMemStats(&before)
	live := make([]byte, 8<<20)
	for range 3 {
		runtime.GC()
	}
	runtime.ReadMemStats(&after)
	require.NoError(t, rec.Close())
	runtime.KeepAlive(live)
	runtime.GC()

	got := gauges()
	require.EqualValues(t, 3, got["gc_cycles"])
	require.GreaterOrEqual(t, got["gc_pauses"], int64(6))
	require.InEpsilon(t, after.PauseTotalNs-before.PauseTotalNs, got["gc_pause_ns"], 0.01)
	require.GreaterOrEqual(t, got["heap_live_bytes"], int64(len(live)))
	require.GreaterOrEqual(t, got["heap_bytes"], int64(len(live)))
}

func TestRecordingAllocatesNothing(t *testing.T) {
	for kind, rec := range map[string]*timing.Recorder{"memory": timing.New(), "file": create(t)} {
		track := rec.Track("main")
		co := track.Coroutine("co")
		ctx, root := timing.Start(background(rec), "root")
		name := []byte("a name that is built at run time")
		for call, c := range map[string]struct {
			most float64
			f    func()
		}{
			"Begin":      {0, func() { track.Begin("span").End() }},
			"attributes": {0, func() { track.Begin("span", labels.Int("n", 1), labels.String("s", "text")).End() }},
			"Next":       {0, func() { track.Begin("span").Next("next").NextN(2, "next").EndN(3) }},
			"Mark":       {0, func() { track.Mark("mark") }},
			"Add":        {0, func() { track.Add("added", 1, labels.Int("n", 1)) }},
			"Switch":     {0, func() { track.Switch(co); track.Switch(nil) }},
			"Time":       {0, func() { timing.Time("span", labels.Int("n", 1)).End() }},
			"built name": {1, func() { track.Begin(string(name)).End() }},
			"Start":      {1, func() { _, s := timing.Start(ctx, "span", labels.Int("n", 1)); s.End() }},
		} {
			assert.LessOrEqual(t, testing.AllocsPerRun(2000, c.f), c.most, "%s, %s", kind, call)
		}
		root.End()
		require.NoError(t, rec.Close())
	}
}
