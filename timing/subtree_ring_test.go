package timing_test

import (
	"testing"

	"github.com/stretchr/testify/require"

	"github.com/timingview/timingview/timing"
)

// A slow writer's chunk lies in an old segment, and has old ids. A ring folds it while it
// still has the chunks of newer spans' parents.
func TestASubtreeSaysThatARingHasFoldedASlowDescendant(t *testing.T) {
	needMappedFiles(t)
	rec := create(t, fileOptions("ring")...)
	for range 2000 { // so that the lane has a large chunk
		_, s := timing.Start(background(rec), "early")
		s.End()
	}
	main := rec.WallTrack("main")
	var tops []timing.Span
	for range 40 {
		fillHistory(main, 20<<10)
		top := main.Begin("top")
		_, child := timing.Start(top.Context(background(rec)), "child")
		child.End()
		top.End()
		tops = append(tops, top)
	}
	for _, top := range tops {
		if got := fold(t, top.Subtree()); countAt(got, "top", "child") != 1 {
			require.Contains(t, notes(got), "too old or too large")
		}
	}
}
