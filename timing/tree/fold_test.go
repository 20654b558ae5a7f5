package tree_test

import (
	"strings"
	"testing"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/timingview/timingview/internal/events"
	"github.com/timingview/timingview/internal/eventtest"
	"github.com/timingview/timingview/labels"
	"github.com/timingview/timingview/timing/tree"
)

// filled returns a fold that holds something of every kind, and its source.
func filled(t *testing.T) (*tree.Fold, *events.Log) {
	log := source("!from a( 2 b( 4 ) ) !to c( 8 )", "3 !from 10 !to")
	log.Event(events.Gauge("heap", 9, 5))
	log.Event(events.Gauge("heap", 1, 7))
	log.Event(events.Note(labels.Note{Text: "lost", Name: "a", Count: 1}))
	f := new(tree.Fold)
	require.NoError(t, log.Replay(f))
	return f, log
}

func TestTheLastGaugeIsTheLatest(t *testing.T) {
	f, log := filled(t)
	assert.Equal(t, []tree.Gauge{{Name: "heap", Time: 9, Last: 5, Max: 7}}, f.Finish(log.Info()).Gauges)
}

func TestFinishLeavesTheFoldEmpty(t *testing.T) {
	f, log := filled(t)
	first := f.Finish(log.Info())
	assert.Equal(t, &tree.Tree{}, f.Finish(log.Info()))
	require.NoError(t, log.Replay(f))
	assert.Equal(t, treeOf(t, log), first)
}

func TestReplayGivesTheSameTree(t *testing.T) {
	f, log := filled(t)
	var again tree.Fold
	f.Replay(&again)
	assert.Equal(t, treeOf(t, log), again.Finish(log.Info()))
	assert.Equal(t, treeOf(t, log), f.Finish(log.Info()))
}

func TestCloneIsIndependent(t *testing.T) {
	f, log := filled(t)
	c := f.Clone()
	require.NoError(t, log.Replay(f))
	f.Event(events.Gauge("heap", 10, 100))
	assert.Equal(t, treeOf(t, log), c.Finish(log.Info()))
	assert.EqualValues(t, 2, f.Finish(log.Info()).Find("a", "b").Count)
}

// The sizes lie around a block of marks, which a clone shares.
func TestClonesAppendTheirOwnMarks(t *testing.T) {
	for _, size := range []int{5, 4095, 4096, 4097} {
		log := source(strings.Repeat("!from ", size))
		var f tree.Fold
		require.NoError(t, log.Replay(&f))
		folds := []*tree.Fold{&f, f.Clone(), f.Clone()}
		for i, f := range folds {
			f.Event(eventtest.Mark(&labels.Track{ID: 1}, 0, "to", int64(i)))
		}
		for i, f := range folds {
			sum, pairs, err := f.Finish(log.Info()).Marks.Between("from", "to")
			require.NoError(t, err)
			assert.Equal(t, time.Duration(i), sum)
			assert.EqualValues(t, 1, pairs)
		}
	}
}

func TestResetKeepsChosenPaths(t *testing.T) {
	f, log := filled(t)
	f.Reset(func(path labels.PathID) bool { return log.Info().Paths.Name(path) == "b" })
	kept := f.Clone().Finish(log.Info())
	assert.Equal(t, []string{"a x0 0 self 0", "a/b x1 4 self 4"}, lines(kept))
	assert.Empty(t, kept.Marks.Names())
	assert.Empty(t, kept.Notes())

	require.NoError(t, log.Replay(f))
	assert.Equal(t, []string{"a x1 6 self 2", "a/b x2 8 self 8", "c x1 8 self 8"}, lines(f.Finish(log.Info())))
}

func TestTotalsAddToSpans(t *testing.T) {
	log := source("a( 2 )")
	log.Event(events.Totals(log.Info().Paths.Child(labels.Root, "a"), &labels.Stats{Count: 10, Wall: 100, Self: 50}))
	assert.Equal(t, []string{"a x11 102 self 52"}, lines(treeOf(t, log)))
}

func TestAKnownPathCostsNoMemory(t *testing.T) {
	var f tree.Fold
	span := &labels.Span{Path: 1, Wall: 1000, Iterations: 1}
	many := func() {
		for range 1000 {
			f.End(span)
		}
	}
	assert.Zero(t, testing.AllocsPerRun(10, many))
}

func TestResetWithoutAChoiceKeepsNothing(t *testing.T) {
	f, log := filled(t)
	f.AllMarks = true
	f.Reset(nil)
	assert.Empty(t, f.Finish(log.Info()).Roots)
	assert.True(t, f.AllMarks)
}

func TestReplayTotalsOnlyCountsMarks(t *testing.T) {
	f, log := filled(t)
	var again tree.Fold
	f.ReplayTotals(&again)
	tr := again.Finish(log.Info())
	assert.Equal(t, lines(treeOf(t, log)), lines(tr))
	assert.Empty(t, tr.Marks.Names())
	assert.Contains(t, eventtest.Bare(tr.Notes()), labels.Note{Text: "marks were not kept, and are missing from reports", Count: 4})
}
