package main

import (
	"bufio"
	"cmp"
	"fmt"
	"io"
	"slices"
	"strconv"
	"strings"

	"github.com/timingview/timingview/internal/report"
	"github.com/timingview/timingview/labels"
	"github.com/timingview/timingview/pretty"
	"github.com/timingview/timingview/timing/query"
)

// maxDetails is how many lines of a function are printed, and how many releasers of a line.
const maxDetails = 3

func (w *why) printText() error {
	fmt.Fprintln(w.stdout, pretty.Text(w.heading()))
	if err := w.printRows(w.sampleRows(), "function and line", "samples", "share", "±", "time"); err != nil {
		return err
	}
	return w.printRows(w.waitRows(), "line and releaser", "time", "waits", "longest")
}

func (w *why) printRows(rows [][]string, last string, numbers ...string) error {
	if len(rows) == 0 {
		return nil
	}
	var columns []pretty.Column
	for _, title := range numbers {
		columns = append(columns, pretty.Column{Title: title})
	}
	fmt.Fprintln(w.stdout)
	return pretty.Table(w.stdout, append(columns, pretty.Column{Title: last, Left: true}), slices.Values(rows), w.style()...)
}

// heading gives the self time, and the parts of it that matter.
func (w *why) heading() string {
	figure := func(m labels.Metric) string {
		f := report.Self(&w.sums, m)
		if f.AtLeast() {
			return ">=" + report.Amount(m.Unit(), f.Sum)
		}
		return report.Amount(m.Unit(), f.Sum)
	}
	var parts []string
	for m := range (1<<labels.CPU | labels.Scheduler.Metrics() | labels.Reasons.Metrics()).All() {
		part := report.Self(&w.sums, m).Float64()
		if m != labels.Blocked && part > 0 && 100*part >= report.Self(&w.sums, labels.Wall).Float64() {
			parts = append(parts, m.String()+" "+figure(m))
		}
	}
	text := w.subject.Label
	if w.subject.Total {
		text += " and all under it"
	}
	text += fmt.Sprintf(" x%d: self time %s", w.sums.Count, figure(labels.Wall))
	if parts != nil {
		text += " [" + strings.Join(parts, ", ") + "]"
	}
	return text
}

// first returns the rows to print, and the rest. Unless all are asked for, those are at
// most n, and each but the first is at least 1% of the first.
func first[T any](rows []T, n uint, all bool, size func(T) int64) (shown, rest []T) {
	if all {
		return rows, nil
	}
	end := int(min(n, uint(len(rows))))
	for end > 1 && size(rows[end-1]) < size(rows[0])/100 {
		end--
	}
	return rows[:end], rows[end:]
}

func sampleCount(s query.Samples) int64 { return s.Count }
func waitTime(w query.Waits) int64      { return w.Wall }

func (w *why) sampleRows() (rows [][]string) {
	add := func(n int64, text string) {
		rows = append(rows, []string{
			strconv.FormatInt(n, 10), report.Percent(float64(n), float64(w.Samples)),
			fmt.Sprintf("%.1f", 100*report.Margin(n, w.Samples)), "~" + nanoseconds(int64(float64(n)*w.sampleTime())), text,
		})
	}
	addRest := func(rest []query.Samples, format string) {
		var n int64
		for _, s := range rest {
			n += s.Count
		}
		if n > 0 {
			add(n, fmt.Sprintf(format, len(rest)))
		}
	}
	functions, rest := first(w.Functions, w.limit, w.limit == 0, sampleCount)
	for _, f := range functions {
		line, _ := f.At.Line()
		add(f.Count, line.ShortFunc())
		if line.File == "" {
			continue
		}
		lines, rest := first(f.Lines, maxDetails, w.limit == 0, sampleCount)
		for _, l := range lines {
			add(l.Count, "    "+report.Line(l.At))
		}
		addRest(rest, "    (%d more)")
	}
	addRest(rest, "(%d more; -n 0 prints all)")
	return rows
}

func (w *why) waitRows() (rows [][]string) {
	add := func(text string, some ...query.Waits) {
		var sum query.Waits
		for _, s := range some {
			sum.Count, sum.Wall, sum.Longest.Wall = sum.Count+s.Count, sum.Wall+s.Wall, max(sum.Longest.Wall, s.Longest.Wall)
		}
		if len(some) > 0 {
			rows = append(rows, []string{nanoseconds(sum.Wall), strconv.FormatInt(sum.Count, 10), nanoseconds(sum.Longest.Wall), text})
		}
	}
	lines, rest := first(w.Waits, w.limit, w.limit == 0, waitTime)
	for _, line := range lines {
		text := line.Longest.Metric.String() + " at " + report.Line(line.Longest.At)
		if len(w.names) > 1 {
			text = line.Label + ": " + text
		}
		add(text, line)
		if len(line.Releasers) == 1 && report.Release(&line.Longest) == "" {
			continue
		}
		releasers, rest := first(line.Releasers, maxDetails, w.limit == 0, waitTime)
		for _, r := range releasers {
			chain := report.Chain(&r.Longest)
			add("    "+cmp.Or(report.Release(&r.Longest), "ended"), r)
			for i, step := range chain[min(1, len(chain)):] {
				if i == 0 && r.Count > 1 {
					step += " (in the longest)"
				}
				rows = append(rows, []string{"", "", "", "        " + step})
			}
		}
		add(fmt.Sprintf("    (%d more)", len(rest)), rest...)
	}
	add(fmt.Sprintf("(%d more; -n 0 prints all)", len(rest)), rest...)
	return rows
}

// An occurrence is explained by the few lines that take at least this part of it.
const (
	partToExplain = 20
	maxExplained  = 5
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
		if line.Longest.Metric == labels.GCAssist {
			text = line.Label + " assisted the collector for " + nanoseconds(line.Wall)
		} else if line.Longest.Metric == labels.BlockedGC {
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
	for _, f := range e.Functions[:min(len(e.Functions), maxDetails)] {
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
