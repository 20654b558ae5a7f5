package timing_test

import (
	"fmt"
	"math/rand/v2"
	"os"
	"runtime"
	"testing"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
	"golang.org/x/sys/unix"

	"github.com/timingview/timingview/internal/events"
	"github.com/timingview/timingview/labels"
	"github.com/timingview/timingview/timing/internal/clock"
	"github.com/timingview/timingview/timing/internal/sandbox"
)

func TestEveryLabelsCPUTimeIsTheKernelsInASandbox(t *testing.T) {
	if clock.Coarse() || races {
		t.Skip("this system's thread clock is too coarse, or this build too slow")
	}
	for _, load := range []string{"idle", "crowded"}[:scale(1, 2)] {
		out, err := fileChild(t, "accuracy", load, "-").CombinedOutput()
		require.NoError(t, err, "%s", out)
		t.Logf("%s:\n%s", load, out)
	}
}

// compareLabelsWithTheKernel reads the kernel's clock just inside and just outside
// each span. The truth lies between, wherever an interrupt falls. For short spans that
// is wide, so it also adds to the inside reading the span's edges, by wall time.
func compareLabelsWithTheKernel(t *testing.T, load, _ string) {
	require.NoError(t, sandbox.Enter())
	rec := create(t)
	if load == "crowded" {
		crowd(t)
	}
	rounds := scale(30_000, 750_000)
	if load == "crowded" {
		rounds /= 4
	}
	random := rand.New(rand.NewPCG(1, 1))
	block := func(oneIn int) {
		if random.IntN(oneIn) == 0 {
			nap(time.Duration(5000 + random.IntN(45_000)))
		}
	}
	var round int
	kinds := []struct {
		name  string
		every int
		body  func()
		bracket
	}{
		{name: "steady", every: 1, body: func() { spinFor(4 * time.Microsecond) }},
		{name: "blocks one in fifty", every: 4, body: func() { spinFor(4 * time.Microsecond); block(50) }},
		{name: "uneven, and blocks", every: 16, body: func() { spinFor(time.Duration(random.IntN(60_000))); block(10) }},
		{name: "blocks late", every: 16, body: func() {
			spinFor(time.Duration(random.IntN(40_000)))
			if round > rounds*4/5 {
				block(2)
			}
		}},
		{name: "rare", every: rounds / 10, body: func() { spinFor(20 * time.Microsecond); block(1) }},
	}
	runtime.LockOSThread() // for the kernel's readings, since a track pins nothing under "timingview test"
	track := rec.Track("main")
	defer track.Close()
	// Without this, the kernel makes every sleep of this thread 50 us longer.
	require.NoError(t, unix.Prctl(unix.PR_SET_TIMERSLACK, 1, 0, 0, 0))
	insideWalls := make([]time.Duration, 0, 2*rounds)
	for round = range rounds {
		for i := range kinds {
			if k := &kinds[i]; round%k.every == 0 {
				insideWalls = append(insideWalls, k.time(track, k.name, k.body))
			}
		}
	}
	require.NoError(t, rec.Close())
	got, edges := fileTree(t, rec.Path()), edgesByName(t, read(t, rec.Path()), insideWalls)
	for _, k := range kinds {
		n := got.Find(k.name)
		cpu := time.Duration(n.CPU)
		miss := float64(max(cpu-k.outside, 0)+min(cpu-k.inside, 0)) / float64(k.inside)
		truth := k.inside + edges[k.name]
		fmt.Printf("%s: %v of wall time %v; the kernel says %v (%v to %v); %+.2f%%\n",
			k.name, cpu, time.Duration(n.Wall), truth, k.inside, k.outside, 100*(float64(cpu)/float64(truth)-1))
		assert.InDelta(t, 0, miss, 0.02, k.name)
		if os.Getenv("TIMINGVIEW_ACCURACY") != "" { // a few interrupts could move so close a figure
			assert.InEpsilon(t, truth, cpu, 0.02, k.name)
		}
	}
}

// edgesByName sums how much longer spans were than the insides of their brackets. An edge
// that may have held a wait counts as the one before it.
func edgesByName(t *testing.T, src labels.Source, insides []time.Duration) map[string]time.Duration {
	sums, paths := map[string]time.Duration{}, src.Info().Paths
	var edge time.Duration
	require.NoError(t, src.Replay(events.OnEnd(func(s *labels.Span) {
		if next := time.Duration(s.Wall) - insides[0]; next < 5*time.Microsecond {
			edge = next
		}
		sums[paths.Name(s.Path)] += edge
		insides = insides[1:]
	})))
	return sums
}

func init() { childRoles["accuracy"] = compareLabelsWithTheKernel }
