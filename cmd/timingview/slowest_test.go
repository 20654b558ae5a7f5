package main

import (
	"os"
	"path/filepath"
	"strings"
	"testing"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/timingview/timingview/internal/events"
	"github.com/timingview/timingview/labels"
	"github.com/timingview/timingview/timing"
	"github.com/timingview/timingview/timing/timingtest"
	"github.com/timingview/timingview/timing/tracefile"
)

func slowestOutput(t *testing.T, code int, args ...string) (stdout, stderr string) {
	var out, notes strings.Builder
	require.Equal(t, code, run(append([]string{"slowest"}, args...), nil, &out, &notes), notes.String())
	return out.String(), notes.String()
}

func TestSlowestSumsALargeSubtree(t *testing.T) {
	file, clock := filepath.Join(t.TempDir(), "trace.bin"), timingtest.NewClock()
	rec, err := timing.Create(file, timing.WithClock(clock))
	require.NoError(t, err)
	track := rec.Track("vm")
	root := track.Begin("run", labels.Int("id", 7))
	track.Mark("started")
	for range maxListed {
		step := track.Begin("step")
		clock.Run(time.Millisecond)
		step.End()
	}
	root.End()
	track.Close()
	require.NoError(t, rec.Close())

	out, _ := slowestOutput(t, 0, "run", file)
	assert.Equal(t, `#1 run at 0.000us on vm
run 10.000s/10.000s id=7
    step 10.000s/10.000s x10000
(10002 spans and marks, summed by path; --each lists them)
`, out)
	out, _ = slowestOutput(t, 0, "--each", "run", file)
	assert.Equal(t, maxListed, strings.Count(out, "step"))
}

func TestSlowestSaysWhatIsHeldAsSums(t *testing.T) {
	log := events.NewLog(labels.Info{})
	paths, stack := log.Info().Paths, events.Stack{Track: &labels.Track{ID: 1}}
	gc := paths.Child(labels.Root, "gc")
	log.Event(events.Totals(gc, &labels.Stats{Count: 3, Wall: 900, Self: 900}))
	log.Event(events.Totals(paths.Child(labels.Root, "jit"), &labels.Stats{Count: 1, Wall: 5, Self: 5}))
	log.Begin(stack.Push(1, gc, 0))
	log.End(stack.Pop(10, 10))
	f, err := os.Create(filepath.Join(t.TempDir(), "trace.bin"))
	require.NoError(t, err)
	require.NoError(t, tracefile.Write(f, log))
	require.NoError(t, f.Close())

	out, notes := slowestOutput(t, 0, "gc", f.Name())
	assert.Contains(t, out, "gc 0.010us/0.010us")
	assert.Contains(t, notes, "3 more occurrences are held only as sums")
	_, notes = slowestOutput(t, 2, "jit", f.Name())
	assert.Contains(t, notes, "only sums of that label")
}
