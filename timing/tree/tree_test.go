package tree_test

import (
	"io"
	"math/rand/v2"
	"slices"
	"strings"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/timingview/timingview/internal/caps"
	"github.com/timingview/timingview/internal/events"
	"github.com/timingview/timingview/internal/eventtest"
	"github.com/timingview/timingview/labels"
	"github.com/timingview/timingview/timing/tree"
)

func TestTree(t *testing.T) {
	tr := fold(t, "gc( 2 sweep( 4 ) mark( roots( 6 ) roots( 8 ) ) ) alloc( 10 ) gc( 20 )", "gc/mark: worker( 100 )")
	assert.Equal(t, []string{
		"gc x2 40 self 22",
		"gc/sweep x1 4 self 4",
		"gc/mark x1 14 self 0",
		"gc/mark/roots x2 14 self 14",
		"gc/mark/worker x1 100 self 100",
		"alloc x1 10 self 10",
	}, lines(tr))

	roots := tr.Find("gc", "mark", "roots")
	assert.Equal(t, 3, len(roots.Path()))
	assert.Same(t, tr.Find("gc", "mark"), roots.Parent)
	assert.Equal(t, labels.Spread{Iterations: 2, Sum: 14, Min: 6, Max: 8}, roots.PerIteration)
	assert.EqualValues(t, 1, tr.Find("gc", "mark", "worker").Flagged(labels.Concurrent))
	assert.Nil(t, tr.Find())
	assert.Nil(t, tr.Find("gc", "roots"))
	assert.Equal(t, labels.Metrics(1<<labels.Cycles), tr.Metrics())
}

func TestEmptyTree(t *testing.T) {
	for _, tr := range []*tree.Tree{{}, fold(t)} {
		assert.Empty(t, lines(tr))
		assert.Empty(t, tr.Flat())
		assert.Empty(t, tr.Notes())
		assert.Empty(t, tr.Marks.Names())
		assert.Zero(t, tr.Metrics())
	}
}

func TestAncestorsWithoutSpansAreUnknown(t *testing.T) {
	tr := fold(t, "a/b: c( 2 )")
	assert.Equal(t, []string{"a x0 0 self 0", "a/b x0 0 self 0", "a/b/c x1 2 self 2"}, lines(tr))
	assert.False(t, tr.Find("a").HasCPU())
}

func TestAllStopsEarly(t *testing.T) {
	var names []string
	for n := range fold(t, "a( b( c( ) ) ) d( )").All() {
		if names = append(names, n.Name); n.Name == "b" {
			break
		}
	}
	assert.Equal(t, []string{"a", "b"}, names)
}

type unreadable struct{ labels.Source }

func (unreadable) Replay(labels.Sink) error { return io.ErrUnexpectedEOF }

func TestOfReportsAFailedRead(t *testing.T) {
	_, err := tree.Of(unreadable{})
	assert.ErrorIs(t, err, io.ErrUnexpectedEOF)
}

func TestDeepestTree(t *testing.T) {
	const depth = caps.MaxDepth
	tr := fold(t, strings.Repeat("f( 2 ", depth)+strings.Repeat(") ", depth))
	var merged tree.Tree
	merged.Merge(tr)
	merged.Merge(tr)
	leaf := merged.Find(slices.Repeat([]string{"f"}, depth)...)
	require.NotNil(t, leaf)
	assert.Len(t, leaf.Path(), depth)
	assert.Equal(t, []string{"f x20000 40000 self 40000"}, rows(&merged))
	assert.Empty(t, merged.Notes())
}

func TestMergeEqualsOneFold(t *testing.T) {
	rng := rand.New(rand.NewPCG(1, 1))
	for range 100 {
		scripts := []string{randomScript(rng), randomScript(rng), randomScript(rng)}
		var merged tree.Tree
		var parts []*tree.Tree
		for _, script := range scripts {
			parts = append(parts, fold(t, script))
			merged.Merge(parts[len(parts)-1])
		}
		require.Equal(t, lines(fold(t, scripts...)), lines(&merged))
		for i, part := range parts {
			require.Equal(t, fold(t, scripts[i]), part, "the argument is unchanged")
		}
	}
}

func TestMergeOfTheRest(t *testing.T) {
	var merged tree.Tree
	for i, program := range []string{"first", "second"} {
		log := events.NewLog(labels.Info{Program: program})
		log.Event(events.Note(labels.Note{Text: "lost", Count: 2}))
		log.Event(events.Gauge("heap", int64(i), int64(10-i)))
		merged.Merge(treeOf(t, log))
	}
	assert.Equal(t, labels.Info{Program: "first"}, merged.Info)
	assert.Equal(t, []labels.Note{{Text: "lost", Count: 4}}, eventtest.Bare(merged.Notes()))
	assert.Equal(t, []tree.Gauge{{Name: "heap", Time: 1, Last: 9, Max: 10}}, merged.Gauges)
}

func TestSpansPastTheDepthCapCountOnce(t *testing.T) {
	const depth = caps.MaxDepth + 100
	tr := fold(t, strings.Repeat("f( ", depth)+"10 "+strings.Repeat(") ", depth))
	assert.Equal(t, []string{"f x10000 10 self 0", "(overflow) x100 10 self 10"}, rows(tr))
	overflow := tr.Flat()[1]
	assert.Equal(t, [2]int64{5, 30}, [2]int64{overflow.CPU, overflow.Measure(labels.Cycles).Total.Int64()})
}
