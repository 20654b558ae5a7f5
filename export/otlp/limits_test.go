package otlp_test

import (
	"fmt"
	"slices"
	"strings"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/timingview/timingview/export/internal/fixture"
	"github.com/timingview/timingview/export/otlp"
	"github.com/timingview/timingview/internal/eventtest"
	"github.com/timingview/timingview/labels"
	"github.com/timingview/timingview/timing/tree"
)

type total struct{ count, wall, self int64 }

func totals(t *testing.T, spans []span) map[string]total {
	sums := map[string]total{}
	for i, path := range paths(t, spans) {
		s, sum := spans[i], sums[path]
		count, ok := s.int("count")
		if !ok {
			count = 1
		}
		wall, ok := s.int("wall_ns")
		if !ok {
			wall = s.End - s.Start
		}
		self, _ := s.int("self_ns")
		sums[path] = total{sum.count + count, sum.wall + wall, sum.self + self}
	}
	return sums
}

func treeTotals(t *testing.T, src labels.Source) map[string]total {
	tr, err := tree.Of(src)
	require.NoError(t, err)
	sums := map[string]total{}
	for n := range tr.All() {
		sums[strings.Join(n.Path(), "/")] = total{n.Count, n.Wall, n.Self}
	}
	return sums
}

// byTrack delivers whole tracks one after another, children first, as a file may.
type byTrack struct{ labels.Source }

type oneTrack struct {
	labels.Sink
	keep func(*labels.Track) bool
}

func (o oneTrack) Begin(s *labels.Span) {
	if o.keep(s.Track) {
		o.Sink.Begin(s)
	}
}

func (o oneTrack) End(s *labels.Span) {
	if o.keep(s.Track) {
		o.Sink.End(s)
	}
}

func (o oneTrack) Event(m labels.Event) {
	if m.Track == nil || o.keep(m.Track) {
		o.Sink.Event(m)
	}
}

func (b byTrack) Replay(sink labels.Sink) error {
	for _, rest := range []uint64{2, 1, 0} {
		if err := b.Source.Replay(oneTrack{sink, func(t *labels.Track) bool { return t.ID%3 == rest }}); err != nil {
			return err
		}
	}
	return nil
}

func TestCutTracesKeepTotalsAndTheLongest(t *testing.T) {
	for seed := range uint64(12) {
		var src labels.Source = fixture.Random(seed, 3)
		if seed%2 == 1 {
			src = byTrack{src}
		}
		whole, _ := export(t, otlp.Options{MaxSpans: otlp.All}, src)
		want := treeTotals(t, src)
		for _, limit := range []int{1, 8, 40} {
			spans, r := export(t, otlp.Options{MaxSpans: limit}, src)
			require.Equal(t, want, totals(t, spans), "seed %d, limit %d", seed, limit)
			require.EqualValues(t, len(whole), r.Accepted-r.Counted+r.Summed)

			// A cut trace has ids of its own, so spans are known by the rest.
			content := func(s span) string { return fmt.Sprint(s.Name, s.Start, s.End, s.Attrs, s.Events, s.Failure) }
			kept := map[string]bool{}
			for _, s := range spans {
				kept[content(s)] = true
			}
			longestSummed, found := map[string]int64{}, int64(0)
			for _, s := range whole {
				if kept[content(s)] {
					found++
				} else {
					longestSummed[s.Trace] = max(longestSummed[s.Trace], s.End-s.Start)
				}
			}
			require.GreaterOrEqual(t, found, r.Accepted-r.Counted)
			for trace, floor := range longestSummed {
				above := slices.DeleteFunc(slices.Clone(whole), func(s span) bool {
					return s.Trace != trace || s.End-s.Start < floor || !kept[content(s)]
				})
				require.GreaterOrEqual(t, len(above), (limit+1)/2, "seed %d, limit %d", seed, limit)
			}
		}
	}
}

func TestDefaultLimit(t *testing.T) {
	at := &fixture.Repeat{Root: "run", Spans: otlp.DefaultMaxSpans - 1, Names: 5}
	r, err := otlp.WriteJSON(t.Context(), new(strings.Builder), otlp.Options{}, at)
	require.NoError(t, err)
	assert.Equal(t, []int64{otlp.DefaultMaxSpans, 0}, []int64{r.Accepted, r.Summed})

	above := &fixture.Repeat{Root: "run", Spans: otlp.DefaultMaxSpans, Names: 5}
	spans, r := export(t, otlp.Options{}, above)
	assert.Len(t, spans, 18_005)
	assert.Equal(t, []int64{2001, 5}, []int64{r.Summed, r.Counted})
	assert.Equal(t, treeTotals(t, above), totals(t, spans))
}

func cycles(n, steps, allocs int) *fixture.Trace {
	trace := fixture.New()
	k := trace.Track("vm").Begin("run")
	for range n {
		k.Begin("cycle")
		for range steps {
			k.Begin("step").Mark("tick")
			for range allocs {
				k.Leaf("alloc", 1, 1)
			}
			k.Run(1, 1).End()
		}
		k.End()
	}
	k.End()
	return trace
}

