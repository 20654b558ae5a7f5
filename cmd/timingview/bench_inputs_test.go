//go:build unix

package main

import (
	"bufio"
	"context"
	"errors"
	"fmt"
	"math/rand/v2"
	"os"
	"path/filepath"
	"runtime/trace"
	"strconv"
	"sync"
	"testing"

	"github.com/stretchr/testify/require"

	"github.com/timingview/timingview/labels"
	"github.com/timingview/timingview/timing"
)

// A shape is a kind of trace.bin. All have a label "unit", and marks "begin"
// and "end".
type shape struct {
	name         string
	spans, files int // in all
	record       func(rec *timing.Recorder, t *timing.Track, spans int)
}

var (
	denseShape = shape{"dense", 10_000_000, 1, recordDense}
	pathsShape = shape{"paths", 10_000_000, 1, recordPaths}

	shapes = []shape{
		{"one", 1, 1, func(_ *timing.Recorder, t *timing.Track, _ int) { t.Begin("unit").End() }},
		denseShape,
		pathsShape,
		{"tracks", 200_000, 1, recordTracks},
		{"threads", 20_000_000, 1, recordThreads},
		{"crowd", 2_000_000, 1, recordCrowd},
		{"deep", 50_000, 1, recordDeep},
		{"attrs", 1_000_000, 1, recordAttrs},
		{"names", 1_000_000, 1, recordNames},
		{"files", 3_000_000, 300, recordDense},
	}
)

var wideNames = func() (names []string) {
	for i := range 1000 {
		names = append(names, "pass-"+strconv.Itoa(i))
	}
	return names
}()

// units records spans in runs of size: a "unit", and its children.
func units(t *timing.Track, spans, size int, child func(i int) timing.Span) {
	for first := 0; first < spans; first += size {
		unit := t.Begin("unit")
		for i := range size - 1 {
			child(first + i).End()
		}
		unit.End()
	}
}

func recordDense(_ *timing.Recorder, t *timing.Track, spans int) {
	units(t, spans, 100, func(i int) timing.Span { return t.Begin(wideNames[i%20]) })
}

func recordAttrs(_ *timing.Recorder, t *timing.Track, spans int) {
	units(t, spans, 100, func(i int) timing.Span {
		return t.Begin(wideNames[i%20], labels.Int("bytes", i), labels.String("space", "old"))
	})
}

func recordNames(_ *timing.Recorder, t *timing.Track, spans int) {
	units(t, spans, 100, func(i int) timing.Span { return t.Begin("function " + strconv.Itoa(i%(spans/4))) })
}

// recordPaths passes 20 times over all its paths.
func recordPaths(_ *timing.Recorder, t *timing.Track, spans int) {
	for range 20 {
		for _, name := range wideNames[:spans/20/1000] {
			outer := t.Begin(name)
			units(t, 1, 999, func(i int) timing.Span { return t.Begin(wideNames[i]) })
			outer.End()
		}
	}
}

func recordTracks(rec *timing.Recorder, _ *timing.Track, spans int) {
	for range spans / 2 {
		t := rec.WallTrack("job")
		units(t, 1, 2, func(int) timing.Span { return t.Begin("run") })
		t.Close()
	}
}

func recordThreads(rec *timing.Recorder, _ *timing.Track, spans int) {
	const threads = 8
	var wg sync.WaitGroup
	for range threads {
		wg.Go(func() {
			t := rec.Track("worker")
			defer t.Close()
			recordDense(rec, t, spans/threads)
		})
	}
	wg.Wait()
}

// recordCrowd has waves of 50,000 context spans that are open at once.
func recordCrowd(rec *timing.Recorder, _ *timing.Track, spans int) {
	background, open := timing.NewContext(context.Background(), rec), make([]timing.Span, 50_000)
	for range spans / 2 / len(open) {
		for i := range open {
			var ctx context.Context
			ctx, open[i] = timing.Start(background, "unit")
			_, child := timing.Start(ctx, "accept")
			child.End()
		}
		for _, s := range open {
			s.End()
		}
	}
}

func recordDeep(_ *timing.Recorder, t *timing.Track, spans int) {
	var descend func(name string, depth int)
	descend = func(name string, depth int) {
		if depth > 0 {
			defer t.Begin(name).End()
			descend("eval", depth-1)
		}
	}
	for range spans / 5000 {
		descend("unit", 5000)
	}
}

// write records a shape, or a part of it, and returns its files.
func (s shape) write(b *testing.B, part int) (files []string) {
	folder, count := b.TempDir(), max(s.files/part, 1)
	for i := range count {
		name := filepath.Join(folder, strconv.Itoa(i)+".bin")
		rec, err := timing.Create(name)
		require.NoError(b, err)
		t := rec.Track("main")
		t.Mark("begin")
		s.record(rec, t, s.spans/part/count)
		t.Mark("end")
		t.Close()
		require.NoError(b, rec.Close())
		files = append(files, name)
	}
	return files
}

// writeGoTrace records pairs of nested regions, and returns the file's name.
func writeGoTrace(b *testing.B, regions, goroutines int) string {
	f, err := os.Create(filepath.Join(b.TempDir(), "go.trace"))
	require.NoError(b, err)
	require.NoError(b, trace.Start(f))
	var wg sync.WaitGroup
	for range goroutines {
		wg.Go(func() {
			for range regions / goroutines / 2 {
				outer := trace.StartRegion(b.Context(), "outer")
				trace.StartRegion(b.Context(), "inner").End()
				outer.End()
			}
		})
	}
	wg.Wait()
	trace.Stop()
	require.NoError(b, f.Close())
	return f.Name()
}

// writeChrome writes about size bytes of nested spans on eight threads, as
// events of one kind: "BE", "X", or "args".
func writeChrome(b *testing.B, kind string, size int) string {
	f, err := os.Create(filepath.Join(b.TempDir(), "chrome.json"))
	require.NoError(b, err)
	out, random, now := bufio.NewWriter(f), rand.New(rand.NewPCG(1, 2)), 1_000_000
	put := func(format string, args ...any) {
		n, _ := fmt.Fprintf(out, format, args...) // Flush reports the error
		size -= n
	}
	var span func(tid, depth int)
	span = func(tid, depth int) {
		start, name := now, fmt.Sprint("Phase", depth, "Step", random.IntN(3))
		if kind == "BE" {
			put(`,{"name":%q,"ph":"B","ts":%d,"pid":1,"tid":%d}`, name, now, tid)
		}
		for range random.IntN(8 - depth) {
			now += random.IntN(3)
			span(tid, depth+1)
		}
		now += 1 + random.IntN(50)
		switch kind {
		case "BE":
			put(`,{"ph":"E","ts":%d,"pid":1,"tid":%d}`, now, tid)
		case "X":
			put(`,{"name":%q,"ph":"X","ts":%d,"dur":%d,"pid":1,"tid":%d}`, name, start, now-start, tid)
		default:
			put(`,{"pid":1,"tid":%d,"ts":%d.125,"tts":%d,"ph":"X","cat":"compiler","name":%q,"dur":%d,"tdur":%d,`+
				`"args":{"detail":"/src/include/bits/vector%d.h:309:3","size":%d}}`+"\n",
				tid, start, start/2, name, now-start, (now-start)/2, now, depth)
		}
	}
	put(`{"traceEvents":[{"name":"process_name","ph":"M","pid":1,"args":{"name":"compiler"}}`)
	for size > 0 && out.Flush() == nil {
		span(random.IntN(8), 0)
	}
	put("]}")
	require.NoError(b, errors.Join(out.Flush(), f.Close()))
	return f.Name()
}
