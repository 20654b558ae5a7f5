//go:build unix

package main

import (
	"flag"
	"fmt"
	"maps"
	"os/exec"
	"path/filepath"
	"slices"
	"strings"
	"testing"

	"github.com/stretchr/testify/require"
)

var baseline = flag.String("baseline", "", "in benchmarks, also measure this other build of the command")

var commandLines = []string{
	"tree", "tree --format csv", "tree --format json", "tree --each", "tree --min-share 1%", "tree --invert --depth 2",
	"top", "top --format csv", "info", "marks", "slowest unit", "diff",
	"export --format pprof", "export --format folded", "export --format bench", "export --format chrome",
	"export --format otlp -o -", "export --format html", "export --format bin", "web",
}

// builds returns the command, and the one to compare it with, if any.
func builds(b *testing.B) map[string]string {
	all := map[string]string{"this": filepath.Join(b.TempDir(), "timingview")}
	out, err := exec.Command("go", "build", "-o", all["this"], ".").CombinedOutput()
	require.NoError(b, err, string(out))
	if *baseline != "" {
		all["baseline"] = *baseline
	}
	return all
}

func measureBuilds(b *testing.B, builds map[string]string, args ...string) {
	for _, name := range slices.Sorted(maps.Keys(builds)) {
		b.Run("build="+name, func(b *testing.B) { measure(b, append([]string{builds[name]}, args...)...) })
	}
}

// BenchmarkCommand runs every command on every shape of trace.bin, whole and a tenth.
func BenchmarkCommand(b *testing.B) {
	builds := builds(b)
	for _, s := range shapes {
		for i, size := range []string{"whole", "tenth"} {
			b.Run("shape="+s.name+"/size="+size, func(b *testing.B) {
				files := s.write(b, 1+9*i)
				for _, line := range commandLines {
					args := slices.Concat(strings.Fields(line), files)
					if line == "diff" {
						args = []string{line, filepath.Dir(files[0]), filepath.Dir(files[0])}
					}
					b.Run("command="+line, func(b *testing.B) { measureBuilds(b, builds, args...) })
				}
			})
		}
	}
}

// BenchmarkGoTrace reads a million regions, beside go tool trace.
func BenchmarkGoTrace(b *testing.B) {
	builds := builds(b)
	tool, err := exec.Command("go", "tool", "-n", "trace").Output()
	require.NoError(b, err)
	for _, goroutines := range []int{1, 100_000} {
		b.Run(fmt.Sprint("goroutines=", goroutines), func(b *testing.B) {
			file := writeGoTrace(b, 1_000_000, goroutines)
			measureBuilds(b, builds, "top", file)
			b.Run("peer=go-tool-trace", func(b *testing.B) { measure(b, strings.TrimSpace(string(tool)), "-pprof=sched", file) })
		})
	}
}

// BenchmarkChromeJSON reads 100 MB, beside encoding/json, which only decodes it.
func BenchmarkChromeJSON(b *testing.B) {
	builds := builds(b)
	for _, kind := range []string{"BE", "X", "args"} {
		b.Run("events="+kind, func(b *testing.B) {
			file := writeChrome(b, kind, 100e6)
			measureBuilds(b, builds, "top", file)
			b.Run("peer=encoding-json", func(b *testing.B) { measure(b, "decode-json", file) })
		})
	}
}