func TestCountedSpansStayUnderTheirParents(t *testing.T) {
	spans, r := export(t, otlp.Options{MaxSpans: 100}, cycles(3, 500, 0))
	assert.LessOrEqual(t, len(spans), 100)
	steps := map[string]int64{}
	for _, s := range named(spans, "step") {
		steps[s.Parent]++
	}
	for _, s := range named(spans, "step (summed)") {
		n, _ := s.int("count")
		steps[s.Parent] += n
	}
	assert.Equal(t, treeTotals(t, cycles(3, 500, 0)), totals(t, spans))
	for _, cycle := range named(spans, "cycle") {
		assert.EqualValues(t, 500, steps[cycle.ID])
	}
	assert.Contains(t, eventtest.Bare(r.Notes), labels.Note{
		Text: "marks were lost with spans that were summed or left out", Count: 1500 - int64(len(named(spans, "step"))),
	})
}

func TestCountedSpansArePooledToFit(t *testing.T) {
	trace := cycles(300, 4, 1)
	spans, _ := export(t, otlp.Options{MaxSpans: 100}, trace)
	assert.LessOrEqual(t, len(spans), 100)
	assert.Equal(t, treeTotals(t, trace), totals(t, spans))
}

func TestTooManyPaths(t *testing.T) {
	src := &fixture.Repeat{Root: "run", Spans: 25_000, Names: 25_000}
	spans, r := export(t, otlp.Options{}, src)
	assert.Len(t, spans, otlp.DefaultMaxSpans)
	var sum total
	for _, part := range totals(t, spans) {
		sum.count, sum.self = sum.count+part.count, sum.self+part.self
	}
	assert.Equal(t, total{25_001, 0, treeTotals(t, src)["run"].wall}, sum)
	assert.Len(t, named(spans, "(other labels) (summed)"), 1)
	assert.Len(t, r.Notes, 1)
}

type replayCounter struct {
	labels.Source
	replays int
}

func (c *replayCounter) Replay(sink labels.Sink) error {
	c.replays++
	return c.Source.Replay(sink)
}

func TestRelayKeepsEveryAncestor(t *testing.T) {
	trace := fixture.New()
	k := trace.Track("relay").Begin("leg")
	for range 1000 {
		next := k.Child("relay")
		k.Run(1, 1).End()
		k = next.Begin("leg")
	}
	k.Run(1, 5000).End()
	src := &replayCounter{Source: trace}
	spans, _ := export(t, otlp.Options{MaxSpans: 10}, src)
	assert.Len(t, named(spans, "leg"), 1001)
	assert.LessOrEqual(t, src.replays, 6)
}

func TestTracesSideBySideTakeTurns(t *testing.T) {
	trace := fixture.New()
	var tracks []*fixture.Track
	for range 6 {
		tracks = append(tracks, trace.Track("worker").Begin("job"))
	}
	for i := range int64(600) {
		tracks[i%6].Leaf("step", 0, i*37%101)
	}
	for _, k := range tracks {
		k.End()
	}
	atOnce, inTurns := &replayCounter{Source: trace}, &replayCounter{Source: trace}
	want, _ := export(t, otlp.Options{MaxSpans: 20}, atOnce)
	otlp.HoldAtMost(t, 40)
	got, _ := export(t, otlp.Options{MaxSpans: 20}, inTurns)
	assert.Equal(t, want, got)
	assert.Equal(t, []int{4, 6}, []int{atOnce.replays, inTurns.replays})
}

func TestSlowestTraces(t *testing.T) {
	trace := fixture.New()
	k := trace.Track("vm")
	for i := range int64(100) {
		k.Begin(fmt.Sprint("root ", i*37%100)).Leaf("child", 0, 1).Run(0, i*37%100).End()
	}
	spans, r := export(t, otlp.Options{MaxTraces: 3}, trace)
	assert.ElementsMatch(t, []string{
		"root 99", "root 99/child", "root 98", "root 98/child", "root 97", "root 97/child",
	}, paths(t, spans))
	assert.Equal(t, "root 99", r.Slowest[0].Name)
	assert.EqualValues(t, 3, r.Traces)
	assert.Equal(t, []int64{97, 194}, []int64{r.Notes[0].Count, r.Notes[1].Count})
}

func TestManyRoots(t *testing.T) {
	src := &fixture.Repeat{Spans: 70_000}
	for limit, want := range map[int]int64{0: otlp.DefaultMaxTraces, otlp.All: 70_000} {
		r, err := otlp.WriteJSON(t.Context(), new(strings.Builder), otlp.Options{MaxTraces: limit}, src)
		require.NoError(t, err)
		assert.Equal(t, []int64{want, want}, []int64{r.Accepted, r.Traces})
		assert.EqualValues(t, 11_006, r.Slowest[0].Wall)
	}
}
