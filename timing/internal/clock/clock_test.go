package clock

import (
	"sync"
	"sync/atomic"
	"testing"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
)

func TestOffCPUNeverFallsNorOutrunsWall(t *testing.T) {
	var wall, cpu time.Duration
	var c Clock
	var label Trust
	c.Open(Custom(func() (_, _ time.Duration) { return wall, cpu }, nil))
	c.UseCustomCPU()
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
		c.Leave(&label, &label)
		want := [...]int64{step.wantWall, step.wantOff}
		require.Equal(t, want, [...]int64{c.Wall, c.OffCPU}, step.why)
		require.Equal(t, want, [...]int64{peekWall, peekOff}, step.why)
	}
}

func pinned(t *testing.T, src *Source) *Clock {
	if !HasCPU || Coarse() {
		t.Skip("this system has no fine CPU clock for each thread")
	}
	c := new(Clock)
	c.Open(src)
	pin := c.Pin()
	t.Cleanup(func() { pin.Release() })
	return c
}

func TestSleepIsSeen(t *testing.T) {
	for _, everyEvent := range []bool{false, true} {
		c := pinned(t, Real(everyEvent))
		var label Trust
		for range 100 {
			for range 100 {
				wall, off := c.Wall, c.OffCPU
				c.Enter(&label, &label)
				require.True(t, c.OffCPU >= off && c.OffCPU-off <= c.Wall-wall)
			}
			off := c.OffCPU
			time.Sleep(time.Millisecond)
			c.Leave(&label, &label)
			require.Greater(t, c.OffCPU, off)
		}
	}
}

func TestAnchorServesNotForLong(t *testing.T) {
	c := pinned(t, Real(false))
	var label Trust
	for deadline := time.Now().Add(time.Minute); !c.tryCarry(&label, &label); c.read(&label, &label) {
		require.True(t, time.Now().Before(deadline), "the anchor never served")
	}
	time.Sleep(2 * time.Millisecond)
	require.False(t, c.tryCarry(&label, &label))
}

func TestKernelClocksTakeNoShortCut(t *testing.T) {
	src := Real(true)
	require.False(t, src.UsesTSC())
	c := pinned(t, src)
	var label Trust
	for range 100 {
		c.Enter(&label, &label)
		require.False(t, c.tryCarry(&label, &label))
	}
}

func TestCoarseClocksAreToldFromFineOnes(t *testing.T) {
	for tick, want := range map[int64]bool{1: false, 1000: false, 1_000_000: true, 10_000_000: true} {
		// A tick may fall anywhere among the readings, each of which takes 200 ns.
		for start := tick - 20_000; start < tick; start += 200 {
			now := start + 10*tick + 20_000*tick
			require.Equal(t, want, isCoarse(func() (int64, bool) {
				now += 200
				return now / tick * tick, true
			}), "a tick of %d ns", tick)
		}
	}
}

func TestPinsAreSharedCappedAndReleasedByTheirOwner(t *testing.T) {
	newPin := func() *Pin {
		pin, _ := newPin(thread{})
		return pin
	}
	mine := newPin()
	defer mine.Release()
	require.True(t, mine.Mine())

	var refused atomic.Int32
	var asked, done sync.WaitGroup
	gate := make(chan struct{})
	asked.Add(MaxPins)
	for range MaxPins {
		done.Go(func() {
			assert.False(t, mine.Release())
			if pin := newPin(); pin == nil {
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
	assert.Same(t, mine, newPin(), "a pinned goroutine needs no further slot")
	assert.True(t, mine.Release())
	close(gate)
	done.Wait()
}

func TestAReleasedPinServesTheNextGoroutine(t *testing.T) {
	for range 3 * MaxPins {
		var done sync.WaitGroup
		done.Go(func() {
			for range 2 {
				pin := NewPin()
				assert.Equal(t, threadID(), pin.ThreadID())
				assert.True(t, pin.Release())
			}
		})
		done.Wait()
	}
	assert.Len(t, pins.byGoroutine, 1)
}

func TestOnlyKernelClocksReadInPlaceAndNotAfterAWait(t *testing.T) {
	var label Trust
	audited := pinned(t, Real(false))
	audited.Enter(&label, &label)
	require.False(t, audited.TryRead())

	c := pinned(t, Real(true))
	c.Enter(&label, &label)
	time.Sleep(time.Millisecond)
	before := c.Wall
	require.False(t, c.TryRead())
	require.Equal(t, before, c.Wall)
	for deadline := time.Now().Add(time.Minute); !c.TryRead(); c.Leave(&label, &label) {
		require.True(t, time.Now().Before(deadline), "it never read")
	}
	require.Greater(t, c.Wall, before)
}
