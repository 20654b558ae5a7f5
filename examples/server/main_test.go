package main

import (
	"path/filepath"
	"strings"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/timingview/timingview/labels"
	"github.com/timingview/timingview/timing/input"
	"github.com/timingview/timingview/timing/tree"
)

func TestEachProblemShows(t *testing.T) {
	const requests = 48
	path := filepath.Join(t.TempDir(), "trace.bin")
	var out strings.Builder
	require.NoError(t, run(path, requests, &out))
	assert.Equal(t, "recorded 144 requests in "+path+"\n", out.String())

	file, err := input.Open(path, input.Options{})
	require.NoError(t, err)
	defer file.Close()
	tr, err := tree.Of(file)
	require.NoError(t, err)

	self := func(n *tree.Node, m labels.Metric) int64 {
		stats := n.Measure(m)
		assert.EqualValues(t, requests, stats.Count, "spans of %s with %v", n.Name, m)
		return stats.Self.Int64()
	}
	enqueue, count := tr.Find("GET /report", "enqueue"), tr.Find("POST /vote", "count")
	assert.Positive(t, self(enqueue, labels.BlockedChannel))
	assert.Positive(t, self(count, labels.BlockedMutex))
	assert.Positive(t, self(tr.Find("GET /report", "render"), labels.BlockedSleep))
	assert.Positive(t, self(tr.Find("GET /search", "match"), labels.GCAssist))
	assert.Positive(t, tr.Total("GC cycle"))
}
