package timing_test

import (
	"os"
	"runtime"
	"strconv"
	"strings"
	"sync"
	"sync/atomic"
	"testing"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
	"golang.org/x/sys/unix"

	"github.com/timingview/timingview/timing"
	"github.com/timingview/timingview/timing/internal/clock"
	"github.com/timingview/timingview/timing/tree"
)

func kernelClock(id int32) time.Duration {
	var ts unix.Timespec
	if err := unix.ClockGettime(id, &ts); err != nil {
		panic(err)
	}
	return time.Duration(ts.Nano())
}

func threadCPU() time.Duration { return kernelClock(unix.CLOCK_THREAD_CPUTIME_ID) }

func spinFor(d time.Duration) {
	for start := time.Now(); time.Since(start) < d; { //nolint:revive // spinning is the point
	}
}

// burn uses at least d of the thread's CPU time.
func burn(d time.Duration) {
	for start := threadCPU(); threadCPU()-start < d; {
		spinFor(50 * time.Microsecond)
	}
}

func nap(d time.Duration) { _ = unix.Nanosleep(new(unix.NsecToTimespec(int64(d))), nil) }

// inEachTier runs a test with each way to read CPU time. It gives the test a
// recorder, and the words for that way in the recorder's Info.
func inEachTier(t *testing.T, test func(t *testing.T, rec *timing.Recorder, cpuClock string)) {
	if clock.Coarse() {
		t.Skip("this system's thread clock is too coarse")
	}
	run := func(name, cpuClock string, opts ...timing.Option) {
		t.Run(name, func(t *testing.T) {
			rec := timing.New(opts...)
			defer rec.Close()
			test(t, rec, cpuClock)
		})
	}
	run("audited", "audited")
	run("kernel clocks", "by a system call at every event", timing.WithKernelClocks())
}

// A bracket sums the kernel's CPU clock just inside some spans and just outside
// them. The truth lies between, wherever an interrupt falls.
type bracket struct {
	inside, outside time.Duration
	spans           int
}

// time also returns the wall time between the inside readings.
func (b *bracket) time(track *timing.Track, name string, body func()) (wall time.Duration) {
	before := threadCPU()
	s := track.Begin(name)
	began, start := time.Now(), threadCPU()
	body()
	wall, end := time.Since(began), threadCPU()
	s.End()
	b.outside += threadCPU() - before
	b.inside += end - start
	b.spans++
	return wall
}

func (b *bracket) check(t *testing.T, name string, got time.Duration) {
	t.Helper()
	slack := max(b.inside/50, time.Duration(b.spans)*2*time.Microsecond)
	miss := max(got-b.outside, 0) + min(got-b.inside, 0)
	t.Logf("%s: %v, kernel %v to %v, miss %v of %v allowed, %d spans", name, got, b.inside, b.outside, miss, slack, b.spans)
	assert.LessOrEqual(t, miss.Abs(), slack, name)
}

// crowd keeps more threads busy than there are processors, until the test ends.
func crowd(t *testing.T) {
	threads := min(runtime.NumCPU(), 64) + 1
	before := runtime.GOMAXPROCS(threads + 4)
	var stop atomic.Bool
	var wg sync.WaitGroup
	for range threads {
		wg.Go(func() {
			for !stop.Load() {
				spinFor(100 * time.Microsecond)
			}
		})
	}
	t.Cleanup(func() {
		stop.Store(true)
		wg.Wait()
		runtime.GOMAXPROCS(before)
	})
}

func TestCPUTimeAgreesWithTheKernel(t *testing.T) {
	inEachTier(t, func(t *testing.T, rec *timing.Recorder, _ string) {
		track := rec.Track("main")
		crowd(t)
		ping, pong := make(chan time.Duration), make(chan struct{})
		defer close(ping)
		go func() {
			for d := range ping {
				spinFor(d)
				pong <- struct{}{}
			}
		}()
		kinds := []struct {
			name string
			each int
			body func()
			bracket
		}{
			{name: "empty", each: 200, body: func() {}},
			{name: "short spin", each: 200, body: func() { spinFor(4 * time.Microsecond) }},
			{name: "spin", each: 20, body: func() { spinFor(120 * time.Microsecond) }},
			{name: "long spin", each: 1, body: func() { burn(6 * time.Millisecond) }},
			{name: "short sleep", each: 5, body: func() { nap(time.Microsecond) }},
			{name: "long sleep", each: 1, body: func() { time.Sleep(2 * time.Millisecond) }},
			{name: "short block", each: 2, body: func() { ping <- 0; <-pong }},
			{name: "long block", each: 1, body: func() { ping <- time.Millisecond; <-pong }},
		}
		for range scale(4, 10) {
			for i := range kinds {
				k := &kinds[i]
				for range k.each {
					k.time(track, k.name, k.body)
				}
			}
		}
		got := rec.Snapshot()
		for _, k := range kinds {
			k.check(t, k.name, time.Duration(got.Find(k.name).CPU))
		}
		for _, s := range spansOf(t, rec.Events()) {
			require.True(t, 0 <= s.CPU && s.CPU <= s.Wall, "cpu %d, wall %d", s.CPU, s.Wall)
		}
	})
}

