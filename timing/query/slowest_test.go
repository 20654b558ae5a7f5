package query

import (
	"cmp"
	"slices"
	"strings"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/timingview/timingview/labels"
)

func TestSlowest(t *testing.T) {
	programs(t, func(t *testing.T, p *program) {
		want := slices.DeleteFunc(slices.Clone(p.calls), func(c *call) bool { return c.name != "a" })
		slices.SortFunc(want, func(a, b *call) int { return cmp.Or(cmp.Compare(b.Wall, a.Wall), earlier(&a.Span, &b.Span)) })
		want = want[:min(len(want), 5)]
		got, err := Slowest(p, "a", 5)
		if len(want) == 0 {
			require.ErrorIs(t, err, ErrNoSpan)
			return
		}
		require.NoError(t, err)
		require.Len(t, got, len(want))
		var roots []labels.Span
		for i, c := range want {
			assert.Equal(t, c.Span, got[i].Span)
			assert.Equal(t, c.path(), "/"+strings.Join(got[i].Path, "/"))
			assert.True(t, i == 0 || got[i-1].Span.Wall >= c.Wall)
			roots = append(roots, c.Span)
		}

		// With little room some subtrees stream, and the rest take turns in memory.
		cramped, err := subtrees(p, roots, 12, func(*labels.Span) {})
		require.NoError(t, err)
		for i, c := range want {
			subtree := sums{}.addAll("", []*call{c}, plainName)
			assert.Equal(t, subtree, sumsOf(t, got[i]))
			assert.Equal(t, subtree, sumsOf(t, cramped[i]))
			events := check(t, got[i])
			assert.Equal(t, c.Attrs, events.spans[c.ID].Attrs)
			assert.Len(t, check(t, cramped[i]).marks, len(events.marks))
			outside := func(m labels.Event) bool { return events.spans[m.Span].ID == 0 }
			assert.Len(t, events.marks, len(slices.DeleteFunc(replay(t, p).marks, outside)))
		}
	})
}

func TestSlowestPrefersTheEarlierOfEquals(t *testing.T) {
	got, err := Slowest(fanOut(), "query", 1)
	require.NoError(t, err)
	assert.EqualValues(t, 10, got[0].Span.Start)
}

func TestSlowestErrors(t *testing.T) {
	_, err := Slowest(fanOut(), "nothing", 1)
	assert.ErrorIs(t, err, ErrNoSpan)
	_, err = Slowest(summed(t, fanOut(), all), "query", 1)
	assert.ErrorIs(t, err, ErrOnlySums)
	_, err = Slowest(fanOut(), "query", 0)
	assert.EqualError(t, err, "cannot list 0 occurrences")
}

type replayCounter struct {
	labels.Source
	replays int
}

func (c *replayCounter) Replay(sink labels.Sink) error {
	c.replays++
	return c.Source.Replay(sink)
}

func TestSlowestReadsSmallSubtreesWithoutMoreReplays(t *testing.T) {
	src := &replayCounter{Source: fanOut()}
	got, err := Slowest(src, "query", 5)
	require.NoError(t, err)
	for _, o := range got {
		assert.NotEmpty(t, sumsOf(t, o))
	}
	assert.Equal(t, 3, src.replays)
}
