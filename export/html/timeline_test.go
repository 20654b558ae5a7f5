package html

import (
	"fmt"
	"math"
	"math/rand/v2"
	"strings"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/timingview/timingview/labels"
	"github.com/timingview/timingview/timing/query"
)

func barsOf(l *lane, from, to, grain int64) (bars []bar) {
	l.between(from, to, grain, func(b *bar) { bars = append(bars, *b) })
	return bars
}

func allBars(l *lane) []bar { return barsOf(l, math.MinInt64, math.MaxInt64, -1) }

func TestLaneAgainstItsSpans(t *testing.T) {
	for seed := range uint64(40) {
		random := rand.New(rand.NewPCG(seed, 0))
		length := func() int64 { return random.Int64N(1 << random.IntN(1+int(seed/2))) }
		var l lane
		var spans []bar
		now := int64(-500)
		for range 1 + random.IntN(2000) {
			start, wall := now+length(), length()
			now = start + wall
			b := bar{
				start: start, end: now, count: 1, busy: wall, longest: wall, cpu: length() - 1,
				path: labels.PathID(random.IntN(300)), flags: labels.Flags(random.IntN(4)),
			}
			if random.IntN(4) == 0 {
				b.attrs, _ = b.attrs.Append(labels.Int64("at", now))
			}
			l.add(&b)
			spans = append(spans, b)
		}
		require.Equal(t, spans, allBars(&l))

		for range 20 {
			from := random.Int64N(now+501) - 500
			to := from + random.Int64N(now-from+1)
			grain := (to - from) / 50
			bars := barsOf(&l, from, to, grain)
			assert.LessOrEqual(t, int64(len(bars)), 2*((to-from)/(grain+1)+1)+4)

			// Each bar stands for the spans inside it, and none in view is missing.
			covered := 0
			for _, s := range spans {
				if s.end < from || s.start > to {
					continue
				}
				for bars[covered].end < s.end {
					covered++
				}
				require.LessOrEqual(t, bars[covered].start, s.start)
				if s.busy > grain {
					require.Equal(t, s, bars[covered], "a span longer than the grain stays itself")
				}
			}
		}
	}
}

func TestRunTakesItsLongestMember(t *testing.T) {
	var l lane
	for i, wall := range []int64{1, 5, 2} {
		start := int64(10 * i)
		l.add(&bar{start: start, end: start + wall, count: 1, busy: wall, longest: wall, path: labels.PathID(i)})
	}
	want := bar{start: 0, end: 22, count: 3, busy: 8, longest: 5, cpu: labels.Unknown, path: 1}
	assert.Equal(t, []bar{want}, barsOf(&l, 0, 100, 22))
	assert.Len(t, barsOf(&l, 0, 100, 21), 2)
}

func TestBudgetLosesNoCountOrTime(t *testing.T) {
	p, err := read(dense(50_000), Options{}, budget{bars: 500}, nil)
	require.NoError(t, err)
	var bars int
	var counts []int64
	for _, r := range p.rows {
		var count, busy int64
		for _, b := range allBars(r.lane) {
			bars, count, busy = bars+1, count+b.count, busy+b.busy
		}
		counts = append(counts, count)
		assert.Equal(t, p.overview.End, busy)
	}
	assert.Equal(t, []int64{1, 5000, 45_000}, counts)
	assert.LessOrEqual(t, bars, 500+len(p.rows))
	require.Len(t, p.overview.LeftOut, 1)
	assert.Contains(t, p.overview.LeftOut[0], "merges neighbouring spans")
}

func TestAttributesPastTheBudgetAreCounted(t *testing.T) {
	p, err := read(wide(30), Options{}, budget{bars: 500, attrBytes: 40}, nil)
	require.NoError(t, err)
	require.Len(t, p.overview.LeftOut, 1)
	assert.Contains(t, p.overview.LeftOut[0], "attributes of 20 spans")
}

func TestOverlappingSpansGetRowsOfTheirOwn(t *testing.T) {
	pool := &labels.Track{ID: 9, Name: "pool", Loose: true}
	p, err := read(newScript(func(p *player) {
		for _, span := range [][2]int64{{5, 10}, {0, 20}, {15, 10}, {1, 2}} {
			p.loose(pool, "job", span[0], span[1], nil)
		}
	}), Options{}, serverBudget, nil)
	require.NoError(t, err)
	var starts [][]int64
	for i, r := range p.rows {
		starts = append(starts, nil)
		for _, b := range allBars(r.lane) {
			starts[i] = append(starts[i], b.start)
		}
	}
	assert.Equal(t, [][]int64{{5, 15}, {0}, {1}}, starts)
}

// rowNames lists the names of the bars in each row.
func rowNames(p *page) (rows []string) {
	for _, r := range p.rows {
		var names []string
		for _, b := range allBars(r.lane) {
			names = append(names, p.names[p.overview.Nodes.Name[p.nodeOf[b.path]]])
		}
		rows = append(rows, strings.Join(names, " "))
	}
	return rows
}

