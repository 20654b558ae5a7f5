package gotrace_test

import (
	"os"
	"os/exec"
	"path/filepath"
	"runtime/trace"
	"strconv"
	"testing"

	"github.com/stretchr/testify/require"

	"github.com/timingview/timingview/timing/tree"
)

// BenchmarkRegions folds a trace of regions, beside the Go tool reading it.
func BenchmarkRegions(b *testing.B) {
	for _, regions := range []int{100_000, 1_000_000} {
		data := traced(b, func() {
			for range regions / 2 {
				outer := trace.StartRegion(b.Context(), "outer")
				trace.StartRegion(b.Context(), "inner").End()
				outer.End()
			}
		})
		measure := func(name string, read func(*testing.B)) {
			b.Run(strconv.Itoa(regions)+"/"+name, func(b *testing.B) {
				for b.Loop() {
					read(b)
				}
				b.ReportMetric(float64(b.Elapsed())/float64(b.N*regions), "ns/region")
			})
		}
		measure("gotrace", func(b *testing.B) {
			_, err := tree.Of(open(b, data))
			require.NoError(b, err)
		})

		path := filepath.Join(b.TempDir(), "regions.trace")
		require.NoError(b, os.WriteFile(path, data, 0o600))
		require.NoError(b, exec.Command("go", "tool", "-n", "trace").Run(), "building the tool")
		measure("go-tool-trace", func(b *testing.B) {
			require.NoError(b, exec.Command("go", "tool", "trace", "-pprof=sched", path).Run())
		})
	}
}
