package html

import (
	"bufio"
	"cmp"
	"compress/gzip"
	"encoding/base64"
	"io"
	"math"
	"slices"

	"github.com/timingview/timingview/labels"
)

var fileBudget = budget{bars: 300_000, attrBytes: 4 << 20}

// gzipLevel is several times faster on columns of numbers than the default.
const gzipLevel = 3

// Write writes the page as one file that needs no server and no network. The
// file holds the whole tree. It holds a few hundred thousand bars of the
// timeline and the details of the 2,000 longest labels, and says so when that
// is not all.
func Write(w io.Writer, src labels.Source, o Options) error {
	p, err := read(src, o, fileBudget, nil)
	if err != nil {
		return err
	}
	details, err := p.longestLabels()
	if err != nil {
		return err
	}
	grain := cmp.Or(p.timeline.grain, -1)
	content := struct {
		Overview *overview        `json:"overview"`
		Strips   []strip          `json:"strips"`
		Labels   map[int32]*label `json:"labels"`
	}{&p.overview, p.strips(p.rows, math.MinInt64, math.MaxInt64, grain), details}

	// As base64, no name can end the element that holds it.
	out := bufio.NewWriter(w)
	text := base64.NewEncoder(base64.StdEncoding, out)
	packed, _ := gzip.NewWriterLevel(text, gzipLevel) // the level is a valid one
	// A bufio.Writer keeps its first error for Flush.
	_, _ = out.WriteString(pageShell().head)
	err = cmp.Or(writeJSON(packed, content), packed.Close(), text.Close())
	_, _ = out.WriteString(pageShell().tail)
	return cmp.Or(err, out.Flush())
}

// longestLabels describes the labels that a file has room for.
func (p *page) longestLabels() (map[int32]*label, error) {
	names := make([]int32, 0, len(p.names))
	wall, seen := make([]float64, len(p.names)), make([]bool, len(p.names))
	for i, name := range p.overview.Nodes.Name {
		if !seen[name] {
			names = append(names, name)
		}
		wall[name] += max(p.overview.Nodes.Wall[i], 0)
		seen[name] = true
	}
	if len(names) > maxLabels {
		p.leftOut("This file has histograms and slowest spans for the longest %d of %d labels.", maxLabels, len(names))
		slices.SortStableFunc(names, func(a, b int32) int { return cmp.Compare(wall[b], wall[a]) })
		names = slices.Clone(names[:maxLabels]) // frees the rest
	}
	return p.describe(names)
}
