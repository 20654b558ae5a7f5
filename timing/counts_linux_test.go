package timing_test

import (
	"os"
	"testing"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
	"golang.org/x/sys/unix"

	"github.com/timingview/timingview/labels"
	"github.com/timingview/timingview/timing"
)

func touchNewPages(t *testing.T, pages int) {
	size := os.Getpagesize()
	memory, err := unix.Mmap(-1, 0, pages*size, unix.PROT_WRITE, unix.MAP_PRIVATE|unix.MAP_ANON)
	require.NoError(t, err)
	_ = unix.Madvise(memory, unix.MADV_NOHUGEPAGE) // fails where there are no huge pages
	for page := range pages {
		memory[page*size] = 1
	}
	require.NoError(t, unix.Munmap(memory))
}

func TestSpansCountPageFaultsAndSwitches(t *testing.T) {
	rec := timing.New()
	track := rec.Track("main")
	defer track.Close()
	require.NoError(t, track.Count(labels.PageFaults, labels.VoluntarySwitches, labels.InvoluntarySwitches))
	const pages, naps = 1000, 20
	outer := track.Begin("outer")
	touch := track.Begin("touch")
	touchNewPages(t, pages)
	sleep := touch.NextN(pages, "sleep")
	for range naps {
		time.Sleep(500 * time.Microsecond)
	}
	sleep.End()
	outer.End()

	got := fold(t, written(t, rec))
	metric := func(m labels.Metric, path ...string) labels.Measure {
		stats := got.Find(path...).Measure(m)
		require.Positive(t, stats.Count, "%v of %v", m, path)
		return stats
	}
	faults := metric(labels.PageFaults, "outer", "touch")
	require.InDelta(t, pages+100, faults.Total.Int64(), 100)
	require.InDelta(t, 1.1, faults.PerIteration.Avg(), 0.11)
	require.Less(t, metric(labels.PageFaults, "outer", "sleep").Total.Int64(), int64(100))
	require.GreaterOrEqual(t, metric(labels.PageFaults, "outer").Total.Int64(), faults.Total.Int64())
	require.Less(t, metric(labels.PageFaults, "outer").Self.Int64(), int64(100))
	// A thread that is preempted on its way to sleep may find its time up.
	require.Positive(t, metric(labels.VoluntarySwitches, "outer", "sleep").Total.Int64())
	require.GreaterOrEqual(t, metric(labels.VoluntarySwitches, "outer", "sleep").Total.Int64()+
		metric(labels.InvoluntarySwitches, "outer", "sleep").Total.Int64(), int64(naps/2))
	require.False(t, got.Metrics().Has(labels.Cycles))
}

func TestCountsThatCannotBeTrustedAreUnknown(t *testing.T) {
	rec := timing.New()
	track := rec.Track("main")
	defer track.Close()
	earlier := track.Begin("began before Count")
	require.NoError(t, track.Count(labels.PageFaults))
	earlier.End()
	track.Begin("counted").End()
	elsewhere(track.Begin("ended elsewhere").End)
	across := track.Begin("across a Switch")
	track.Switch(track.Coroutine("co"))
	track.Switch(nil)
	across.End()
	require.NoError(t, track.Count())
	track.Begin("after the counters were taken off").End()

	for _, n := range rec.Snapshot().Roots {
		known := n.Metrics().Has(labels.PageFaults)
		require.Equal(t, n.Name == "counted", known, n.Name)
	}
}

func TestNextOnASuspendedStackLeavesTheCountsAlone(t *testing.T) {
	rec := timing.New()
	track := rec.Track("main")
	defer track.Close()
	require.NoError(t, track.Count(labels.PageFaults))
	suspended := track.Begin("suspended")
	track.Switch(track.Coroutine("co"))
	running := track.Begin("running")
	touchNewPages(t, 500)
	suspended.Next("next").End()
	running.End()

	got := rec.Snapshot()
	require.GreaterOrEqual(t, got.Find("suspended", "running").Measure(labels.PageFaults).Total.Int64(), int64(500))
	require.Zero(t, got.Find("next").Metrics())
}

func TestCountRefusesWhatItCannotCount(t *testing.T) {
	rec := timing.New()
	track := rec.Track("main")
	require.ErrorContains(t, rec.WallTrack("io").Count(labels.PageFaults), "pins")
	elsewhere(func() { assert.ErrorContains(t, track.Count(labels.PageFaults), "pins") })
	require.ErrorContains(t, track.Count(labels.PageFaults, labels.Blocked), "blocked")
	require.Error(t, track.Count(200))
	track.Begin("span").End()
	require.Zero(t, rec.Snapshot().Metrics(), "a refusal adds none")
	track.Close()
	require.ErrorContains(t, track.Count(labels.PageFaults), "open track")
}

func TestHardwareCounterIsRealOrAnError(t *testing.T) {
	for _, m := range []labels.Metric{labels.Cycles, labels.Instructions} {
		rec := timing.New()
		track := rec.Track("main")
		err := track.Count(labels.PageFaults, m)
		s := track.Begin("spin")
		burn(time.Millisecond)
		s.End()
		require.NoError(t, rec.Close())

		got := rec.Snapshot()
		if err != nil {
			t.Log(err)
			require.ErrorContains(t, err, "cannot count "+m.String())
			require.Zero(t, got.Metrics())
		} else if stats := got.Find("spin").Measure(m); stats.Count > 0 {
			require.Greater(t, stats.Total.Int64(), int64(1000))
		}
	}
}