func TestTheTimelineShowsSpansAsTheyRan(t *testing.T) {
	src := newScript(func(p *player) {
		p.span("a", func() {
			p.span("b", func() { p.leaf("a", 10) })
			p.leaf("c", 90)
		})
	})
	for _, c := range []struct {
		filter query.Options
		rows   []string
	}{
		{query.Options{Ignore: []string{"c"}}, []string{"a", "b", "a"}},
		{query.Options{Ignore: []string{"b"}, MinShare: .95}, []string{"a", "c"}},
		{query.Options{Invert: true}, []string{"a", "b c", "a"}},
		{query.Options{Invert: true, Focus: []string{"c"}}, []string{"a", "c", "a"}},
		{query.Options{FoldRecursion: true}, []string{"a", "b c", "a"}},
	} {
		p, err := read(src, Options{Filter: c.filter}, serverBudget, nil)
		require.NoError(t, err)
		assert.Equal(t, c.rows, rowNames(p), c.filter)
		assert.EqualValues(t, 100, allBars(p.rows[0].lane)[0].end)
	}
}

func TestARequestsSpansSitTogether(t *testing.T) {
	p, err := read(overlapping(
		plan{"a", 0, 100, []plan{{"a1", 10, 50, []plan{{"a11", 11, 12, nil}}}, {"a2", 20, 60, nil}, {"a3", 70, 120, nil}}},
		plan{"b", 5, 30, []plan{{"b1", 6, 20, nil}, {"late", 40, 45, nil}}},
		plan{"c", 50, 55, nil},
	), Options{}, serverBudget, nil)
	require.NoError(t, err)
	assert.Equal(t, []string{"a", "a1 a3", "a11", "a2", "b c", "b1 late"}, rowNames(p))
}

func TestEverySpanOfManyRequestsIsDrawnApart(t *testing.T) {
	for seed := range uint64(20) {
		random, spans := rand.New(rand.NewPCG(seed, 1)), 0
		var some func(n int, from int64) []plan
		some = func(n int, from int64) (plans []plan) {
			for range n {
				start := from + random.Int64N(100)
				plans = append(plans, plan{"span", start, start + random.Int64N(200), some(random.IntN(min(n, 4)), start)})
				spans++
			}
			return plans
		}
		p, err := read(overlapping(some(1+random.IntN(400), 0)...), Options{}, serverBudget, nil)
		require.NoError(t, err)
		for _, r := range p.rows {
			bars := allBars(r.lane)
			require.NotEmpty(t, bars)
			for i := 1; i < len(bars); i++ {
				require.LessOrEqual(t, bars[i-1].end, bars[i].start)
			}
			spans -= len(bars)
		}
		require.Zero(t, spans)
	}
}

func TestLongSpansAreTheLastToGo(t *testing.T) {
	plans := make([]plan, 3+maxRescued+7)
	for i := range plans {
		plans[i] = plan{"job", int64(i), int64(len(plans) + 2*i), nil}
	}
	p, err := read(overlapping(plans...), Options{}, budget{bars: 1e6, lanes: 3}, nil)
	require.NoError(t, err)
	assert.Contains(t, p.overview.LeftOut[0], "lacks 7 spans")
	found, err := p.describe([]int32{0})
	require.NoError(t, err)
	for _, span := range found[0].Slowest {
		bar := allBars(p.rows[span.Row].lane)[0]
		assert.Equal(t, []int64{span.Start, span.End}, []int64{bar.start, bar.end})
	}
}

func TestNamesakesThatFollowEachOtherShareABand(t *testing.T) {
	p, err := read(newScript(func(p *player) {
		for cycle := range int64(100) {
			for range 2 {
				p.track("marker")
				p.now = cycle * ms
				p.leaf("mark", us)
			}
		}
		p.track("GC")
		p.leaf("GC cycle", us)
	}), Options{}, serverBudget, nil)
	require.NoError(t, err)
	var bands []string
	for i, b := range p.overview.Bands {
		bands = append(bands, fmt.Sprint(b.Name, " ", b.Tracks, b.Rows, len(allBars(p.rows[i].lane))))
	}
	assert.Equal(t, []string{"GC 1 1 1", "marker 100 1 100", "marker 100 1 100"}, bands)
}

func TestCalendarTimesKeepTheirNanoseconds(t *testing.T) {
	h := handlerOf(t, newScript(func(p *player) {
		p.now = 1_800_000_000_000_000_001
		p.leaf("a", 3)
		p.leaf("a", 4)
	}), Options{})
	assert.EqualValues(t, 7, getJSON[overview](t, h, "/overview").End)
	strips := getJSON[[]strip](t, h, "/timeline?from=0&to=7&columns=100&row=0&rows=1")
	assert.Equal(t, []int64{0, 3, 0, 1, 3, 0, 0, 4, 0, 1, 4, 0}, strips[0].Bars)
}

func TestExtremeTimesEnd(t *testing.T) {
	track := &labels.Track{ID: 9, Loose: true}
	p, err := read(newScript(func(p *player) {
		for _, start := range []int64{math.MinInt64, -1, 0, 1, math.MaxInt64} {
			p.loose(track, "a", start, 0, nil)
			p.loose(track, "b", start, math.MaxInt64, nil)
		}
	}), Options{}, budget{bars: 1}, nil)
	require.NoError(t, err)
	var spans int64
	for _, r := range p.rows {
		for _, b := range allBars(r.lane) {
			spans += b.count
		}
	}
	assert.EqualValues(t, 10, spans)
}
