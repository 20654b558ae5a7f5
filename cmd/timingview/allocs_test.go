package main

import (
	"os"
	"path/filepath"
	"strings"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/timingview/timingview/internal/events"
	"github.com/timingview/timingview/labels"
	"github.com/timingview/timingview/timing/tracefile"
)

// allocating writes a trace in which "decode" makes so many allocations of 64 bytes.
func allocating(t *testing.T, allocs int64) string {
	log, stack := events.NewLog(labels.Info{}), events.Stack{Track: &labels.Track{ID: 1}}
	request := log.Info().Paths.Child(labels.Root, "request")
	log.Begin(stack.Push(1, request, 0))
	log.Begin(stack.Push(2, log.Info().Paths.Child(request, "decode"), 0))
	for _, outer := range []int64{0, 1} {
		stack.Measure(labels.Allocs, allocs+2*outer)
		stack.Measure(labels.AllocBytes, 64*allocs+500*outer)
		took := 1e6 + 50*allocs + 5e6*outer
		log.End(stack.Pop(took, took))
	}
	f, err := os.Create(filepath.Join(t.TempDir(), "trace.bin"))
	require.NoError(t, err)
	require.NoError(t, tracefile.Write(f, log))
	require.NoError(t, f.Close())
	return f.Name()
}

func TestAllocationsInEveryReport(t *testing.T) {
	files := strings.NewReplacer("OLD", allocating(t, 1000), "NEW", allocating(t, 40_000))
	for line, want := range map[string]string{
		"tree NEW":                                       "decode 3.000ms/3.000ms [allocs 40000, alloc_bytes 2.6MB]",
		"tree --each --unaccounted NEW":                  "(unaccounted) 5.000ms/5.000ms [allocs 2, alloc_bytes 500B]",
		"tree --invert OLD":                              "decode 1.050ms/1.050ms [allocs 1000, alloc_bytes 64.0kB] request",
		"tree --format json NEW":                         `"alloc_bytes":2560500,"self_alloc_bytes":500,`,
		"top NEW":                                        "2 40002 500B 2.6MB request",
		"top --ns NEW":                                   "2 40002 500 2560500 request",
		"top --metric alloc_bytes NEW":                   "p99 name 2.6MB 100.0% 2.6MB 3.000ms 1 2.6MB",
		"top --per-iteration OLD":                        "decode alloc_bytes 1 64.0kB 64.0kB 64.0kB 64.0kB",
		"slowest --metric allocs .* NEW":                 "#1 request at",
		"info NEW":                                       "metrics allocs alloc_bytes",
		"diff OLD NEW":                                   "more allocation (allocs) request/decode",
		"diff --metric alloc_bytes OLD NEW":              "64.0kB 2.6MB +2.5MB +3900.0% 1 more per call request/decode",
		"diff --metric alloc_bytes NEW OLD":              "alloc_bytes 2.6MB -> 64.5kB (-97.5%)",
		"diff --metric allocs --format json OLD NEW":     `"delta":39000,`,
		"export --format folded --value alloc_bytes NEW": "request 500 request;decode 2560000",
		"export --format bench NEW":                      "40000 allocs/op 2560000 alloc_bytes/op",
	} {
		args := strings.Fields(line)
		for i := range args {
			args[i] = files.Replace(args[i])
		}
		var out, notes strings.Builder
		require.Zero(t, run(args, nil, &out, &notes), "%s: %s", line, &notes)
		assert.Contains(t, strings.Join(strings.Fields(out.String()), " "), want, line)
	}
}
