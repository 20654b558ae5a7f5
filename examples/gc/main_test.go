package main

import (
	"io"
	"strings"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/timingview/timingview/labels"
	"github.com/timingview/timingview/timing"
	"github.com/timingview/timingview/timing/tree"
)

func TestCollectFreesExactlyTheGarbage(t *testing.T) {
	rec := timing.New()
	defer rec.Close()
	track := rec.Track("mutator")
	defer track.Close()

	h := newHeap(100, 3)
	shared := build(h, 3)
	h.roots = []ref{h.alloc(shared, 0), h.alloc(0, shared), 0}
	loop := h.alloc(0, shared)
	h.cells[loop].left = h.alloc(loop, 0)

	for range 2 {
		cycle, err := tree.Of(h.collect(track))
		require.NoError(t, err)
		assert.Len(t, h.free, 100-9)
		assert.NotContains(t, h.free, shared)
		assert.Contains(t, h.free, loop)
		trace := cycle.Find("gc", "mark", "trace")
		require.NotNil(t, trace)
		assert.EqualValues(t, 3, trace.Flagged(labels.Concurrent))
		assert.EqualValues(t, 9, trace.PerIteration.Iterations)
	}
}

func TestEachCycleIsPrinted(t *testing.T) {
	var out strings.Builder
	require.NoError(t, run(&out, 2, 2))
	cycle := `gc \S+ cycle=\d free=\d+\n    roots \S+ roots=64\n    mark \S+\n` +
		`(        trace \S+ \[concurrent on marker.*\]\n){2}    sweep \S+\n`
	assert.Regexp(t, `^(`+cycle+`){2}\nthe whole run:\nmutate \S+ x2\ngc \S+ x2\n`, out.String())
}

// This is the last test, since a process has one recorder from its environment.
func TestItRecordsToTimingTrace(t *testing.T) {
	t.Setenv("TIMING_TRACE", t.TempDir())
	require.NoError(t, run(io.Discard, 1, 1))
	assert.FileExists(t, timing.FromEnv().Path())
	assert.EqualValues(t, 1, timing.FromEnv().Snapshot().Find("gc").Count)
}
