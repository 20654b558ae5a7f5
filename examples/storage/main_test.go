package main

import (
	"strings"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/timingview/timingview/timing"
)

func TestTheLibrarysSpansNest(t *testing.T) {
	rec := timing.New()
	timing.SetDefault(rec)
	defer timing.SetDefault(nil)
	require.NoError(t, run())

	got, counts := rec.Snapshot(), map[string]int64{}
	for n := range got.All() {
		counts[strings.Join(n.Path(), "/")] = n.Count
	}
	const all = clients * commits
	compactions := counts["commit/compact"]
	assert.Positive(t, compactions)
	assert.Equal(t, map[string]int64{
		"get": all * rowsPerCommit, "commit": all, "commit/encode": all, "commit/write": all, "commit/fsync": all,
		"commit/compact": compactions, "commit/compact/encode": compactions, "commit/compact/write": compactions,
		"commit/compact/fsync": compactions,
	}, counts)
	assert.Empty(t, got.Notes())
}
