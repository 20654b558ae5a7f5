// Package difftext words the figures of a comparison, for the command and the page alike.
package difftext

import (
	"fmt"
	"math"
	"slices"
	"strconv"
	"strings"

	"github.com/timingview/timingview/internal/report"
	"github.com/timingview/timingview/labels"
	"github.com/timingview/timingview/pretty"
	"github.com/timingview/timingview/timing/diff"
)

// Totals returns a line on the whole run.
func Totals(r *diff.Report) string {
	total := r.Total
	text := "total wall " + fromTo(total, total.Old.Wall, total.New.Wall, labels.Nanoseconds, amount)
	// Self times also cover the goroutines that the outermost spans started.
	oldCPU, newCPU := total.Old.SelfCPU, total.New.SelfCPU
	if math.IsNaN(oldCPU + newCPU) {
		oldCPU, newCPU = total.Old.CPU, total.New.CPU
	}
	if !math.IsNaN(oldCPU + newCPU) {
		text += ", cpu " + running(total) + fromTo(total, oldCPU, newCPU, labels.Nanoseconds, amount)
	}
	if r.Metric > labels.CPU && (r.Stat == "" || r.Stat == diff.Sum) && !math.IsNaN(total.Delta) {
		text += ", " + r.Metric.String() + " " + fromTo(total, total.Old.Value, total.New.Value, r.Metric.Unit(), amount)
	}
	if r.Programs > 1 {
		text += fmt.Sprintf(", over %d programs", r.Programs)
	}
	if max(r.OldRuns, r.NewRuns) > 1 {
		text += fmt.Sprintf(", medians of %d and %d runs", r.OldRuns, r.NewRuns)
	}
	return text
}

// A Column is one of the table. One without a title goes with the last.
type Column struct {
	pretty.Column
	Cell func(*diff.Change) string
}

// Columns returns those that some rows of a report need, but for their names.
func Columns(r *diff.Report, rows []*diff.Change) (columns []Column) {
	add := func(title string, cell func(*diff.Change) string) {
		columns = append(columns, Column{pretty.Column{Title: title}, cell})
	}
	title, unit, format := "self", r.Metric.Unit(), formatter(amount)
	if r.Stat != "" && r.Stat != diff.Sum {
		title, format = string(r.Stat), report.PerIteration
	}
	if r.Stat == diff.Avg {
		title += " self"
	}
	if r.Metric != labels.Wall {
		title += " " + r.Metric.String()
	}
	value := func(c *diff.Change, f diff.Figures) string {
		if f.Runs == 0 && r.Stat != "" && r.Stat != diff.Sum {
			return "-"
		}
		if r.Metric == labels.CPU {
			return bound(f) + running(c) + format.orUnknown(unit, f.Value)
		}
		return bound(f) + format.orUnknown(unit, f.Value)
	}
	add("old "+title, func(c *diff.Change) string { return value(c, c.Old) })
	add("new "+title, func(c *diff.Change) string { return value(c, c.New) })
	add("change", func(c *diff.Change) string { return format.signed(unit, c.New.Value-c.Old.Value) })
	add("", func(c *diff.Change) string { return growth(c.Old.Value, c.New.Value) })
	hasCPU := func(c *diff.Change) bool { return !math.IsNaN(c.Old.SelfCPU + c.New.SelfCPU) }
	if ComparesTimes(r) && slices.ContainsFunc(rows, hasCPU) {
		add("cpu change", func(c *diff.Change) string { return running(c) + format.signed(unit, c.New.SelfCPU-c.Old.SelfCPU) })
		add("", func(c *diff.Change) string { return growth(c.Old.SelfCPU, c.New.SelfCPU) })
	}
	add("calls", callsCell)
	if ShowsPerCall(r, rows) {
		add("per call", func(c *diff.Change) string {
			if before, after := c.PerCall(); min(c.Old.Runs, c.New.Runs) > 0 {
				return fromTo(c, before, after, unit, report.PerIteration)
			}
			return ""
		})
	}
	return append(columns, Column{pretty.Column{Title: "cause", Left: true}, causeCell})
}

// Times returns the wall and CPU times of a path: a name, the old figure and the new.
func Times(c *diff.Change) [][3]string {
	row := func(name, mark string, of func(diff.Figures) float64) [3]string {
		text := func(side diff.Figures) string {
			if math.IsNaN(of(side)) {
				return "-"
			}
			return bound(side) + mark + amount(labels.Nanoseconds, of(side))
		}
		return [3]string{name, text(c.Old), text(c.New)}
	}
	return [][3]string{
		row("wall", "", func(f diff.Figures) float64 { return f.Wall }),
		row("self wall", "", func(f diff.Figures) float64 { return f.Self }),
		row("cpu", running(c), func(f diff.Figures) float64 { return f.CPU }),
		row("self cpu", running(c), func(f diff.Figures) float64 { return f.SelfCPU }),
	}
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
	case c.Status == diff.New && c.New.Runs < newRuns:
		return fmt.Sprintf("new in %d of %d", c.New.Runs, newRuns)
	case c.Status == diff.Vanished && c.Old.Runs < oldRuns:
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

// A formatter writes a number that is known.
type formatter func(labels.Unit, float64) string

func amount(unit labels.Unit, v float64) string {
	return report.Amount(unit, report.Rounded(math.Trunc(v)))
}

func (f formatter) orUnknown(unit labels.Unit, v float64) string {
	if math.IsNaN(v) {
		return "-"
	}
	return f(unit, v)
}

func (f formatter) signed(unit labels.Unit, v float64) string {
	if v >= 0 {
		return "+" + f(unit, v)
	}
	return f.orUnknown(unit, v)
}

// bound marks the figures of a side that are lower bounds.
func bound(f diff.Figures) string {
	if f.AtLeast {
		return ">="
	}
	return ""
}

// growth is empty if there is nothing to take a share of.
func growth(from, to float64) string {
	if !(from > 0) || math.IsNaN(to) {
		return ""
	}
	return fmt.Sprintf("%+.1f%%", 100*(to-from)/from)
}

// Growth says from what to what a figure grew.
func Growth(g diff.Regression) string {
	format := amount
	if g.OfCall {
		format = report.PerIteration
	}
	return fromTo(g.Change, g.From, g.To, g.Unit, format)
}

func fromTo(c *diff.Change, from, to float64, unit labels.Unit, format formatter) string {
	text := bound(c.Old) + format.orUnknown(unit, from) + " -> " + bound(c.New) + format.orUnknown(unit, to)
	if share := growth(from, to); share != "" {
		text += " (" + share + ")"
	}
	return text
}

// ComparesTimes reports whether the sums of wall and CPU time are what is compared.
func ComparesTimes(r *diff.Report) bool {
	return r.Metric == labels.Wall && (r.Stat == "" || r.Stat == diff.Sum)
}

// ShowsPerCall reports whether some row's calls changed, so that its sum does not tell
// what one costs.
func ShowsPerCall(r *diff.Report, rows []*diff.Change) bool {
	return r.Stat == "" && slices.ContainsFunc(rows, func(c *diff.Change) bool {
		before, after := c.Calls()
		return c.ByCall || before != after && min(before, after) > 0
	})
}
