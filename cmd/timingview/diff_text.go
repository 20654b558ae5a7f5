package main

import (
	"fmt"
	"io"
	"math"
	"slices"
	"strconv"
	"strings"

	"github.com/timingview/timingview/internal/report"
	"github.com/timingview/timingview/labels"
	"github.com/timingview/timingview/pretty"
	"github.com/timingview/timingview/timing/diff"
)

// headline returns the totals, and a second line if there are no rows.
func (v *diffView) headline() string {
	total := v.Total
	text := "total wall " + fromTo(total, total.Old.Wall, total.New.Wall, labels.Nanoseconds, amount)
	if !math.IsNaN(total.Old.CPU + total.New.CPU) {
		text += ", cpu " + running(total) + fromTo(total, total.Old.CPU, total.New.CPU, labels.Nanoseconds, amount)
	}
	if v.Metric > labels.CPU && (v.Stat == "" || v.Stat == diff.Sum) && !math.IsNaN(total.Delta) {
		text += ", " + v.Metric.String() + " " + fromTo(total, total.Old.Value, total.New.Value, v.Metric.Unit(), amount)
	}
	if v.Programs > 1 {
		text += fmt.Sprintf(", over %d programs", v.Programs)
	}
	if max(v.OldRuns, v.NewRuns) > 1 {
		text += fmt.Sprintf(", medians of %d and %d runs", v.OldRuns, v.NewRuns)
	}
	if len(v.rows) == 0 {
		text += "\nno " + v.noun() + " changed"
		if v.TellsNoise() {
			text += " by more than noise"
		}
	}
	return text
}

// A diffColumn is one of the table for readers. One without a title goes with the last.
type diffColumn struct {
	pretty.Column
	cell func(*diff.Change) string
}

// columns ends with the path, which is the only one that has users' text.
func (v *diffView) columns() (columns []diffColumn) {
	add := func(title string, cell func(*diff.Change) string) {
		columns = append(columns, diffColumn{pretty.Column{Title: title}, cell})
	}
	title, unit, format := "self", v.Metric.Unit(), formatter(amount)
	if v.Stat != "" && v.Stat != diff.Sum {
		title, format = string(v.Stat), report.PerIteration
	}
	if v.Stat == diff.Avg {
		title += " self"
	}
	if v.Metric != labels.Wall {
		title += " " + v.Metric.String()
	}
	value := func(c *diff.Change, f diff.Figures) string {
		if f.Runs == 0 && v.Stat != "" && v.Stat != diff.Sum {
			return "-"
		}
		if v.Metric == labels.CPU {
			return bound(f) + running(c) + format.orUnknown(unit, f.Value)
		}
		return bound(f) + format.orUnknown(unit, f.Value)
	}
	add("old "+title, func(c *diff.Change) string { return value(c, c.Old) })
	add("new "+title, func(c *diff.Change) string { return value(c, c.New) })
	add("change", func(c *diff.Change) string { return format.signed(unit, c.New.Value-c.Old.Value) })
	add("", func(c *diff.Change) string { return growth(c.Old.Value, c.New.Value) })
	hasCPU := func(c *diff.Change) bool { return !math.IsNaN(c.Old.SelfCPU + c.New.SelfCPU) }
	if v.comparesTimes() && slices.ContainsFunc(v.rows, hasCPU) {
		add("cpu change", func(c *diff.Change) string { return running(c) + format.signed(unit, c.New.SelfCPU-c.Old.SelfCPU) })
		add("", func(c *diff.Change) string { return growth(c.Old.SelfCPU, c.New.SelfCPU) })
	}
	add("calls", callsCell)
	if v.showsPerCall() {
		add("per call", func(c *diff.Change) string {
			if before, after := c.PerCall(); min(c.Old.Runs, c.New.Runs) > 0 {
				return fromTo(c, before, after, unit, report.PerIteration)
			}
			return ""
		})
	}
	return append(columns, diffColumn{pretty.Column{Title: "cause", Left: true}, causeCell},
		diffColumn{pretty.Column{Title: v.noun(), Left: true}, nameOf})
}

func callsCell(c *diff.Change) string {
	number := func(n float64) string { return strconv.FormatFloat(n, 'f', -1, 64) }
	before, after := c.Calls()
	if before == after {
		return number(before)
	}
	return number(before) + " -> " + number(after)
}

