package timing_test

import (
	"math"
	"slices"
	"strings"
	"testing"
	"time"

	"github.com/stretchr/testify/require"

	"github.com/timingview/timingview/internal/caps"
	"github.com/timingview/timingview/internal/eventtest"
	"github.com/timingview/timingview/labels"
	"github.com/timingview/timingview/timing"
	"github.com/timingview/timingview/timing/tree"
)

func TestSpansPastTheDepthAreCounted(t *testing.T) {
	const extra = 5
	nest := map[string]func(*timing.Recorder, *timing.Track) func() timing.Span{
		"track": func(_ *timing.Recorder, track *timing.Track) func() timing.Span {
			return func() timing.Span { return track.Begin("deep") }
		},
		"context": func(rec *timing.Recorder, _ *timing.Track) func() timing.Span {
			ctx := background(rec)
			return func() (s timing.Span) {
				ctx, s = timing.Start(ctx, "deep")
				return s
			}
		},
	}
	for kind, nester := range nest {
		t.Run(kind, func(t *testing.T) {
			rec, track, clock := fake()
			begin := nester(rec, track)
			var open []timing.Span
			for range caps.MaxDepth + extra {
				open = append(open, begin())
				clock.Run(1)
			}
			for _, s := range slices.Backward(open) {
				s.End()
			}

			for _, got := range []*tree.Tree{rec.Snapshot(), fold(t, written(t, rec))} {
				require.EqualValues(t, caps.MaxDepth+extra, got.Find("deep").Wall)
				last := got.Find(append(slices.Repeat([]string{"deep"}, caps.MaxDepth), labels.Overflow)...)
				require.Equal(t, [...]int64{extra, extra, extra}, [...]int64{last.Count, last.Wall, last.Self})
				require.Empty(t, last.Children())
				require.Equal(t, "[{spans passed the cap on paths or depth, and count as (overflow) deep 5}]", notes(got))
			}
		})
	}
}

func TestSpansPastTheCapOnPathsAreCounted(t *testing.T) {
	rec, track, clock := fake()
	rec.Events().Info().Paths.Limit(3, caps.MaxNameBytes)
	for _, name := range []string{"a", "b", "c", "d", "a"} {
		s := track.Begin(name)
		clock.Run(10)
		inner := track.Begin("inner")
		clock.Run(1)
		inner.End()
		track.Add("inner", 0)
		s.End()
	}
	requireEveryReading(t, rec.Snapshot(), rec)
	require.Equal(t, map[string]int64{"/a": 2, "/a/inner": 4, "/b": 1, "/b/(overflow)": 2, "/(overflow)": 6},
		finishedCounts(rec.Snapshot()))
	require.EqualValues(t, 22, rec.Snapshot().Find(labels.Overflow).Wall)
}

func TestAttributesOfACountedSpanGoToNoOther(t *testing.T) {
	rec, track, _ := fake()
	rec.Events().Info().Paths.Limit(1, caps.MaxNameBytes)
	attr := labels.Int("n", 1)
	track.Begin("plain").End()
	outer := track.Begin("past the cap")
	ctx, started := timing.Start(background(rec), "past the cap")
	track.Begin("counted", attr).End()
	track.Add("counted", 1, attr)
	timing.Start(ctx, "counted", attr)
	outer.Next("plain").End()
	started.Next("plain").End()

	require.Equal(t, map[string]int64{"/plain": 3, "/(overflow)": 5}, finishedCounts(rec.Snapshot()))
	for _, s := range spansOf(t, rec.Events()) {
		require.Empty(t, s.Attrs)
	}
}

