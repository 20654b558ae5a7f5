package timing_test

import (
	"fmt"
	"math/rand/v2"
	"runtime"
	"testing"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
	"golang.org/x/sys/unix"

	"github.com/timingview/timingview/timing"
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
// each span. The truth lies between, wherever an interrupt falls.
func compareLabelsWithTheKernel(t *testing.T, load, _ string) {
	require.NoError(t, sandbox.Enter())
	if load == "crowded" {
		crowd(t)
	}
	rounds := scale(30_000, 1_000_000)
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
	rec := timing.New()
	track := rec.Track("main")
	defer track.Close()
	// Without this, the kernel makes every sleep of this thread 50 us longer.
	require.NoError(t, unix.Prctl(unix.PR_SET_TIMERSLACK, 1, 0, 0, 0))
	for round = range rounds {
		for i := range kinds {
			if k := &kinds[i]; round%k.every == 0 {
				k.time(track, k.name, k.body)
			}
		}
	}
	got := rec.Snapshot()
	for _, k := range kinds {
		n := got.Find(k.name)
		cpu := time.Duration(n.CPU)
		miss := float64(max(cpu-k.outside, 0)+min(cpu-k.inside, 0)) / float64(k.inside)
		fmt.Printf("%s: %v of wall time %v; the kernel says %v to %v; %+.2f%% from the middle of that\n",
			k.name, cpu, time.Duration(n.Wall), k.inside, k.outside, 100*(2*float64(cpu)/float64(k.inside+k.outside)-1))
		assert.InDelta(t, 0, miss, 0.02, k.name)
	}
}

func init() { childRoles["accuracy"] = compareLabelsWithTheKernel }
