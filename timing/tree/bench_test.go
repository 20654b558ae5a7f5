package tree_test

import (
	"fmt"
	"runtime"
	"strconv"
	"testing"

	"github.com/stretchr/testify/assert"

	"github.com/timingview/timingview/labels"
	"github.com/timingview/timingview/timing/tree"
)

// bytesAPath returns the heap that a tree of many paths keeps, for each.
func bytesAPath(spansAPath int, histograms bool) float64 {
	const size = 100_000
	paths := labels.NewPaths()
	for i := range size {
		paths.Child(labels.PathID(i/1000), strconv.Itoa(i))
	}
	heap := func() float64 {
		var m runtime.MemStats
		runtime.GC()
		runtime.ReadMemStats(&m)
		return float64(m.HeapAlloc)
	}
	before, fold := heap(), tree.Fold{NoHistograms: !histograms}
	for i := range int64(size * spansAPath) {
		wall := 1000 + i%9973
		fold.End(&labels.Span{Path: labels.PathID(1 + i%size), Wall: wall, Self: wall, CPU: wall, SelfCPU: wall, Iterations: 1})
	}
	t := fold.Finish(labels.Info{Paths: paths})
	defer runtime.KeepAlive([]any{t, paths})
	return (heap() - before) / size
}

func TestATreeIsSmall(t *testing.T) {
	assert.Less(t, bytesAPath(1, true), 124.0)
	assert.Less(t, bytesAPath(10, false), 124.0)
}

func BenchmarkTreeSize(b *testing.B) {
	for _, histograms := range []bool{false, true} {
		for _, spans := range []int{1, 10} {
			b.Run(fmt.Sprintf("histograms=%v/spans=%d", histograms, spans), func(b *testing.B) {
				for b.Loop() {
					b.ReportMetric(bytesAPath(spans, histograms), "B/path")
				}
			})
		}
	}
}
