package hook_test

import (
	"context"
	"iter"
	"os"
	"runtime"
	"sync"
	"syscall"
	"testing"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
	"golang.org/x/sys/unix"

	"github.com/timingview/timingview/internal/steadytest"
	"github.com/timingview/timingview/timing"
	"github.com/timingview/timingview/timing/internal/clock"
)

func needCPU(t *testing.T) {
	if clock.Coarse() {
		t.Skip("this system's thread clock is too coarse")
	}
}

func threadCPU() time.Duration {
	var ts unix.Timespec
	_ = unix.ClockGettime(unix.CLOCK_THREAD_CPUTIME_ID, &ts)
	return time.Duration(ts.Nano())
}

// work is a chain of multiplications, which takes the same CPU time whatever runs around it.
//
//go:noinline
func work(steps int) {
	var x uint64
	for range steps {
		x = x*x + 3
	}
	runtime.KeepAlive(x)
}

func nap(d time.Duration) { _ = syscall.Nanosleep(new(syscall.NsecToTimespec(int64(d))), nil) }

// Each label does work of a known length, and waits in its own way. The truth is the
// kernel's CPU time for the same work on a locked goroutine, in the same crowd.
func TestEveryLabelHasItsGoroutinesCPUTime(t *testing.T) {
	needHooks(t)
	needCPU(t)
	defer runtime.GOMAXPROCS(runtime.GOMAXPROCS(4 * runtime.NumCPU()))
	// Waiting takes some CPU time too, so the work must be far longer for the closer bound.
	// More rounds even out the drift in the machine's speed, which the truth has too.
	if os.Getenv("TIMINGVIEW_ACCURACY") != "" {
		compareCPUTimes(t, assert.New(t), 32, 2_000_000, 0.02)
		return
	}
	steadytest.Retry(t, func(claim *assert.Assertions, try int) { compareCPUTimes(t, claim, 2, 300_000<<try, 0.25) })
}

func compareCPUTimes(t *testing.T, claim *assert.Assertions, rounds, long int, tolerance float64) {
	const goroutines, short, shortOnes = 32, 4000, 200
	rec := newDefault(t)
	root := timing.NewContext(context.Background(), rec)

	var all, measurer sync.WaitGroup
	done := make(chan bool)
	var perStep float64
	measurer.Go(func() {
		runtime.LockOSThread()
		defer runtime.UnlockOSThread()
		start := threadCPU()
		for steps := long; ; steps += long {
			work(long)
			select {
			case <-done:
				perStep = float64(threadCPU()-start) / float64(steps)
				return
			default:
			}
		}
	})
	for range goroutines {
		all.Go(func() {
			around := func(s timing.Span, wait func()) {
				work(long / 2)
				wait()
				work(long / 2)
				s.End()
			}
			next, stop := iter.Pull(func(yield func(bool) bool) {
				for more := true; more; more = yield(true) {
					around(timing.Begin("iterator"), func() {})
				}
			})
			defer stop()
			ask, answer := make(chan bool), make(chan bool)
			defer close(ask)
			go func() {
				for range ask {
					work(long / 4)
					answer <- true
				}
			}()
			track := rec.Track("worker")
			defer track.Close()
			for range rounds {
				around(timing.Begin("busy"), func() {})
				around(timing.Begin("yields"), runtime.Gosched)
				around(timing.Begin("pulls"), func() { next() })
				around(track.Begin("sleeps"), func() { time.Sleep(time.Millisecond) })
				around(timing.Time("blocks in the kernel"), func() { nap(100 * time.Microsecond) })
				_, s := timing.Start(root, "waits for another")
				around(s, func() { ask <- true; <-answer })
				for range shortOnes {
					s := timing.Begin("short")
					work(short)
					s.End()
				}
			}
		})
	}
	all.Wait()
	close(done)
	measurer.Wait()

	got := finish(t, rec)
	require.Len(t, got.Roots, 8)
	for _, n := range got.Roots {
		truth := perStep * float64(n.Count) * float64(long)
		if n.Name == "short" {
			truth *= float64(short) / float64(long)
		}
		t.Logf("%s: %+.2f%%, in %.0f times as much wall time", n.Name, 100*(float64(n.CPU)/truth-1), float64(n.Wall)/truth)
		claim.InEpsilon(truth, float64(n.CPU), tolerance, n.Name)
	}
}

func TestATrackPinsNothing(t *testing.T) {
	rec := newDefault(t, timing.WithPinning())
	needCPU(t)
	next, stop := iter.Pull(func(yield func(bool) bool) { yield(true) })
	defer stop()
	track := rec.Track("main")
	defer track.Close()
	_, ok := next() // the runtime ends a program that has been pinned since Pull
	assert.True(t, ok)
}

func TestAnotherGoroutinesOpenSpanHasItsCPUTime(t *testing.T) {
	needCPU(t)
	steadytest.Retry(t, func(claim *assert.Assertions, _ int) {
		rec := newDefault(t)
		used, release := make(chan time.Duration), make(chan bool)
		defer close(release)
		go func() {
			runtime.LockOSThread()
			defer runtime.UnlockOSThread()
			defer timing.Begin("open").End()
			start := threadCPU()
			work(20_000_000)
			used <- threadCPU() - start
			<-release
		}()
		truth := <-used
		time.Sleep(truth)
		claim.InEpsilon(float64(truth), float64(rec.Snapshot().Find("open").CPU), 0.1)
		claim.InEpsilon(float64(truth), float64(finish(t, rec).Find("open").CPU), 0.1)
	})
}
