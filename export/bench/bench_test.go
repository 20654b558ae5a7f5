package bench_test

import (
	"strings"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
	"golang.org/x/perf/benchfmt"

	"github.com/timingview/timingview/export/bench"
	"github.com/timingview/timingview/export/internal/fixture"
	"github.com/timingview/timingview/labels"
	"github.com/timingview/timingview/timing/tree"
)

func export(t *testing.T, src labels.Source) string {
	var direct, viaTree strings.Builder
	require.NoError(t, bench.WriteSource(&direct, src))
	tr, err := tree.Of(src)
	require.NoError(t, err)
	require.NoError(t, bench.Write(&viaTree, tr))
	assert.Equal(t, direct.String(), viaTree.String())
	return direct.String()
}

func TestPerIteration(t *testing.T) {
	trace := fixture.New()
	k := trace.Track("vm").Begin("run").Leaf("run", 1, 1).Begin("add").Run(300, 450)
	k.Measure(labels.Cycles, 900)
	k.Measure(labels.Blocked, 100)
	k.End(func(s *labels.Span) { s.Iterations = 100 })
	k.Leaf("step", 4, 6).Begin("step").Run(70, 70).End(fixture.Flag(labels.Open))
	k.WallOnly = true
	k.Leaf("read", 0, 8).End(fixture.Flag(labels.Open))
	assert.Equal(t, `BenchmarkSpan/run/run	1	1 ns/op	1 cpu-ns/op	1 self-ns/op
BenchmarkSpan/run/add	100	4.5 ns/op	3 cpu-ns/op	4.5 self-ns/op	9 cycles/op	1 blocked-ns/op
BenchmarkSpan/run/step	1	6 ns/op
BenchmarkSpan/run/read	1	8 ns/op	8 self-ns/op
`, export(t, trace))
}

func TestBenchstatReadsEveryName(t *testing.T) {
	trace := fixture.New()
	k := trace.Track("vm")
	for _, name := range []string{"load <a>", "a b", "a_b", "a\u00a0b", "a/b", "", "x\ny", "\xff"} {
		k.Leaf(name, 1, 2)
	}
	var names []string
	for r := benchfmt.NewReader(strings.NewReader(export(t, trace)), "bench.txt"); r.Scan(); {
		result, ok := r.Result().(*benchfmt.Result)
		require.True(t, ok, "%v", r.Result())
		cpu, _ := result.Value("cpu-sec/op")
		assert.InDelta(t, 1e-9, cpu, 1e-15)
		names = append(names, strings.TrimPrefix(result.Name.String(), "Span/"))
	}
	assert.Equal(t, []string{"load_<a>", "a_b#2", "a_b", "a_b#3", `a\x2fb`, "(unnamed)", `x\ny`, `\xff`}, names)
}
