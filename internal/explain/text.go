package explain

import (
	"cmp"
	"fmt"
	"slices"
	"strconv"
	"strings"

	"github.com/timingview/timingview/internal/report"
	"github.com/timingview/timingview/labels"
	"github.com/timingview/timingview/timing/tree"
)

// This file words an explanation. Its results have yet to pass through [report.Text].

// DefaultLimit is how many functions are listed, and how many lines that waited.
const DefaultLimit = 10

// maxDetails is how many lines of a function are listed, and how many releasers of a line.
const maxDetails = 3

// An Answer is an explanation, with the sums of the spans that it explains.
type Answer struct {
	*Explanation
	Sums labels.Stats

	subject Subject
	below   labels.Stats // of the other spans under them
	names   map[string]bool
}

// NewAnswer returns the answer on a subject, which has the labels of t that match.
func NewAnswer(e *Explanation, of Subject, t *tree.Tree, matches func(name string) bool) *Answer {
	a := &Answer{Explanation: e, subject: of, names: map[string]bool{}}
	a.sum(t.Roots, matches, false)
	return a
}

// A Table has a column for each of Numbers, and then one of text, which is indented by
// four spaces a level.
type Table struct {
	Numbers []string
	Text    string
	Rows    [][]string
}

// Tables returns those of samples and of waits, unless they are empty. A limit of 0 is none.
func (a *Answer) Tables(limit uint) []Table {
	return slices.DeleteFunc([]Table{
		{[]string{"samples", "share", "±", "time"}, "function and line", a.sampleRows(limit)},
		{[]string{"time", "waits", "longest"}, "line and releaser", a.waitRows(limit)},
	}, func(t Table) bool { return len(t.Rows) == 0 })
}

func (a *Answer) sum(nodes []*tree.Node, matches func(string) bool, under bool) {
	for _, n := range nodes {
		named := matches(n.Name)
		if named || under && a.subject.Total {
			a.Sums.Merge(&n.Stats)
			a.names[n.Name] = true
		} else if under {
			a.below.Merge(&n.Stats)
		}
		a.sum(n.Children(), matches, under || named)
	}
}

// SampleTime returns the time that one sample stands for.
func (a *Answer) SampleTime() float64 {
	_, cpu := report.CPU(&a.Sums)
	return report.SampleTime(cpu, a.Samples)
}

// Notes says what the answer leaves out, given how many of its spans came only as sums.
func (a *Answer) Notes(onlySummed int64) (notes []string) {
	notef := func(format string, args ...any) { notes = append(notes, fmt.Sprintf(format, args...)) }
	own, below := report.Self(&a.Sums, labels.Wall).Float64(), report.Self(&a.below, labels.Wall).Float64()
	if below > own {
		notef("%s of the time is in the spans under this label; --total includes them", report.Percent(below, own+below))
	}
	if onlySummed > 0 {
		notef("%d of the spans are held only as sums, and have no waits or samples", onlySummed)
	}
	running := report.Self(&a.Sums, labels.Running).Float64()
	switch {
	case a.Samples == 0 && running > own/10:
		notef("no CPU sample fell in %s of running time; timing.WithSamples (--options samples) takes one every 10ms",
			report.Duration(int64(running)))
	case report.FewSamples(a.Samples) != "":
		notef("%s", report.FewSamples(a.Samples))
	}
	return notes
}

// Heading gives the self time, and the parts of it that matter.
func (a *Answer) Heading() string {
	figure := func(m labels.Metric) string {
		f := report.Self(&a.Sums, m)
		if f.AtLeast() {
			return ">=" + report.Amount(m.Unit(), f.Sum)
		}
		return report.Amount(m.Unit(), f.Sum)
	}
	var parts []string
	for m := range (1<<labels.CPU | labels.Scheduler.Metrics() | labels.Reasons.Metrics()).All() {
		part := report.Self(&a.Sums, m).Float64()
		if m != labels.Blocked && part > 0 && 100*part >= report.Self(&a.Sums, labels.Wall).Float64() {
			parts = append(parts, m.String()+" "+figure(m))
		}
	}
	text := a.subject.Label
	if a.subject.Total {
		text += " and all under it"
	}
	text += fmt.Sprintf(" x%d: self time %s", a.Sums.Count, figure(labels.Wall))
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

func sampleCount(s Samples) int64 { return s.Count }
func waitTime(w Waits) int64      { return w.Wall }

func (a *Answer) sampleRows(limit uint) (rows [][]string) {
	add := func(n int64, text string) {
		rows = append(rows, []string{
			strconv.FormatInt(n, 10), report.Percent(float64(n), float64(a.Samples)),
			fmt.Sprintf("%.1f", 100*report.Margin(n, a.Samples)), "~" + report.Duration(int64(float64(n)*a.SampleTime())), text,
		})
	}
	addRest := func(rest []Samples, format string) {
		var n int64
		for _, s := range rest {
			n += s.Count
		}
		if n > 0 {
			add(n, fmt.Sprintf(format, len(rest)))
		}
	}
	functions, rest := first(a.Functions, limit, limit == 0, sampleCount)
	for _, f := range functions {
		line, _ := f.At.Line()
		add(f.Count, line.ShortFunc())
		if line.File == "" {
			continue
		}
		lines, rest := first(f.Lines, maxDetails, limit == 0, sampleCount)
		for _, l := range lines {
			add(l.Count, "    "+report.Line(l.At))
		}
		addRest(rest, "    (%d more)")
	}
	addRest(rest, "(%d more; -n 0 prints all)")
	return rows
}

func (a *Answer) waitRows(limit uint) (rows [][]string) {
	add := func(text string, some ...Waits) {
		var sum Waits
		for _, s := range some {
			sum.Count, sum.Wall, sum.Longest.Wall = sum.Count+s.Count, sum.Wall+s.Wall, max(sum.Longest.Wall, s.Longest.Wall)
		}
		if len(some) > 0 {
			rows = append(rows, []string{report.Duration(sum.Wall), strconv.FormatInt(sum.Count, 10), report.Duration(sum.Longest.Wall), text})
		}
	}
	lines, rest := first(a.Waits, limit, limit == 0, waitTime)
	for _, line := range lines {
		text := line.Longest.Metric.String() + " at " + report.Line(line.Longest.At)
		if len(a.names) > 1 {
			text = line.Label + ": " + text
		}
		add(text, line)
		if len(line.Releasers) == 1 && report.Release(&line.Longest) == "" {
			continue
		}
		releasers, rest := first(line.Releasers, maxDetails, limit == 0, waitTime)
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
