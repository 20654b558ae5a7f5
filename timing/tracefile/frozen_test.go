package tracefile_test

import (
	"fmt"
	"io"
	"strings"
	"testing"
	"time"

	"github.com/stretchr/testify/require"

	"github.com/timingview/timingview/labels"
	"github.com/timingview/timingview/timing/tracefile"
)

// The samples stand for files that users keep, so they are never made again.
// v1.bin holds every kind of event and record.
func TestVersion1(t *testing.T) {
	b := sample(t, "v1.bin")
	require.True(t, tracefile.Is(b[:8]))
	f := mustOpen(t, b)
	require.Equal(t, strings.ReplaceAll(string(sample(t, "v1.txt")), "\r", ""), list(t, f))
	require.Equal(t, labels.Info{
		Paths: f.Info().Paths, ID: [16]byte{1, 2, 3, 4, 5, 6, 7, 8, 9, 10, 11, 12, 13, 14, 15, 16},
		Start: time.Unix(1700000000, 5), Format: "trace.bin, version 1", Program: "sample", PID: 42, State: labels.Closed,
		WallClock: "monotonic clock", CPUClock: "thread clock", SpanCost: 30, LongSpanCost: 600,
	}, f.Info())
	scheduler, err := io.ReadAll(f.Scheduler())
	require.NoError(t, err)
	require.Equal(t, "go 1.26 trace", string(scheduler))

	got, _ := fold(t, f)
	cycles := got.Find("gc", "mark").Measure(labels.Cycles)
	require.EqualValues(t, 600, cycles.Total.Int64())
	median, _ := got.Find("gc", "mark").Quantile(0.5)
	require.EqualValues(t, 200, median)
}

// The ring went round twice and was never closed. Its 1,000 steps took 100 ns of
// CPU each, every other one waited 100 ns, and every tenth was followed by a
// request of 1,000 ns.
func TestVersion1Ring(t *testing.T) {
	f := mustOpen(t, sample(t, "v1-ring.bin.gz"))
	require.Equal(t, "trace.bin, version 1, ring", f.Info().Format)
	require.Nil(t, f.Scheduler())
	got, spans := fold(t, f)
	require.Less(t, spans, 500, "the rest are totals")
	var lines []string
	for n := range got.All() {
		lines = append(lines, fmt.Sprintf("%v x%d open=%d cpu=%d wall=%d", n.Path(), n.Count, n.Flagged(labels.Open), max(n.CPU, 0), n.Wall))
	}
	require.Equal(t, []string{
		"[run] x1 open=1 cpu=100000 wall=250000",
		"[run step] x1000 open=0 cpu=100000 wall=150000",
		"[run crash] x1 open=1 cpu=0 wall=0",
		"[server] x1 open=1 cpu=0 wall=250000",
		"[server request] x100 open=0 cpu=0 wall=100000",
	}, lines)
	slow, _ := got.Find("run", "step").Quantile(0.9)
	require.InEpsilon(t, 200, slow, 0.02)
	require.Contains(t, got.Notes()[0].Text, "was not closed")
}
