package main

import (
	"bufio"
	"fmt"
	"io"
	"slices"

	"github.com/timingview/timingview/internal/report"
	"github.com/timingview/timingview/labels"
	"github.com/timingview/timingview/pretty"
	"github.com/timingview/timingview/timing/query"
)

func (w *why) printText() error {
	fmt.Fprintln(w.stdout, pretty.Text(w.Heading()))
	for _, t := range w.Tables(w.limit) {
		var columns []pretty.Column
		for _, title := range t.Numbers {
			columns = append(columns, pretty.Column{Title: title})
		}
		columns = append(columns, pretty.Column{Title: t.Text, Left: true})
		fmt.Fprintln(w.stdout)
		if err := pretty.Table(w.stdout, columns, slices.Values(t.Rows), w.style()...); err != nil {
			return err
		}
	}
	return nil
}

func nanoseconds(n int64) string { return report.Amount(labels.Nanoseconds, labels.SumOf(n)) }

// An occurrence is explained by the few lines that take at least this part of it.
const (
	partToExplain = 20
	maxExplained  = 5
	maxFunctions  = 3
)

// explain prints the lines in which the spans of an occurrence waited long, or ran.
func explain(w io.Writer, o *query.Occurrence) error {
	if !o.Info().HasCode {
		return nil
	}
	e, err := query.Why(o, query.Subject{Path: o.Path[len(o.Path)-1:], Total: true})
	if err != nil {
		return err
	}
	out := bufio.NewWriter(w)
	for _, line := range e.Waits[:min(len(e.Waits), maxExplained)] {
		if line.Wall < o.Span.Wall/partToExplain {
			break
		}
		text, chain := line.Label+" waited "+nanoseconds(line.Wall), report.Chain(&line.Longest)
		switch line.Longest.Metric {
		case labels.GCAssist:
			text = line.Label + " assisted the collector for " + nanoseconds(line.Wall)
		case labels.BlockedGC:
			text += " for the collector"
		}
		text += " at " + report.Line(line.Longest.At)
		if line.Count > 1 {
			text += fmt.Sprintf(" (%d times, the longest %s)", line.Count, nanoseconds(line.Longest.Wall))
		}
		fmt.Fprintln(out, "*", pretty.Text(text))
		for _, step := range chain {
			fmt.Fprintln(out, "   ", pretty.Text(step))
		}
	}
	for _, f := range e.Functions[:min(len(e.Functions), maxFunctions)] {
		if line, _ := f.At.Line(); f.Count >= e.Samples/partToExplain {
			text := fmt.Sprintf("%d of %d CPU samples in %s", f.Count, e.Samples, line.ShortFunc())
			if line.File != "" {
				text += fmt.Sprintf(", %d of them at %s", f.Lines[0].Count, report.Line(f.At))
			}
			fmt.Fprintln(out, "*", pretty.Text(text))
		}
	}
	return out.Flush()
}