func TestLongNamesAreCutAndKeptApart(t *testing.T) {
	rec, track, _ := fake()
	long := strings.Repeat("é", caps.MaxName)
	for _, name := range []string{long + "1", long + "2", long + "1"} {
		track.Begin(name).End()
	}
	got := rec.Snapshot()
	require.Len(t, got.Roots, 2)
	require.Equal(t, [...]int64{2, 1}, [...]int64{got.Roots[0].Count, got.Roots[1].Count})
	require.Less(t, len(got.Roots[0].Name), caps.MaxName+16)
	require.Contains(t, notes(got), "had their name cut")
	requireEveryReading(t, got, rec)
}

func TestHugeTextsLoseNoSpan(t *testing.T) {
	huge := strings.Repeat("x", 1<<20)
	rec := create(t)
	track := rec.WallTrack(huge)
	track.Switch(track.Coroutine(huge))
	s := track.Begin("span", labels.String(huge, huge))
	note(track, labels.Note{Text: huge, Name: huge, Count: 1})
	track.Mark(huge)
	s.End()
	require.NoError(t, rec.Close())
	got := fold(t, read(t, rec.Path()))
	require.Equal(t, map[string]int64{"/span": 1}, finishedCounts(got))
	require.Len(t, got.Marks.Names(), 1)
	requireSameTree(t, rec.Snapshot(), got)
}

// The cache of names looks at their ends and their middle.
func TestNamesThatDifferInOneByteStayApart(t *testing.T) {
	rec, track, _ := fake()
	want := map[string]int64{}
	for range 2 {
		for size := range 40 {
			for at := range size + 1 {
				name := make([]byte, size)
				if at < size {
					name[at] = 'x'
				}
				track.Begin(string(name)).End()
				want["/"+string(name)]++
			}
		}
	}
	require.Equal(t, want, finishedCounts(rec.Snapshot()))
}

func TestAttributesComeBackAsGiven(t *testing.T) {
	attrs := []labels.Attr{
		labels.String("text", "\x00\xff é"), labels.Int64("int", math.MinInt64), labels.Float("float", -0.25),
		labels.Bool("bool", true), labels.Duration("duration", time.Hour), labels.String("", ""),
	}
	rec, track, _ := fake()
	track.Begin("begin", attrs...).Next("next", attrs...).NextN(2, "nextN", attrs...).Next("plain").End()
	track.Add("add", 1, attrs...)
	_, s := timing.Start(background(rec), "start", attrs...)
	s.Next("sibling", attrs...).Next("plain").End()

	src := written(t, rec)
	spans := spansOf(t, src)
	require.Len(t, spans, 8)
	for _, s := range spans {
		if name := src.Info().Paths.Name(s.Path); name == "plain" {
			require.Empty(t, s.Attrs)
		} else {
			require.Equal(t, attrs, slices.Collect(s.Attrs.All()), name)
		}
	}
}

func TestAttributesPastTheCapsAreCutAndCounted(t *testing.T) {
	rec, track, _ := fake()
	track.Begin("text", labels.String("k", strings.Repeat("v", caps.MaxAttrText+1))).End()
	track.Begin("key", labels.Int(strings.Repeat("k", caps.MaxAttrKey+1), 7)).End()
	track.Begin("many", slices.Repeat([]labels.Attr{labels.Int("n", 1)}, caps.MaxAttrBytes)...).End()
	track.Begin("whole", labels.String("k", strings.Repeat("v", caps.MaxAttrText))).End()

	spans := spansOf(t, rec.Events())
	text, _ := spans[0].Attrs.Get("k")
	require.Len(t, text.Text(), caps.MaxAttrText)
	number, _ := spans[1].Attrs.Get(strings.Repeat("k", caps.MaxAttrKey))
	require.EqualValues(t, 7, number.Int())
	require.InDelta(t, caps.MaxAttrBytes-8, len(spans[2].Attrs), 8)
	const cut = "spans had attributes cut or left out"
	require.Equal(t, []labels.Note{
		{Text: cut, Name: "text", Count: 1}, {Text: cut, Name: "key", Count: 1}, {Text: cut, Name: "many", Count: 1},
	}, eventtest.Bare(rec.Snapshot().Notes()))
}
