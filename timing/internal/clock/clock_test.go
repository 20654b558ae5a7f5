package clock_test

import (
	"sync"
	"sync/atomic"
	"testing"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/timingview/timingview/timing/internal/clock"
)

func TestOffNeverFallsNorOutrunsWall(t *testing.T) {
	var wall, cpu time.Duration
	var c clock.Clock
	c.Init(&clock.Source{Custom: func() (_, _ time.Duration) { return wall, cpu }}, nil, true)
	for _, step := range []struct {
		why               string
		wall, cpu         time.Duration
		wantWall, wantOff int64
	}{
		{"CPU time has any origin", 100, 5000, 100, 0},
		{"on the processor", 110, 5010, 110, 0},
		{"off it", 130, 5015, 130, 15},
		{"CPU time runs ahead", 140, 5030, 140, 15},
		{"which the next wait makes up", 150, 5030, 150, 20},
		{"CPU time falls back", 155, 5000, 155, 25},
		{"wall time falls back", 120, 5000, 155, 25},
		{"and both recover", 200, 5070, 200, 30},
	} {
		wall, cpu = step.wall, step.cpu
		before := c.Wall
		peekWall, peekOff, _ := c.Peek()
		require.Equal(t, before, c.Wall, "Peek moves nothing")
		c.Leave()
		want := [...]int64{step.wantWall, step.wantOff}
		require.Equal(t, want, [...]int64{c.Wall, c.Off}, step.why)
		require.Equal(t, want, [...]int64{peekWall, peekOff}, step.why)
	}
	c.Release()
	require.False(t, c.CPU)
}

func pinned(t *testing.T, src *clock.Source) *clock.Clock {
	if !clock.HasCPU {
		t.Skip("this system has no CPU clock for each thread")
	}
	c, pin := new(clock.Clock), clock.NewPin()
	c.Init(src, pin, true)
	t.Cleanup(func() {
		c.Release()
		pin.Release()
	})
	return c
}

func TestSleepIsSeenInEveryTier(t *testing.T) {
	for _, tier := range []string{"perf events", "perf refused", "kernel clocks"} {
		t.Run(tier, func(t *testing.T) {
			defer clock.RefusePerf.Store(clock.RefusePerf.Swap(tier == "perf refused"))
			c := pinned(t, clock.NewSource(tier == "kernel clocks"))
			for range 100 {
				for range 100 {
					wall, off := c.Wall, c.Off
					c.Enter()
					require.True(t, c.Off >= off && c.Off-off <= c.Wall-wall)
				}
				off := c.Off
				time.Sleep(time.Millisecond)
				c.Leave()
				require.Greater(t, c.Off, off)
			}
		})
	}
}

func TestAnchorServesOnlyItsOwnerAndNotForLong(t *testing.T) {
	c := pinned(t, clock.NewSource(false))
	if !clock.Carries {
		t.Skip("this build carries nothing forward")
	}
	var tick uint64
	var g uintptr
	for deadline := time.Now().Add(5 * time.Second); !c.Serves(tick, g); tick, g = c.Counter() {
		require.True(t, time.Now().Before(deadline), "the anchor never served")
		c.Anchor()
	}
	require.False(t, c.Serves(tick, g+1))
	time.Sleep(2 * time.Millisecond)
	require.False(t, c.Serves(c.Counter()))
}

func TestKernelClocksTakeNoShortCut(t *testing.T) {
	src := clock.NewSource(true)
	require.False(t, src.UsesTSC())
	c := pinned(t, src)
	for range 100 {
		c.Enter()
		require.False(t, c.Serves(c.Counter()))
	}
}

func TestPinsAreSharedCappedAndReleasedByTheirOwner(t *testing.T) {
	mine := clock.NewPin()
	defer mine.Release()
	require.True(t, mine.Mine())

	var refused atomic.Int32
	var asked, done sync.WaitGroup
	gate := make(chan struct{})
	asked.Add(clock.MaxPins)
	for range clock.MaxPins {
		done.Go(func() {
			assert.False(t, mine.Release())
			if pin := clock.NewPin(); pin == nil {
				refused.Add(1)
			} else {
				defer pin.Release()
			}
			asked.Done()
			<-gate
		})
	}
	asked.Wait()
	assert.EqualValues(t, 1, refused.Load())
	assert.Same(t, mine, clock.NewPin(), "a pinned goroutine needs no further slot")
	assert.True(t, mine.Release())
	close(gate)
	done.Wait()
}
