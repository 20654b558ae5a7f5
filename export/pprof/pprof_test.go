package pprof_test

import (
	"bytes"
	"io"
	"os"
	"os/exec"
	"path/filepath"
	"runtime"
	"slices"
	"strconv"
	"strings"
	"testing"

	"github.com/google/pprof/profile"
	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/timingview/timingview/export/internal/fixture"
	"github.com/timingview/timingview/export/pprof"
	"github.com/timingview/timingview/labels"
	"github.com/timingview/timingview/timing/tree"
)

func fold(t *testing.T, src labels.Source) *tree.Tree {
	tr, err := tree.Of(src)
	require.NoError(t, err)
	return tr
}

func parse(t *testing.T, src labels.Source) *profile.Profile {
	var buf bytes.Buffer
	require.NoError(t, pprof.WriteSource(&buf, src))
	p, err := profile.Parse(&buf)
	require.NoError(t, err)
	return p
}

func types(p *profile.Profile) (names []string) {
	for _, st := range p.SampleType {
		names = append(names, st.Type+"/"+st.Unit)
	}
	return names
}

// byPath sums the samples of each path.
func byPath(p *profile.Profile) map[string][]int64 {
	sums := map[string][]int64{}
	for _, s := range p.Sample {
		var names []string
		for _, l := range slices.Backward(s.Location) {
			names = append(names, l.Line[0].Function.Name)
		}
		path := strings.Join(names, "/")
		if sums[path] == nil {
			sums[path] = make([]int64, len(s.Value))
		}
		for i, v := range s.Value {
			sums[path][i] += v
		}
	}
	return sums
}

func TestSamples(t *testing.T) {
	trace := fixture.Collector()
	trace.Summed(10, 1, 3, "gc", "old")
	want := map[string][]int64{
		"gc":            {1, 1e6, 1e6, 0},
		"gc/mark":       {1, 1e6, 5e6, 4e6},
		"gc/mark/drain": {1, 3e6, 4e6, 1e6},
		"gc/sweep":      {2, 3e6, 3e6, 0},
		"gc/old":        {10, 10, 30, 20},
	}
	p := parse(t, trace)
	assert.Equal(t, []string{"calls/count", "cpu/nanoseconds", "wall/nanoseconds", "off_cpu/nanoseconds"}, types(p))
	assert.Equal(t, want, byPath(p))
	assert.Equal(t, []string{"marker"}, p.Sample[0].Label["track"])
	assert.Equal(t, fixture.Start.UnixNano(), p.TimeNanos)
	assert.Empty(t, p.Comments)

	var buf bytes.Buffer
	require.NoError(t, pprof.Write(&buf, fold(t, trace)))
	p, err := profile.Parse(&buf)
	require.NoError(t, err)
	assert.Equal(t, want, byPath(p))
}

func TestRandomProgramsMatchTheTree(t *testing.T) {
	for seed := range uint64(20) {
		trace := fixture.Random(seed, 5)
		got := byPath(parse(t, trace))
		for n := range fold(t, trace).All() {
			path := strings.Join(n.Path(), "/")
			require.Equal(t, []int64{n.Count, max(n.SelfCPU, 0), n.Self}, got[path][:3], "seed %d, %s", seed, path)
		}
	}
}

func TestUnknownIsNotZero(t *testing.T) {
	trace := fixture.New()
	io := trace.Track("io")
	io.WallOnly = true
	io.Leaf("read", 0, 50)
	assert.Equal(t, []string{"calls/count", "wall/nanoseconds"}, types(parse(t, trace)))

	k := trace.Track("vm").Begin("run").Run(5, 7)
	k.Measure(labels.Cycles, 900)
	k.Measure(labels.Blocked, 2)
	k.End()
	p := parse(t, trace)
	assert.Equal(t, []string{"cycles/count", "blocked/nanoseconds"}, types(p)[4:])
	assert.Equal(t, map[string][]int64{"read": {1, 0, 50, 0, 0, 0}, "run": {1, 5, 7, 2, 900, 2}}, byPath(p))
	assert.Equal(t, []string{"Not measured for 1 spans: cpu, off_cpu, cycles, blocked"}, p.Comments)
}

