package timing_test

import (
	"context"
	"strings"
	"sync"
	"testing"

	"github.com/stretchr/testify/require"

	"github.com/timingview/timingview/labels"
	"github.com/timingview/timingview/timing"
	"github.com/timingview/timingview/timing/tree"
)

// occurrences is a sink that keeps each span as it ends.
type occurrences struct {
	labels.Discard
	spans []labels.Span
}

func (o *occurrences) End(s *labels.Span) { o.spans = append(o.spans, s.Clone()) }

func spansOf(t testing.TB, src labels.Source) []labels.Span {
	t.Helper()
	var o occurrences
	require.NoError(t, src.Replay(&o))
	return o.spans
}

func requireOutline(t testing.TB, got *tree.Tree, want ...string) {
	t.Helper()
	require.Equal(t, want, outline(got))
}

// requireSane checks what holds of any tree, on any clock.
func requireSane(t testing.TB, got *tree.Tree) {
	t.Helper()
	for n := range got.All() {
		require.True(t, 0 <= n.Self && n.Self <= n.Wall && labels.Unknown <= n.CPU && n.CPU <= n.Wall && labels.Unknown <= n.SelfCPU,
			"%v: %+v", n.Path(), sumsOf(got))
	}
}

// finishedCounts returns how many spans have ended on each path.
func finishedCounts(got *tree.Tree) map[string]int64 {
	counts := map[string]int64{}
	for path, s := range sumsOf(got) {
		if s.Count > s.Open {
			counts[path] = s.Count - s.Open
		}
	}
	return counts
}

// elsewhere runs f on another goroutine, and waits for it.
func elsewhere(f func()) {
	var wg sync.WaitGroup
	wg.Go(f)
	wg.Wait()
}

func background(rec *timing.Recorder) context.Context {
	return timing.NewContext(context.Background(), rec)
}

// padding fills a recorder's history in few spans.
var padding = labels.String("padding", strings.Repeat("x", 4000))

// fillHistory records so many bytes of spans named "filler".
func fillHistory(track *timing.Track, bytes int) {
	for range bytes / 4000 {
		track.Begin("filler", padding).End()
	}
}

// pastHistory is enough bytes for a recorder in memory to have folded all that
// came before, however far its background work lags.
const pastHistory = 13 << 20
