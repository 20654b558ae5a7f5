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

	"github.com/timingview/timingview/labels"
	"github.com/timingview/timingview/timing"
)

// An input is a kind of trace.bin. All have a label "unit", and marks "begin"
// and "end".
type input struct {
	name         string
	spans, files int // in all
	record       func(rec *timing.Recorder, t *timing.Track, spans int)
}

var (
	denseInput = input{"10 M dense", 10_000_000, 1, recordDense}
	pathsInput = input{"10 M on 500,000 paths", 10_000_000, 1, recordPaths}

	inputs = []input{
		{"one span", 1, 1, func(_ *timing.Recorder, t *timing.Track, _ int) { t.Begin("unit").End() }},
		denseInput,
		pathsInput,
		{"100,000 tracks", 200_000, 1, recordTracks},
		{"50,000 at depth 5,000", 50_000, 1, recordDeep},
		{"1 M with attributes", 1_000_000, 1, recordAttrs},
		{"1 M of 250,000 names", 1_000_000, 1, recordNames},
		{"3 M in 300 files", 3_000_000, 300, recordDense},
	}
)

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

// tenth returns the same kind of input with a tenth of the spans.
func (in input) tenth() input {
	return input{in.name, in.spans / 10, max(in.files/10, 1), in.record}
}

// A folder holds the files of one input.
type folder struct {
	path  string
	files []string
	bytes int64
}

// write records an input, in the place of the one before.
func (s *suite) write(in input) (f folder, err error) {
	f.path = filepath.Join(s.dir, "input")
	if err := errors.Join(os.RemoveAll(f.path), os.Mkdir(f.path, 0o700)); err != nil {
		return f, err
	}
	for i := range in.files {
		name := filepath.Join(f.path, strconv.Itoa(i)+".bin")
		rec, err := timing.Create(name)
		if err != nil {
			return f, err
		}
		t := rec.Track("main")
		t.Mark("begin")
		in.record(rec, t, in.spans/in.files)
		t.Mark("end")
		t.Close()
		if err := rec.Close(); err != nil {
			return f, err
		}
		size, err := sizeOf(name)
		if err != nil {
			return f, err
		}
		f.files, f.bytes = append(f.files, name), f.bytes+size
	}
	return f, nil
}

func sizeOf(name string) (int64, error) {
	info, err := os.Stat(name)
	if err != nil {
		return 0, err
	}
	return info.Size(), nil
}

// writeGoTrace records pairs of nested regions, and returns the file's name.
func (s *suite) writeGoTrace(regions, goroutines int) (string, error) {
	return filepath.Join(s.dir, "go.trace"), s.traced(plain(func(n int) {
		var wg sync.WaitGroup
		for range goroutines {
			wg.Go(func() {
				for range n / goroutines / 2 {
					outer := trace.StartRegion(context.Background(), "outer")
					trace.StartRegion(context.Background(), "inner").End()
					outer.End()
				}
			})
		}
		wg.Wait()
	}))(regions)
}

// writeChrome writes about size bytes of nested spans on eight threads, as
// events of one kind: "B/E", "X", or "X with args".
func (s *suite) writeChrome(kind string, size int) (string, error) {
	f, err := os.Create(filepath.Join(s.dir, "chrome.json"))
	if err != nil {
		return "", err
	}
	out, random, now := bufio.NewWriter(f), rand.New(rand.NewPCG(1, 2)), 1_000_000
	put := func(format string, args ...any) {
		n, _ := fmt.Fprintf(out, format, args...) // Flush reports the error
		size -= n
	}
	var span func(tid, depth int)
	span = func(tid, depth int) {
		start, name := now, fmt.Sprint("Phase", depth, "Step", random.IntN(3))
		if kind == "B/E" {
			put(`,{"name":%q,"ph":"B","ts":%d,"pid":1,"tid":%d}`, name, now, tid)
		}
		for range random.IntN(8 - depth) {
			now += random.IntN(3)
			span(tid, depth+1)
		}
		now += 1 + random.IntN(50)
		switch kind {
		case "B/E":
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
	return f.Name(), errors.Join(out.Flush(), f.Close())
}
