package tree_test

import (
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/timingview/timingview/timing/tree"
)

func TestAskingAfterMarks(t *testing.T) {
	tr := fold(t, "1 !b 2 !a 40 !b", "5 !b")
	assert.Empty(t, tr.Roots)
	assert.Equal(t, []string{"b", "a"}, tr.Marks.Names())
	assert.EqualValues(t, 3, tr.Marks.Count("b"))
	assert.Zero(t, tr.Marks.Count("c"))
	at, ok := tr.Marks.At("b")
	assert.True(t, ok)
	assert.EqualValues(t, 43, at)
	_, ok = tr.Marks.At("c")
	assert.False(t, ok)
}

func TestBetween(t *testing.T) {
	for name, c := range map[string]struct {
		scripts    []string
		sum, pairs int64
	}{
		"once":                      {[]string{"1 !a 2 !x 4 !b"}, 6, 1},
		"at one instant":            {[]string{"!a !b"}, 0, 1},
		"a loop":                    {[]string{"!a 1 !b 10 !a 2 !b 10 !a 4 !b"}, 7, 3},
		"the latest from":           {[]string{"!a 10 !a 1 !b"}, 1, 1},
		"the latest unpaired from":  {[]string{"!a 10 !a 1 !b 100 !b"}, 112, 2},
		"a from pairs once":         {[]string{"!b !a 1 !b 10 !b"}, 1, 1},
		"tracks pair their own":     {[]string{"!a 10 !b", "1 !a 1 !a 100 !b"}, 110, 2},
		"across tracks":             {[]string{"5 !b 20 !b", "!a 20 !a"}, 10, 2},
		"across tracks, at once":    {[]string{"5 !b", "5 !a"}, 0, 1},
		"across and within":         {[]string{"!a 100 !b", "1 !a", "3 !b"}, 102, 2},
		"no from":                   {[]string{"!b"}, 0, 0},
		"no to":                     {[]string{"!a"}, 0, 0},
		"backwards":                 {[]string{"!b 1 !a"}, 0, 0},
		"backwards, at one instant": {[]string{"!b !a"}, 0, 0},
	} {
		sum, pairs, err := fold(t, c.scripts...).Marks.Between("a", "b")
		assert.Equal(t, [2]int64{c.sum, c.pairs}, [2]int64{int64(sum), pairs}, name)
		if c.pairs == 0 {
			assert.ErrorIs(t, err, tree.ErrNoPair, name)
		} else {
			assert.NoError(t, err, name)
		}
	}
}

func TestBetweenAMarkAndItself(t *testing.T) {
	sum, pairs, err := fold(t, "1 !frame 16 !frame 17 !frame", "!frame").Marks.Between("frame", "frame")
	require.NoError(t, err)
	assert.Equal(t, [2]int64{33, 2}, [2]int64{int64(sum), pairs})
}

func TestPairsNeverCrossRecordings(t *testing.T) {
	tr := fold(t, "!a 1 !b 50 !a")
	tr.Merge(fold(t, "!c 100 !b !a 2 !b"))
	sum, pairs, err := tr.Marks.Between("a", "b")
	require.NoError(t, err)
	assert.Equal(t, [2]int64{3, 2}, [2]int64{int64(sum), pairs})
	assert.Equal(t, []string{"a", "b", "c"}, tr.Marks.Names())
	assert.EqualValues(t, 3, tr.Marks.Count("a"))
}

func TestReport(t *testing.T) {
	marks := fold(t, "!start 1 !a 10 !b 20 !c 2 !a 30 !b 4 !stop").Marks
	rows := []tree.Interval{{"load", "a", "b"}, {"missing", "b", "nowhere"}, {"run", "b", "c"}}
	laps := []tree.Lap{{"load", 40, 2}, {"run", 20, 1}}
	for total, rest := range map[tree.Interval][]tree.Lap{
		{}:                          nil,
		{"all", "start", "nowhere"}: nil,
		{"", "start", "stop"}:       {{"overhead", 7, 0}, {"total", 67, 1}},
		{"part", "start", "c"}:      {{"overhead", -29, 0}, {"part", 31, 1}},
	} {
		got, err := marks.Report(rows, total)
		require.NoError(t, err)
		assert.Equal(t, append(laps[:2:2], rest...), got, total)
	}
}
