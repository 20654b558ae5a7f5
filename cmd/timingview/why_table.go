package main

import (
	"strings"

	"github.com/timingview/timingview/internal/cells"
	"github.com/timingview/timingview/internal/explain"
	"github.com/timingview/timingview/internal/report"
	"github.com/timingview/timingview/labels"
)

// whyColumns are those of a row for each line that has samples, and for each releaser of
// each line that waited.
var whyColumns = []string{
	"metric", "function", "file", "line", "callee", "count", "time_ns", "share", "margin",
	"label", "open", "longest_ns", "longest_start_ns",
	"releaser_path", "releaser_function", "releaser_file", "releaser_line", "releaser_callee", "chain",
}

func (w *why) printTable(format string) error {
	t := cells.NewWriter(w.stdout, format, whyColumns...)
	for _, f := range w.Functions {
		for _, line := range f.Lines {
			t.Text(labels.CPU.String())
			writePlace(t, line.At)
			t.Int(line.Count)
			t.Float(float64(line.Count) * w.SampleTime())
			t.Float(float64(line.Count) / float64(w.Samples))
			t.Float(report.Margin(line.Count, w.Samples))
			writeUnknown(t, 10)
		}
	}
	for _, line := range w.Waits {
		for i := range line.Releasers {
			writeWaits(t, &line.Releasers[i])
		}
	}
	return t.Close()
}

func writeWaits(t *cells.Writer, w *explain.Waits) {
	t.Text(w.Longest.Metric.String())
	writePlace(t, w.Longest.At)
	t.Int(w.Count)
	t.Int(w.Wall)
	writeUnknown(t, 2)
	t.Text(w.Label)
	t.Int(w.Open)
	t.Int(w.Longest.Wall)
	t.Int(w.Start)
	writeText(t, cells.Path(w.Longest.By.Names()...))
	writePlace(t, w.Longest.By)
	writeText(t, strings.Join(report.Chain(&w.Longest), "; "))
}

func writePlace(t *cells.Writer, p labels.Place) {
	line, callee := p.Line()
	writeText(t, line.Func)
	writeText(t, line.File)
	if line.File == "" {
		t.Unknown()
	} else {
		t.Int(int64(line.Line))
	}
	writeText(t, callee.Func)
}

// writeText takes "" for unknown.
func writeText(t *cells.Writer, text string) {
	if text == "" {
		t.Unknown()
	} else {
		t.Text(text)
	}
}

func writeUnknown(t *cells.Writer, cells int) {
	for range cells {
		t.Unknown()
	}
}