func causeCell(c *diff.Change) string {
	switch oldRuns, newRuns := c.Runs(); {
	case c.Detail != "":
		return string(c.Cause) + " (" + strings.ReplaceAll(strings.TrimPrefix(c.Detail, "blocked_"), "_", " ") + ")"
	case c.Status == diff.New && int(c.New.Runs) < newRuns:
		return fmt.Sprintf("new in %d of %d", c.New.Runs, newRuns)
	case c.Status == diff.Vanished && int(c.Old.Runs) < oldRuns:
		return fmt.Sprintf("vanished from %d of %d", c.Old.Runs, oldRuns)
	case c.Cause == "":
		return string(c.Status)
	}
	return string(c.Cause)
}

// running marks the scheduler's figure in the place of CPU time.
func running(c *diff.Change) string {
	if c.Running {
		return "~"
	}
	return ""
}

func (v *diffView) writeText(w io.Writer, style []pretty.Option) error {
	if _, err := fmt.Fprintln(w, v.headline()); err != nil || len(v.rows) == 0 {
		return err
	}
	columns := v.columns()
	titles, cells := make([]pretty.Column, len(columns)), make([]string, len(columns))
	for i, column := range columns {
		titles[i] = column.Column
	}
	return pretty.Table(w, titles, func(yield func([]string) bool) {
		for _, c := range v.rows {
			for i, column := range columns {
				cells[i] = column.cell(c)
			}
			if !yield(cells) {
				return
			}
		}
	}, style...)
}

// writeMarkdown writes all that the terminal is told, for a pull request. Users' text is
// only ever in code, where it can make no link, mention or markup.
func (v *diffView) writeMarkdown(w io.Writer) error {
	var b strings.Builder
	block := func(lines []string) {
		if len(lines) > 0 {
			b.WriteString("```text\n" + strings.Join(lines, "\n") + "\n```\n\n")
		}
	}
	if v.verdict != nil {
		headings := map[diff.Outcome]string{
			diff.Passed: "Passed: no growth", diff.Failed: "Failed: growth", diff.Undecided: "Undecided: cannot judge growth",
		}
		fmt.Fprintf(&b, "### %s over %.4g%%\n\n", headings[v.verdict.Outcome], 100*v.limit)
		block(v.findings())
	}
	b.WriteString(markdownFigures.Replace(v.headline()) + "\n\n")
	if len(v.rows) > 0 {
		v.markdownTable(&b)
	}
	var notes []string
	for _, s := range v.sides {
		for _, note := range s.notes {
			notes = append(notes, titleOf(s.name)+": "+note)
		}
	}
	notes = append(notes, v.notes...)
	for i, note := range notes {
		notes[i] = "note: " + pretty.Text(note)
	}
	block(notes)
	_, err := io.WriteString(w, strings.TrimSuffix(b.String(), "\n"))
	return err
}

// markdownFigures keeps two tildes from striking out what is between them.
var markdownFigures = strings.NewReplacer("~", `\~`, "->", "→", ">=", "≥", "\n", "\n\n")

func (v *diffView) markdownTable(b *strings.Builder) {
	columns := v.columns()
	columns = columns[:len(columns)-1]
	titled := slices.DeleteFunc(slices.Clone(columns), func(c diffColumn) bool { return c.Title == "" })
	header, rule := "| "+v.noun(), "|---"
	for _, column := range titled {
		header, rule = header+" | "+column.Title, rule+map[bool]string{true: "|---", false: "|--:"}[column.Left]
	}
	b.WriteString(header + " |\n" + rule + "|\n")
	for _, c := range v.rows {
		b.WriteString("| " + markdownCode(nameOf(c)))
		for _, column := range columns {
			switch cell := markdownFigures.Replace(column.cell(c)); {
			case column.Title != "":
				b.WriteString(" | " + cell)
			case cell != "":
				b.WriteString(" (" + cell + ")")
			}
		}
		b.WriteString(" |\n")
	}
	b.WriteString("\n")
}

// markdownCode returns a name as code in a table's cell.
func markdownCode(name string) string {
	name = strings.ReplaceAll(report.Label(name), "|", `\|`)
	fence := "`"
	for strings.Contains(name, fence) {
		fence += "`"
	}
	if len(fence) > 1 {
		name = " " + name + " "
	}
	return fence + name + fence
}
