package html

import (
	"fmt"
	"io"
	"math/rand/v2"
	"net/http"
	"runtime"
	"testing"
	"time"

	"github.com/stretchr/testify/require"

	"github.com/timingview/timingview/labels"
	"github.com/timingview/timingview/timing/tree"
)

var shapes = []struct {
	name string
	src  labels.Source
}{
	{"spans=10M", dense(10_000_000)},
	{"paths=500k", wide(500_000)},
	{"depth=5000", deep(5000)},
	{"tracks=100k", manyTracks(100_000)},
}

// BenchmarkOpen times the server up to its first answers, and the file, beside
// the plain fold of the same trace. live-MB is what the server then holds.
func BenchmarkOpen(b *testing.B) {
	for _, shape := range shapes {
		b.Run(shape.name+"/fold", func(b *testing.B) {
			for b.Loop() {
				_, err := tree.Of(shape.src)
				require.NoError(b, err)
			}
		})
		b.Run(shape.name+"/server", func(b *testing.B) {
			var h http.Handler
			for b.Loop() {
				h = handlerOf(b, shape.src, Options{})
				require.Equal(b, http.StatusOK, get(h, "/overview").Code)
			}
			runtime.GC()
			var memory runtime.MemStats
			runtime.ReadMemStats(&memory)
			b.ReportMetric(float64(memory.HeapAlloc)/1e6, "live-MB")
			runtime.KeepAlive(h)
		})
		b.Run(shape.name+"/file", func(b *testing.B) {
			for b.Loop() {
				require.NoError(b, Write(io.Discard, shape.src, Options{}))
			}
		})
	}
}

// BenchmarkZoom asks for a screen of 10 M spans at every scale, on three rows
// and on sixty.
func BenchmarkZoom(b *testing.B) {
	busy := newScript(func(p *player) {
		for range 30 {
			p.track("worker")
			p.now = 0
			dense(10_000_000 / 30).play(p)
		}
	})
	for i, src := range []labels.Source{shapes[0].src, busy} {
		b.Run([]string{"tracks=1", "tracks=30"}[i], func(b *testing.B) {
			h := handlerOf(b, src, Options{})
			end := getJSON[overview](b, h, "/overview").End
			random := rand.New(rand.NewPCG(1, 2))
			var worst time.Duration
			for scale := 0; b.Loop(); scale++ {
				length := end >> (scale % 20)
				from := random.Int64N(end - length + 1)
				start := time.Now()
				w := get(h, fmt.Sprintf("/timeline?from=%d&to=%d&columns=1100&row=0&rows=60", from, from+length))
				worst = max(worst, time.Since(start))
				require.Equal(b, http.StatusOK, w.Code)
			}
			b.ReportMetric(worst.Seconds()*1000, "worst-ms")
		})
	}
}

// BenchmarkFirstView times a browser from the address to the drawn page.
func BenchmarkFirstView(b *testing.B) {
	browser := startBrowser(b)
	for _, shape := range shapes {
		b.Run(shape.name, func(b *testing.B) {
			address := served(b, shape.src, Options{})
			for i := 0; b.Loop(); i++ {
				openTab(browser, b, fmt.Sprint(address, "?", i))
			}
		})
	}
}
