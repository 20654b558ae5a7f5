package timing_test

import (
	"fmt"
	"os"
	"path/filepath"
	"strconv"
	"strings"
	"sync"
	"testing"
	"time"

	"github.com/stretchr/testify/require"

	"github.com/timingview/timingview/labels"
	"github.com/timingview/timingview/timing"
	"github.com/timingview/timingview/timing/internal/arch"
)

// TestMisuseSoak mixes every misuse, and holds flat memory, mappings, descriptors and
// disk. TIMINGVIEW_SOAK_ROUNDS sets its length.
func TestMisuseSoak(t *testing.T) {
	if !arch.CheapIDs() || races {
		t.Skip("this build is too slow")
	}
	if !longRuns && os.Getenv("TIMINGVIEW_SOAK_ROUNDS") == "" {
		t.Skip("set TIMINGVIEW_CI=1, or TIMINGVIEW_SOAK_ROUNDS to 240 or more")
	}
	for _, kind := range []string{"capped", "ring"} {
		out, err := fileChild(t, "misuse", kind, tracePath(t)).CombinedOutput()
		require.NoError(t, err, "%s", out)
		t.Logf("%s", out)
	}
}

var garbage []byte

func misuse(rec *timing.Recorder, main *timing.Track) {
	var wg sync.WaitGroup
	for i := range 100 {
		wg.Go(func() {
			ctx, request := timing.Start(background(rec), "request", labels.Int("i", i))
			defer request.End()
			for range 20 {
				timing.Begin("query").End()
			}
			timing.Start(ctx, "leaked")
			timing.Time("leaked timer")
			main.Begin("borrowed").End()
			switch i % 4 {
			case 0:
				request.Track("never closed").Begin("never ended")
			case 1:
				track := rec.WallTrack("dropped")
				track.Switch(track.Coroutine("dropped"))
				track.Begin("never ended")
			case 2:
				request.End()
				timing.Begin("never ended")
			}
		})
	}
	wg.Wait()
	for range 2000 {
		main.Mark("start")
		main.Mark("end")
	}
	garbage = make([]byte, 4<<20) // as the program's own work would make
}

// rotate records a trace to a path that a crash has left one at, and keeps a context.
func rotate(t *testing.T, path string) any {
	rec, err := timing.Create(path)
	require.NoError(t, err)
	rec.WallTrack("main").Begin("span")
	crashed, err := os.ReadFile(path)
	require.NoError(t, err)
	require.NoError(t, rec.Close())
	require.NoError(t, os.WriteFile(path, crashed, 0o600))
	return background(rec)
}

func soakInMisuse(t *testing.T, kind, path string) {
	rounds := 1200
	if n, err := strconv.Atoi(os.Getenv("TIMINGVIEW_SOAK_ROUNDS")); err == nil {
		rounds = n
	}
	rec, err := timing.Create(path, append(fileOptions(kind), timing.WithSlowest("request", 5), timing.WithGCStats(),
		timing.WithBudget("request", time.Microsecond, func(labels.Source) {}))...)
	require.NoError(t, err)
	timing.SetDefault(rec)
	main, view := rec.Track("main"), rec.View()
	type use struct{ heap, mappings, descriptors, disk int64 }
	var thirds [3]use
	var rotated [3]any
	for round := range rounds {
		misuse(rec, main)
		if round%10 != 0 {
			continue
		}
		view.Take()
		rec.Snapshot()
		rotated[round%3] = rotate(t, path+".rotated")
		maps, _ := os.ReadFile("/proc/self/maps")
		descriptors, _ := filepath.Glob("/proc/self/fd/*")
		files, _ := filepath.Glob(filepath.Dir(path) + "/*")
		var disk int64
		for _, file := range files {
			disk += size(t, file)
		}
		heap, _ := memoryMiB()
		most := &thirds[3*round/rounds]
		*most = use{
			max(most.heap, int64(heap)), max(most.mappings, int64(strings.Count(string(maps), "\n"))),
			max(most.descriptors, int64(len(descriptors))), max(most.disk, disk),
		}
	}
	require.NoError(t, rec.Close())
	require.EqualValues(t, 100*rounds, countAt(fileTree(t, path), "request"))
	fmt.Printf("%s, %d rounds, the most in each third (heap in MiB): %+v\n", kind, rounds, thirds)
	middle, last := thirds[1], thirds[2]
	require.LessOrEqual(t, last.heap, middle.heap+middle.heap/4+8)
	require.LessOrEqual(t, last.mappings, middle.mappings+middle.mappings/2)
	require.LessOrEqual(t, last.descriptors, middle.descriptors+2)
	require.LessOrEqual(t, last.disk, middle.disk)
}

func init() { childRoles["misuse"] = soakInMisuse }
