package timing_test

import (
	"bytes"
	"fmt"
	"os"
	"strings"
	"testing"

	"github.com/stretchr/testify/require"

	"github.com/timingview/timingview/internal/eventtest"
	"github.com/timingview/timingview/labels"
	"github.com/timingview/timingview/timing"
	"github.com/timingview/timingview/timing/internal/record"
	"github.com/timingview/timingview/timing/timingtest"
	"github.com/timingview/timingview/timing/tracefile"
	"github.com/timingview/timingview/timing/tree"
)

// longRuns is whether to make them. The race detector would take too long.
var longRuns = os.Getenv("TIMINGVIEW_CI") == "1" && !races

// scale picks the size of a test.
func scale(quick, long int) int {
	if longRuns {
		return long
	}
	return quick
}

type sums struct{ Count, Wall, Self, CPU, SelfCPU, NoCPU, Open, Forced int64 }

func (s *sums) add(o sums) {
	*s = sums{
		s.Count + o.Count, s.Wall + o.Wall, s.Self + o.Self, s.CPU + o.CPU, s.SelfCPU + o.SelfCPU,
		s.NoCPU + o.NoCPU, s.Open + o.Open, s.Forced + o.Forced,
	}
}

func (s sums) times() [4]int64 { return [...]int64{s.Wall, s.Self, s.CPU, s.SelfCPU} }

func sumsOf(t *tree.Tree) map[string]sums {
	all := map[string]sums{}
	for n := range t.All() {
		if n.Count > 0 {
			all["/"+strings.Join(n.Path(), "/")] = sums{
				n.Count, n.Wall, n.Self, max(n.CPU, 0), max(n.SelfCPU, 0), noCPU(n), n.Flagged(labels.Open), n.Flagged(labels.Forced),
			}
		}
	}
	return all
}

func noCPU(n *tree.Node) int64 { return n.Count - n.Measure(labels.CPU).Count }

// outline gives each node as "path cpu/wall xcount", in nanoseconds.
func outline(t *tree.Tree) []string {
	var lines []string
	for n := range t.All() {
		cpu := "-"
		if n.HasCPU() {
			cpu = fmt.Sprint(n.CPU)
		}
		lines = append(lines, fmt.Sprintf("%s %s/%d x%d", strings.Join(n.Path(), "/"), cpu, n.Wall, n.Count))
	}
	return lines
}

func requireSameTree(t testing.TB, want, got *tree.Tree) {
	t.Helper()
	require.Equal(t, outline(want), outline(got))
	require.Equal(t, sumsOf(want), sumsOf(got))
	require.Equal(t, want.Notes(), got.Notes())
	for n := range want.All() {
		require.Equal(t, n.PerIteration, got.Find(n.Path()...).PerIteration)
	}
}

func notes(t *tree.Tree) string {
	var list []string
	for _, n := range t.Notes() {
		list = append(list, fmt.Sprintf("{%s %s %d}", n.Text, n.Name, n.Count))
	}
	return fmt.Sprint(list)
}

func fold(t testing.TB, src labels.Source) *tree.Tree {
	t.Helper()
	return eventtest.Fold(t, src)
}

func parse(t testing.TB, b []byte) *tracefile.File {
	t.Helper()
	f, err := tracefile.Open(bytes.NewReader(b), int64(len(b)))
	require.NoError(t, err)
	return f
}

func read(t testing.TB, path string) *tracefile.File {
	t.Helper()
	file, err := os.Open(path)
	require.NoError(t, err)
	t.Cleanup(func() { file.Close() })
	f, err := tracefile.Open(file, size(t, path))
	require.NoError(t, err)
	return f
}

func size(t testing.TB, path string) int64 {
	t.Helper()
	stat, err := os.Stat(path)
	require.NoError(t, err)
	return stat.Size()
}

func written(t testing.TB, rec *timing.Recorder) *tracefile.File {
	t.Helper()
	var buf bytes.Buffer
	n, err := rec.WriteTo(&buf)
	require.NoError(t, err)
	require.EqualValues(t, buf.Len(), n)
	return parse(t, buf.Bytes())
}

func fake(opts ...timing.Option) (*timing.Recorder, *timing.Track, *timingtest.Clock) {
	clock := timingtest.NewClock()
	rec := timing.New(append(opts, timing.WithClock(clock))...)
	return rec, rec.Track("main"), clock
}

func note(track *timing.Track, n labels.Note) { (*record.Handle)(track).Note(n) }

func deviceTrack(rec *timing.Recorder, name string, d record.Device) *timing.Track {
	return (*timing.Track)((*record.Recorder)(rec).DeviceTrack(name, d))
}

// parts returns how many tracks and lanes rec holds on to.
func parts(rec *timing.Recorder) int { return (*record.Recorder)(rec).Parts() }

// asDefault makes rec the default recorder until the test ends.
func asDefault(t testing.TB, rec *timing.Recorder) *timing.Recorder {
	timing.SetDefault(rec)
	t.Cleanup(func() { timing.SetDefault(nil) })
	return rec
}

// rewritten returns a source as records in a file.
func rewritten(t testing.TB, src labels.Source) *tracefile.File {
	t.Helper()
	var buf bytes.Buffer
	require.NoError(t, tracefile.Write(&buf, src))
	return parse(t, buf.Bytes())
}
