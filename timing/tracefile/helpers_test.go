package tracefile_test

import (
	"bytes"
	"compress/gzip"
	"fmt"
	"io"
	"os"
	"strings"
	"testing"

	"github.com/stretchr/testify/require"

	"github.com/timingview/timingview/labels"
	"github.com/timingview/timingview/timing/tracefile"
	"github.com/timingview/timingview/timing/tree"
)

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

func (l *listing) Mark(m *labels.Mark) {
	fmt.Fprintf(l, "mark %q track=%v span=%d time=%d\n", l.path(m.Label), *m.Track, m.Span, m.Time)
}

func (l *listing) Gauge(g labels.Gauge) { fmt.Fprintf(l, "gauge %+v\n", g) }

func (l *listing) Note(n labels.Note) { fmt.Fprintf(l, "note %+v\n", n) }

func (l *listing) Totals(path labels.PathID, s *labels.Stats) {
	if s.Count > 0 { // a histogram may come in pieces of its own
		fmt.Fprintf(l, "totals %q count=%d open=%d wall=%d self=%d cpu=%d selfcpu=%d nocpu=%d spread=%v\n",
			l.path(path), s.Count, s.Open, s.Wall, s.Self, s.CPU, s.SelfCPU, s.NoCPU, s.PerIteration)
	}
}

// A referee folds a source, and fails the test if that breaks a rule of streams.
type referee struct {
	tree.Fold
	t      testing.TB
	paths  *labels.Paths
	stacks map[*labels.Track][]labels.SpanID
	loose  map[looseSpan]int
	events int
}

type looseSpan struct {
	track *labels.Track
	id    labels.SpanID
}

func (r *referee) check(ok bool, rule string, s *labels.Span) {
	if !ok {
		r.t.Fatalf("%s: %+v", rule, *s)
	}
}

func (r *referee) Begin(s *labels.Span) {
	r.events++
	r.check(s.Track != nil && s.Path != labels.Root && int(s.Path) < r.paths.Len(), "has a track and a path", s)
	if s.Track.Loose {
		r.loose[looseSpan{s.Track, s.ID}]++
		return
	}
	r.check(int(s.Depth) == len(r.stacks[s.Track]), "depth counts the open spans", s)
	r.stacks[s.Track] = append(r.stacks[s.Track], s.ID)
}

func (r *referee) End(s *labels.Span) {
	r.check(min(s.Wall, s.Self) >= 0 && min(s.CPU, s.SelfCPU) >= labels.Unknown, "no time is negative", s)
	if key := (looseSpan{s.Track, s.ID}); s.Track.Loose {
		r.check(r.loose[key] > 0, "ends after it begins", s)
		if r.loose[key]--; r.loose[key] == 0 {
			delete(r.loose, key)
		}
	} else {
		stack := r.stacks[s.Track]
		r.check(len(stack) > 0 && stack[len(stack)-1] == s.ID, "the innermost ends first", s)
		if r.stacks[s.Track] = stack[:len(stack)-1]; len(stack) == 1 {
			delete(r.stacks, s.Track)
		}
	}
	r.Fold.End(s)
}

func fold(t testing.TB, src labels.Source) (_ *tree.Tree, spans int) {
	r := &referee{
		t: t, paths: src.Info().Paths, stacks: map[*labels.Track][]labels.SpanID{}, loose: map[looseSpan]int{},
	}
	require.NoError(t, src.Replay(r))
	require.Zero(t, len(r.stacks)+len(r.loose), "spans that never ended")
	return r.Finish(src.Info()), r.events
}
