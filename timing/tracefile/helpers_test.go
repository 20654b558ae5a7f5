package tracefile_test

import (
	"bytes"
	"compress/gzip"
	"fmt"
	"io"
	"os"
	"runtime/debug"
	"strings"
	"testing"

	"github.com/stretchr/testify/require"

	"github.com/timingview/timingview/internal/eventtest"
	"github.com/timingview/timingview/labels"
	"github.com/timingview/timingview/timing/tracefile"
	"github.com/timingview/timingview/timing/tree"
)

// thorough is set in CI's plain run. Other runs try a sample of the same cases.
var thorough = os.Getenv("TIMINGVIEW_CI") != ""

func TestMain(m *testing.M) {
	// Most tests open a small file thousands of times, and would mostly collect garbage.
	debug.SetGCPercent(1000)
	m.Run()
}

func sample(t testing.TB, name string) []byte {
	b, err := os.ReadFile("testdata/" + name)
	require.NoError(t, err)
	if strings.HasSuffix(name, ".gz") {
		z, err := gzip.NewReader(bytes.NewReader(b))
		require.NoError(t, err)
		b, err = io.ReadAll(z)
		require.NoError(t, err)
	}
	return b
}

func open(b []byte) (*tracefile.File, error) {
	return tracefile.Open(bytes.NewReader(b), int64(len(b)))
}

func mustOpen(t testing.TB, b []byte) *tracefile.File {
	t.Helper()
	f, err := open(b)
	require.NoError(t, err)
	return f
}

// A listing spells out every field of every event.
type listing struct {
	strings.Builder
	paths *labels.Paths
}

func list(t testing.TB, src labels.Source) string {
	l := &listing{paths: src.Info().Paths}
	require.NoError(t, src.Replay(l))
	return l.String()
}

func (l *listing) path(id labels.PathID) string { return strings.Join(l.paths.Names(id), "/") }

func (l *listing) span(event string, s *labels.Span) {
	fmt.Fprintf(l, "%s %q id=%d parent=%d root=%d track=%v depth=%d start=%d flags=%d",
		event, l.path(s.Path), s.ID, s.Parent, s.Root, *s.Track, s.Depth, s.Start, s.Flags)
	for a := range s.Attrs.All() {
		fmt.Fprintf(l, " %s:%d=%q", a.Key, a.Kind(), a.Text())
	}
	l.WriteByte('\n')
}

func (l *listing) Begin(s *labels.Span) { l.span("begin", s) }

func (l *listing) End(s *labels.Span) {
	l.span("end", s)
	fmt.Fprintf(l, "    wall=%d self=%d cpu=%d selfcpu=%d iterations=%d goroutine=%d",
		s.Wall, s.Self, s.CPU, s.SelfCPU, s.Iterations, s.Goroutine)
	if s.Values != nil {
		for m := range s.Values.Known.All() {
			fmt.Fprintf(l, " %v=%d/%d", m, s.Values.Total[m], s.Values.Self[m])
		}
	}
	l.WriteByte('\n')
}

func (l *listing) Event(e labels.Event) {
	switch d := e.Detail.(type) {
	case *labels.Mark:
		fmt.Fprintf(l, "mark %q track=%v span=%d time=%d\n", d.Name, *e.Track, e.Span, e.Time)
	case *labels.Gauge:
		fmt.Fprintf(l, "gauge {Name:%s Time:%d Value:%d}\n", d.Name, e.Time, d.Value)
	case *labels.Note:
		fmt.Fprintf(l, "note {Text:%s Name:%s Count:%d}\n", d.Text, d.Name, d.Count)
	case *labels.Stats:
		if d.Count > 0 { // a histogram may come in pieces of its own
			cpu := d.Measure(labels.CPU)
			fmt.Fprintf(l, "totals %q count=%d open=%d wall=%d self=%d cpu=%v selfcpu=%v nocpu=%d spread=%v\n",
				l.path(e.Path), d.Count, d.Flagged(labels.Open), d.Wall, d.Self, cpu.Total, cpu.Self, d.Count-cpu.Count,
				d.PerIteration)
		}
	}
}

// fold fails the test if a source breaks a rule that holds even of a damaged file.
func fold(t testing.TB, src labels.Source) (_ *tree.Tree, spans int) {
	c := &eventtest.Checker{Damaged: true}
	folded := c.Check(t, src)
	return folded, c.Begun
}
