package timing_test

import (
	"context"
	"os"
	"path/filepath"
	"strings"
	"testing"

	"github.com/stretchr/testify/require"

	"github.com/timingview/timingview/labels"
	"github.com/timingview/timingview/timing"
	"github.com/timingview/timingview/timing/tracefile"
	"github.com/timingview/timingview/timing/tree"
)

const smallestRing, smallestCap = 1 << 20, 2 << 20

func fileOptions(kind string) []timing.Option {
	if kind == "ring" {
		return []timing.Option{timing.WithRing(smallestRing)}
	}
	if kind == "capped" {
		return []timing.Option{timing.WithCap(smallestCap)}
	}
	return nil
}

func eachFileKind(t *testing.T, test func(t *testing.T, kind string)) {
	for _, kind := range []string{"growing", "ring"} {
		t.Run(kind, func(t *testing.T) { test(t, kind) })
	}
}

func tracePath(t testing.TB) string { return filepath.Join(t.TempDir(), "trace.bin") }

// fileTree folds a file, and unlike read does not keep it open.
func fileTree(t testing.TB, path string) *tree.Tree {
	t.Helper()
	file, err := os.Open(path)
	require.NoError(t, err)
	defer file.Close()
	f, err := tracefile.Open(file, size(t, path))
	require.NoError(t, err)
	folded, err := tree.Of(f)
	require.NoError(t, err)
	return folded
}

func countAt(t *tree.Tree, path ...string) int64 {
	if n := t.Find(path...); n != nil {
		return n.Count
	}
	return 0
}

func countAll(t *tree.Tree) (count int64) {
	for n := range t.All() {
		count += n.Count
	}
	return count
}

// noteSum adds up the notes that contain text.
func noteSum(t *tree.Tree, text string) (count int64) {
	for _, n := range t.Notes() {
		if strings.Contains(n.Text, text) {
			count += n.Count
		}
	}
	return count
}

func requireOnlyNotes(t testing.TB, got *tree.Tree, allowed ...string) {
	t.Helper()
	for _, n := range got.Notes() {
		known := false
		for _, text := range allowed {
			known = known || strings.Contains(n.Text, text)
		}
		require.True(t, known, "unexpected note: %v", n)
	}
}

func spin(track *timing.Track, name string, spans int) {
	for range spans {
		track.Begin(name).End()
	}
}

// mixedSpans writes three spans a round, one by each way that events take.
func mixedSpans(rec *timing.Recorder, track *timing.Track, rounds int) {
	ctx := timing.NewContext(context.Background(), rec)
	for i := range rounds {
		track.Begin("plain").End()
		track.Begin("attrs", labels.Int("i", i), labels.String("s", "some text")).End()
		_, s := timing.Start(ctx, "context")
		s.End()
	}
}
