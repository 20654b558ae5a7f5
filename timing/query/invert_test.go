package query

import (
	"testing"

	"github.com/stretchr/testify/require"

	"github.com/timingview/timingview/internal/events"
	"github.com/timingview/timingview/labels"
	"github.com/timingview/timingview/timing/tree"
)

func TestInvertCountsOverflowOnce(t *testing.T) {
	log := events.NewLog(labels.Info{})
	paths := log.Info().Paths
	log.Event(events.Totals(paths.Child(paths.Child(labels.Root, "a"), labels.Overflow), &labels.Stats{Count: 3, Wall: 9, Self: 9}))
	inverted, err := tree.Of(Filter(log, Options{Invert: true}))
	require.NoError(t, err)
	notes := inverted.Notes()
	require.Len(t, notes, 1)
	require.EqualValues(t, 3, notes[0].Count)
}