// With no reading of the kernel's clock between them, spans follow each other
// closely enough for every short cut, and are preempted in the midst of it.
func TestCPUTimeOfBackToBackSpans(t *testing.T) {
	inEachTier(t, func(t *testing.T, rec *timing.Recorder, _ string) {
		track := rec.Track("main")
		crowd(t)
		var b bracket
		b.time(track, "all", func() {
			s := track.Begin("step")
			for start := threadCPU(); threadCPU()-start < 40*time.Millisecond; {
				for range 500 {
					s = s.Next("step")
				}
				nap(time.Microsecond)
			}
			s.End()
		})
		got := rec.Snapshot()
		requireSane(t, got)
		b.check(t, "steps", time.Duration(got.Find("all", "step").CPU))
	})
}

func TestAnotherGoroutineReadsTheOwnersCPUTime(t *testing.T) {
	inEachTier(t, func(t *testing.T, rec *timing.Recorder, _ string) {
		track := rec.Track("main")
		var open, ended bracket
		before := threadCPU()
		s := track.Begin("span")
		start := threadCPU()
		burn(5 * time.Millisecond)
		open.inside = threadCPU() - start
		var snapshot *tree.Tree
		elsewhere(func() {
			spinFor(10 * time.Millisecond)
			snapshot = rec.Snapshot()
		})
		open.outside = threadCPU() - before
		burn(5 * time.Millisecond)
		ended.inside = threadCPU() - start
		elsewhere(func() {
			spinFor(10 * time.Millisecond)
			s.End()
		})
		ended.outside = threadCPU() - before
		burn(5 * time.Millisecond)

		open.check(t, "open", time.Duration(snapshot.Find("span").CPU))
		ended.check(t, "ended", time.Duration(rec.Snapshot().Find("span").CPU))
	})
}

func TestCPUTimeOfAnExitedThreadIsUnknown(t *testing.T) {
	rec := timing.New()
	var s timing.Span
	var thread int
	// The runtime parks the main thread for ever, where others exit.
	for thread == 0 || thread == os.Getpid() {
		s.End()
		elsewhere(func() {
			thread = unix.Gettid()
			s = rec.Track("gone").Begin(strconv.Itoa(thread))
		})
	}
	require.Eventually(t, func() bool { return !rec.Snapshot().Find(strconv.Itoa(thread)).HasCPU() },
		time.Minute, time.Millisecond)
	s.End()
	node := rec.Snapshot().Find(strconv.Itoa(thread))
	require.False(t, node.HasCPU())
	require.Positive(t, node.Wall)
}

func TestWallTimeFollowsTheMonotonicClock(t *testing.T) {
	t.Parallel()
	rec := timing.New()
	track := rec.WallTrack("main")
	before := time.Now()
	s := track.Begin("long")
	start := time.Now()
	for time.Since(start) < time.Duration(scale(250, 1000))*time.Millisecond {
		for range 2000 {
			track.Begin("step").End()
		}
		time.Sleep(5 * time.Millisecond)
	}
	inside := time.Since(start)
	s.End()
	outside := time.Since(before)
	got := rec.Snapshot().Total("long")
	t.Logf("%v, monotonic %v to %v", got, inside, outside)
	require.GreaterOrEqual(t, got, inside-inside/10_000)
	require.LessOrEqual(t, got, outside+outside/10_000)
}

// An error in the counter's rate would show in short spans, and not in their sum.
func TestShortSpansStayWithinTheMonotonicClock(t *testing.T) {
	rec := timing.New()
	track := rec.WallTrack("main")
	var low, high []time.Duration
	for range 2000 {
		low = append(low, rec.Now())
		track.Begin("span").End()
		high = append(high, rec.Now())
		spinFor(20 * time.Microsecond)
	}
	var worst time.Duration
	for i, s := range spansOf(t, rec.Events()) {
		worst = max(worst, low[i]-time.Duration(s.Start), time.Duration(s.Start+s.Wall)-high[i])
	}
	t.Logf("at worst %v outside", worst)
	require.Less(t, worst, 2*time.Microsecond)
}

func TestInfoSaysWhichClocksWereUsed(t *testing.T) {
	inEachTier(t, func(t *testing.T, rec *timing.Recorder, cpuClock string) {
		rec.WallTrack("io").Begin("span").End()
		require.Empty(t, rec.Snapshot().Info.CPUClock, "none was read yet")
		track := rec.Track("main")
		defer track.Close()
		info := written(t, rec).Info()
		require.Contains(t, info.CPUClock, cpuClock)
		require.Contains(t, info.WallClock, "monotonic")
		kernel := strings.HasSuffix(t.Name(), "kernel_clocks")
		require.Equal(t, kernel, strings.Contains(info.WallClock, "every event"))
		require.Equal(t, clock.Real(kernel).UsesTSC(), strings.Contains(info.WallClock, "TSC"))
		require.Positive(t, info.SpanCost)
		require.GreaterOrEqual(t, info.LongSpanCost, info.SpanCost)
	})
	rec, _, _ := fake()
	info := rec.Snapshot().Info
	require.Equal(t, []string{"custom clock", "custom clock"}, []string{info.WallClock, info.CPUClock})
}
