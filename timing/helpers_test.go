package timing_test

import (
	"bytes"
	"fmt"
	"os"
	"strings"
	"testing"

	"github.com/stretchr/testify/require"

	"github.com/timingview/timingview/labels"
	"github.com/timingview/timingview/timing"
	"github.com/timingview/timingview/timing/timingtest"
	"github.com/timingview/timingview/timing/tracefile"
	"github.com/timingview/timingview/timing/tree"
)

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
			all["/"+strings.Join(n.Path(), "/")] = sums{n.Count, n.Wall, n.Self, n.CPU, n.SelfCPU, n.NoCPU, n.Open, n.Forced}
		}
	}
	return all
}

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

func notes(t *tree.Tree) string { return fmt.Sprint(t.Notes()) }

// paired fails the test if a source breaks the rule of one Begin and one End.
type paired struct {
	tree.Fold
	t    testing.TB
	open map[labels.SpanID]bool
}

func (p *paired) Begin(s *labels.Span) {
	if p.open[s.ID] {
		p.t.Fatalf("span %d began twice", s.ID)
	}
	p.open[s.ID] = true
}

func (p *paired) End(s *labels.Span) {
	if !p.open[s.ID] {
		p.t.Fatalf("span %d ended without a beginning", s.ID)
	}
	delete(p.open, s.ID)
	p.Fold.End(s)
}

func fold(t testing.TB, src labels.Source) *tree.Tree {
	t.Helper()
	p := &paired{t: t, open: map[labels.SpanID]bool{}}
	require.NoError(t, src.Replay(p))
	require.Empty(t, p.open, "spans that never ended")
	return p.Finish(src.Info())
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
