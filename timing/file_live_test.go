//go:build linux || darwin || freebsd

package timing_test

import (
	"fmt"
	"strings"
	"sync"
	"sync/atomic"
	"testing"

	"github.com/stretchr/testify/require"

	"github.com/timingview/timingview/internal/eventtest"
	"github.com/timingview/timingview/labels"
	"github.com/timingview/timingview/timing/tree"
)

func TestReadWhileBeingWritten(t *testing.T) {
	t.Parallel()
	for range scale(1, 10) {
		eachFileKind(t, readWhileBeingWritten)
	}
}

func readWhileBeingWritten(t *testing.T, kind string) {
	const tracks, burst = 4, 100
	rec := create(t, fileOptions(kind)...)
	var recorded atomic.Int64
	var running atomic.Int32
	var writers sync.WaitGroup
	defer writers.Wait()
	running.Store(tracks)
	for id := range tracks {
		writers.Go(func() {
			defer running.Add(-1)
			track := rec.WallTrack("busy")
			defer track.Close()
			defer track.Begin("root").End()
			for round := range scale(100, 600) {
				spin(track, fmt.Sprint("name ", id, " ", round/6), 10*burst)
				mixedSpans(rec, track, burst)
				recorded.Add(13 * burst)
				if round%20 == id {
					rec.Events() // seals the chunks
				}
			}
		})
	}
	counts := map[string]int64{}
	for running.Load() > 0 {
		before := recorded.Load()
		got := fileTree(t, rec.Path())
		requireOnlyNotes(t, got, "still being recorded", "still open")
		require.GreaterOrEqual(t, countAll(got), before)
		require.LessOrEqual(t, countAll(got), recorded.Load()+tracks*(13*burst+1))
		requireNoFall(t, counts, got)
	}
	require.Equal(t, []labels.Note{{Text: "the file is still being recorded"}}, eventtest.Bare(fileTree(t, rec.Path()).Notes()))
	require.NoError(t, rec.Close())
	got := fileTree(t, rec.Path())
	require.Empty(t, got.Notes())
	require.Equal(t, recorded.Load()+tracks, countAll(got))
	requireSameTree(t, rec.Snapshot(), got)
}

func requireNoFall(t *testing.T, counts map[string]int64, got *tree.Tree) {
	seen := 0
	for n := range got.All() {
		path := strings.Join(n.Path(), "/")
		require.NotContains(t, path, "(unknown)")
		require.GreaterOrEqual(t, n.Count, counts[path], path)
		counts[path] = n.Count
		seen++
	}
	require.Len(t, counts, seen, "a path has gone")
}
