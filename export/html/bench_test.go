package html

import (
	"fmt"
	"testing"

	"github.com/timingview/timingview/labels"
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
