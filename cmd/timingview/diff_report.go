package main

import (
	"fmt"
	"io"
	"math"
	"slices"
	"strconv"
	"strings"

	"github.com/timingview/timingview/internal/cells"
	"github.com/timingview/timingview/internal/report"
	"github.com/timingview/timingview/labels"
	"github.com/timingview/timingview/pretty"
	"github.com/timingview/timingview/timing/diff"
)

// worthPrinting returns the first paths that changed, and notes what it leaves
// out. New and vanished paths have limits of their own, so that small ones are
// still listed.
func (a *app) worthPrinting(changes []*diff.Change, limit uint) (rows []*diff.Change) {
	var changed, added, vanished uint
	var more, noise int
	for _, c := range changes {
		seen := &changed
		switch c.Status {
		case diff.Same:
			continue
		case diff.Noise:
			noise++
			continue
		case diff.New:
			seen = &added
		case diff.Vanished:
			seen = &vanished
		}
		*seen++
		if limit == 0 || *seen <= limit {
			rows = append(rows, c)
		} else {
			more++
		}
	}
	if more > 0 {
		a.notef("%d smaller changes are left out; -n 0 lists them", more)
	}
	if noise > 0 {
		a.notef("%d paths differ by no more than noise; --all lists them", noise)
	}
	return rows
}

func (a *app) printDiff(r *diff.Report, rows []*diff.Change) error {
	total := r.Total
	text := "total wall " + fromTo(total, total.Old.Wall, total.New.Wall)
	if !math.IsNaN(total.Old.CPU + total.New.CPU) {
		text += ", cpu " + running(total) + fromTo(total, total.Old.CPU, total.New.CPU)
	}
	if max(r.OldRuns, r.NewRuns) > 1 {
		text += fmt.Sprintf(", medians of %d and %d runs", r.OldRuns, r.NewRuns)
	}
	if len(rows) == 0 {
		text += "\nno path changed"
		if r.TellsNoise() {
			text += " by more than noise"
		}
	}
	if _, err := fmt.Fprintln(a.stdout, text); err != nil || len(rows) == 0 {
		return err
	}
	columns := []pretty.Column{
		{Title: "old self"}, {Title: "new self"}, {Title: "change"}, {}, {Title: "cpu change"}, {},
		{Title: "calls"}, {Title: "cause", Left: true}, {Title: "path", Left: true},
	}
	return pretty.Table(a.stdout, columns, func(yield func([]string) bool) {
		for _, c := range rows {
			if !yield(diffRow(r, c)) {
				return
			}
		}
	}, a.style()...)
}

func diffRow(r *diff.Report, c *diff.Change) []string {
	number := func(n float64) string { return strconv.FormatFloat(n, 'f', -1, 64) }
	calls := number(c.Old.Count)
	if c.Old.Count != c.New.Count {
		calls += " -> " + number(c.New.Count)
	}
	cause := string(c.Cause)
	switch {
	case c.Detail != "":
		cause += " (" + strings.ReplaceAll(strings.TrimPrefix(c.Detail, "blocked_"), "_", " ") + ")"
	case c.Status == diff.New && c.New.Runs < r.NewRuns:
		cause = fmt.Sprintf("new in %d of %d", c.New.Runs, r.NewRuns)
	case c.Status == diff.Vanished && c.Old.Runs < r.OldRuns:
		cause = fmt.Sprintf("vanished from %d of %d", c.Old.Runs, r.OldRuns)
	case cause == "":
		cause = string(c.Status)
	}
	return []string{
		bound(c.Old) + nanoseconds(c.Old.Self), bound(c.New) + nanoseconds(c.New.Self),
		signed(c.New.Self - c.Old.Self), growth(c.Old.Self, c.New.Self),
		running(c) + signed(c.New.SelfCPU-c.Old.SelfCPU), growth(c.Old.SelfCPU, c.New.SelfCPU),
		calls, cause, cells.Path(c.Path()...),
	}
}

// running marks the scheduler's figure in the place of CPU time.
func running(c *diff.Change) string {
	if c.Running {
		return "~"
	}
	return ""
}

// bound marks the times of a side that are lower bounds.
func bound(f diff.Figures) string {
	if f.AtLeast {
		return ">="
	}
	return ""
}

func nanoseconds(ns float64) string {
	if math.IsNaN(ns) {
		return "-"
	}
	return report.Amount(labels.Nanoseconds, report.Rounded(math.Trunc(ns)))
}

func signed(ns float64) string {
	if ns >= 0 {
		return "+" + nanoseconds(ns)
	}
	return nanoseconds(ns)
}

// growth is empty if there is nothing to take a share of.
func growth(from, to float64) string {
	if !(from > 0) || math.IsNaN(to) {
		return ""
	}
	return fmt.Sprintf("%+.1f%%", 100*(to-from)/from)
}

func fromTo(c *diff.Change, from, to float64) string {
	text := bound(c.Old) + nanoseconds(from) + " -> " + bound(c.New) + nanoseconds(to)
	if share := growth(from, to); share != "" {
		text += " (" + share + ")"
	}
	return text
}

var boundedSides = map[[2]bool]string{{true, false}: "old", {false, true}: "new", {true, true}: "both"}

func writeDiffTable(out io.Writer, rows []*diff.Change, format string) error {
	columns := []string{"path", "status", "cause", "detail", "delta_ns", "p",
		"old_runs", "old_count", "old_wall_ns", "old_self_wall_ns", "old_cpu_ns", "old_self_cpu_ns",
		"new_runs", "new_count", "new_wall_ns", "new_self_wall_ns", "new_cpu_ns", "new_self_cpu_ns", "cpu_clock"}
	bounds := slices.ContainsFunc(rows, func(c *diff.Change) bool { return c.Old.AtLeast || c.New.AtLeast })
	if bounds {
		columns = append(columns, "lower_bound")
	}
	w := cells.NewWriter(out, format, columns...)
	text := func(s string) {
		if s == "" {
			w.Unknown()
		} else {
			w.Text(s)
		}
	}
	for _, c := range rows {
		w.Text(cells.Path(c.Path()...))
		w.Text(string(c.Status))
		text(string(c.Cause))
		text(c.Detail)
		w.Float(c.Delta)
		w.Float(c.P)
		for _, f := range [2]diff.Figures{c.Old, c.New} {
			for _, v := range [...]float64{float64(f.Runs), f.Count, f.Wall, f.Self, f.CPU, f.SelfCPU} {
				w.Float(v)
			}
		}
		switch {
		case c.Running:
			w.Text("scheduler")
		case math.IsNaN(c.Old.SelfCPU + c.New.SelfCPU):
			w.Unknown()
		default:
			w.Text("kernel")
		}
		if bounds {
			text(boundedSides[[2]bool{c.Old.AtLeast, c.New.AtLeast}])
		}
	}
	return w.Close()
}
