package tree_test

import (
	"slices"
	"strconv"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/timingview/timingview/internal/events"
	"github.com/timingview/timingview/internal/eventtest"
	"github.com/timingview/timingview/labels"
	"github.com/timingview/timingview/timing/tree"
)

func numberedRoots(from, to int) *tree.Tree {
	var f tree.Fold
	paths := labels.NewPaths()
	for i := from; i < to; i++ {
		f.End(&labels.Span{Path: paths.Child(labels.Root, strconv.Itoa(i))})
	}
	return f.Finish(labels.Info{Paths: paths})
}

func TestMergeFindsManySiblingsEvenAfterTheyAreSorted(t *testing.T) {
	var all tree.Tree
	for i := range 10 {
		all.Merge(numberedRoots(50*i, 50*i+100))
		slices.Reverse(all.Roots)
	}
	require.Len(t, all.Roots, 550)
	assert.Equal(t, []int64{1, 2, 1}, []int64{all.Find("0").Count, all.Find("275").Count, all.Find("549").Count})
}

func TestAFoldCanLeaveOutMarksAndHistograms(t *testing.T) {
	log := events.NewLog(labels.Info{})
	path := log.Info().Paths.Child(labels.Root, "a")
	log.End(&labels.Span{Path: path, Wall: 7, Iterations: 1})
	log.End(&labels.Span{Path: path, Wall: 7, Iterations: 1})
	log.Event(eventtest.Mark(new(labels.Track), 0, "a", 0))
	for _, lean := range []bool{false, true} {
		tr, err := (&tree.Fold{NoMarks: lean, NoHistograms: lean}).Of(log)
		require.NoError(t, err)
		_, known := tr.Find("a").Quantile(0.5)
		assert.Equal(t, !lean, known)
		assert.Equal(t, lean, tr.Marks.Count("a") == 0)
		assert.EqualValues(t, 7, tr.Find("a").PerIteration.Max)
	}
}

func TestFlatKeepsTheMetricsOfConcurrentRecursion(t *testing.T) {
	var f tree.Fold
	paths := labels.NewPaths()
	end := func(path labels.PathID, flags labels.Flags, cycles int64) {
		var v labels.Values
		v.Set(labels.Cycles, cycles, 0)
		f.End(&labels.Span{Path: path, Flags: flags, Values: &v})
	}
	outer := paths.Child(labels.Root, "sort")
	end(paths.Child(outer, "sort"), 0, 30)
	end(paths.Child(outer, "sort"), labels.Concurrent, 50)
	end(outer, 0, 100)
	assert.EqualValues(t, 150, f.Finish(labels.Info{Paths: paths}).Flat()[0].Measure(labels.Cycles).Total.Int64())
}
