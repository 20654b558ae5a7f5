package chrometrace_test

import (
	"bytes"
	"encoding/json"
	"fmt"
	"math/rand/v2"
	"testing"

	"github.com/stretchr/testify/require"

	"github.com/timingview/timingview/timing/chrometrace"
	"github.com/timingview/timingview/timing/tree"
)

// generate writes about size bytes of nested spans on eight threads.
func generate(shape string, size int) []byte {
	random := rand.New(rand.NewPCG(1, 2))
	out := append(make([]byte, 0, size+1<<20), `{"traceEvents":[`...)
	now := 1_000_000
	var span func(tid, depth int)
	span = func(tid, depth int) {
		start, name := now, fmt.Sprint("Phase", depth, "Step", random.IntN(3))
		if shape == "pairs" {
			out = fmt.Appendf(out, `{"name":%q,"ph":"B","ts":%d,"pid":1,"tid":%d},`, name, now, tid)
		}
		for range random.IntN(8 - depth) {
			now += random.IntN(3)
			span(tid, depth+1)
		}
		now += 1 + random.IntN(50)
		switch shape {
		case "pairs":
			out = fmt.Appendf(out, `{"ph":"E","ts":%d,"pid":1,"tid":%d},`, now, tid)
		case "bare":
			out = fmt.Appendf(out, `{"name":%q,"ph":"X","ts":%d,"dur":%d,"pid":1,"tid":%d},`, name, start, now-start, tid)
		case "args":
			out = fmt.Appendf(out, `{"pid":12836,"tid":%d,"ts":%d.125,"tts":%d,"ph":"X","cat":"compiler","name":%q,`+
				`"dur":%d,"tdur":%d,"args":{"detail":"/src/include/bits/vector%d.h:309:3","size":%d}},`+"\n",
				tid, start, start/2, name, now-start, (now-start)/2, now, depth)
		}
	}
	for len(out) < size {
		span(random.IntN(8), 0)
	}
	return append(out[:bytes.LastIndexByte(out, ',')], "]}"...)
}

// BenchmarkTop sets reading and folding a trace beside encoding/json's merely
// decoding it.
func BenchmarkTop(b *testing.B) {
	for _, shape := range []string{"args", "bare", "pairs"} {
		for _, megabytes := range []int{10, 100} {
			b.Run(fmt.Sprintf("%s/%dMB", shape, megabytes), func(b *testing.B) {
				data := generate(shape, megabytes<<20)
				measure := func(name string, read func() error) {
					b.Run(name, func(b *testing.B) {
						b.SetBytes(int64(len(data)))
						b.ReportAllocs()
						for b.Loop() {
							require.NoError(b, read())
						}
					})
				}
				measure("timingview", func() error { return top(data, chrometrace.Options{SkipAttrs: true}) })
				measure("timingview-attrs", func() error { return top(data, chrometrace.Options{}) })
				measure("json-structs", func() error { return json.Unmarshal(data, new(typedTrace)) })
			})
		}
	}
}

// typedTrace is the cheapest useful target for encoding/json: it skips args.
type typedTrace struct {
	TraceEvents []struct {
		Name, Cat, Ph      string
		Ts, Dur, Tts, Tdur float64
		Pid, Tid           int
	}
}

func top(data []byte, o chrometrace.Options) error {
	trace, err := chrometrace.Read(bytes.NewReader(data), o)
	if err != nil {
		return err
	}
	t, err := tree.Of(trace)
	if err == nil {
		t.Flat()
	}
	return err
}