func TestAwkwardNames(t *testing.T) {
	trace := fixture.New()
	trace.Track("\xfe").Leaf("", 1, 1).Leaf("\xff", 1, 2).Leaf("\xfe", 1, 3).Leaf("\x1b[2J", 1, 4)
	assert.Equal(t, map[string][]int64{
		"(unnamed)": {1, 1, 1, 0}, `\xff`: {1, 1, 2, 1}, `\xfe`: {1, 1, 3, 2}, `\x1b[2J`: {1, 1, 4, 3},
	}, byPath(parse(t, trace)))
	require.NoError(t, pprof.Write(io.Discard, &tree.Tree{}))
}

func TestWriteSince(t *testing.T) {
	before, after := fixture.New(), fixture.New()
	before.Track("vm").Begin("run").Leaf("idle", 1, 1).Leaf("step", 2, 3).Run(1, 1).End(fixture.Flag(labels.Open))
	after.Track("vm").Begin("run").Leaf("idle", 1, 1).Leaf("step", 2, 3).Leaf("step", 4, 9).Run(3, 3).End()
	var buf bytes.Buffer
	require.NoError(t, pprof.WriteSince(&buf, fold(t, before), fold(t, after)))
	p, err := profile.Parse(&buf)
	require.NoError(t, err)
	assert.Equal(t, map[string][]int64{"run": {0, 2, 2, 0}, "run/step": {1, 4, 9, 5}}, byPath(p))
}

func TestDeepStacksAreNotHeld(t *testing.T) {
	trace := fixture.New()
	k := trace.Track("vm")
	for range 5000 {
		k.Begin("recurse").Run(1, 1)
	}
	for range 5000 {
		k.End()
	}
	var before, after runtime.MemStats
	runtime.ReadMemStats(&before)
	require.NoError(t, pprof.WriteSource(io.Discard, trace))
	runtime.ReadMemStats(&after)
	assert.Less(t, after.TotalAlloc-before.TotalAlloc, uint64(32<<20), "the stacks take 100 MB")
}

// TestGoToolPprof runs the real tool on a program with recursion, and with names
// that a demangler would merge.
func TestGoToolPprof(t *testing.T) {
	if _, err := exec.LookPath("go"); err != nil {
		require.Empty(t, os.Getenv("TIMINGVIEW_CI"), err)
		t.Skip("no go command")
	}
	save := func(load int64) (string, *tree.Tree) {
		trace := fixture.New()
		k := trace.Track("vm").Begin("eval").Run(100, 200).Begin("eval").Run(30, 50)
		k.Leaf("load <a>", 10, load).Leaf("load <a>", 10, load).Leaf("load <b>", 5, 70).End().End()
		var buf bytes.Buffer
		require.NoError(t, pprof.WriteSource(&buf, trace))
		name := filepath.Join(t.TempDir(), "trace.pb.gz")
		require.NoError(t, os.WriteFile(name, buf.Bytes(), 0o600))
		return name, fold(t, trace)
	}
	file, tr := save(400)
	base, _ := save(100)
	run := func(args ...string) string {
		cmd := exec.Command("go", slices.Concat([]string{"tool", "pprof", "-unit=ns"}, args, []string{file})...)
		var stderr strings.Builder
		cmd.Stderr = &stderr
		out, err := cmd.Output()
		require.NoError(t, err, stderr.String())
		assert.Empty(t, stderr.String())
		return string(out)
	}
	top := func(args ...string) map[string][2]int64 {
		rows := map[string][2]int64{}
		_, table, _ := strings.Cut(run(append(args, "-top")...), "cum%\n")
		for line := range strings.Lines(table) {
			f := strings.Fields(line)
			flat, _ := strconv.ParseInt(strings.TrimSuffix(f[0], "ns"), 10, 64)
			cum, _ := strconv.ParseInt(strings.TrimSuffix(f[3], "ns"), 10, 64)
			rows[strings.Join(f[5:], " ")] = [2]int64{flat, cum}
		}
		return rows
	}
	wall, cpu := map[string][2]int64{}, map[string][2]int64{}
	for _, row := range tr.Flat() {
		wall[row.Name], cpu[row.Name] = [2]int64{row.Self, row.Wall}, [2]int64{row.SelfCPU, row.CPU}
	}
	assert.Equal(t, wall, top())
	assert.Equal(t, cpu, top("-sample_index=cpu"))
	assert.Equal(t, [2]int64{400, 400}, top("-mean")["load <a>"])
	assert.Equal(t, map[string][2]int64{"load <a>": {600, 600}, "eval": {0, 600}}, top("-diff_base="+base))
	assert.Equal(t, [2]int64{0, 1120}, top("-tagroot=track")["vm"])
	assert.Regexp(t, `800ns .* 800ns .*\| load <a>`, run("-tree"))
}
