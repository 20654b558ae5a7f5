package main

import (
	"io"
	"math"
	"slices"

	"github.com/timingview/timingview/internal/cells"
	"github.com/timingview/timingview/internal/difftext"
	"github.com/timingview/timingview/labels"
	"github.com/timingview/timingview/timing/diff"
)

var boundedSides = map[[2]bool]string{{true, false}: "old", {false, true}: "new", {true, true}: "both"}

// writeTable writes every row as CSV or JSON.
func (v *diffView) writeTable(out io.Writer, format string) error {
	var w *cells.Writer
	var names []string
	var writers []func(*diff.Change)
	text := func(name string, of func(*diff.Change) string) {
		names, writers = append(names, name), append(writers, func(c *diff.Change) {
			if s := of(c); s != "" || name == "path" {
				w.Text(s)
			} else {
				w.Unknown()
			}
		})
	}
	number := func(name string, of func(*diff.Change) float64) {
		names, writers = append(names, name), append(writers, func(c *diff.Change) { w.Float(of(c)) })
	}
	unit := ""
	if v.Metric.Unit() == labels.Nanoseconds {
		unit = "_ns"
	}

	if v.Programs > 1 {
		text("program", (*diff.Change).Program)
	}
	if v.ByName {
		text("name", func(c *diff.Change) string { return c.Name })
	} else {
		text("path", func(c *diff.Change) string { return cells.Path(c.Path()...) })
	}
	text("status", func(c *diff.Change) string { return string(c.Status) })
	text("cause", func(c *diff.Change) string { return string(c.Cause) })
	text("detail", func(c *diff.Change) string { return c.Detail })
	number("delta"+unit, func(c *diff.Change) float64 { return c.Delta })
	number("p", func(c *diff.Change) float64 { return c.P })
	perCall := difftext.ShowsPerCall(v.Report, v.rows)
	for side, prefix := range [2]string{"old_", "new_"} {
		of := func(c *diff.Change) *diff.Figures { return [2]*diff.Figures{&c.Old, &c.New}[side] }
		// A side that lacks the path has sums of zero, but no call.
		ofCall := func(c *diff.Change, value float64) float64 {
			if of(c).Runs == 0 {
				return math.NaN()
			}
			return value
		}
		number(prefix+"runs", func(c *diff.Change) float64 { return float64(of(c).Runs) })
		number(prefix+"count", func(c *diff.Change) float64 { return of(c).Count })
		number(prefix+"wall_ns", func(c *diff.Change) float64 { return of(c).Wall })
		number(prefix+"self_wall_ns", func(c *diff.Change) float64 { return of(c).Self })
		number(prefix+"cpu_ns", func(c *diff.Change) float64 { return of(c).CPU })
		number(prefix+"self_cpu_ns", func(c *diff.Change) float64 { return of(c).SelfCPU })
		if v.Stat != "" && v.Stat != diff.Sum {
			number(prefix+"value"+unit, func(c *diff.Change) float64 { return ofCall(c, of(c).Value) })
		} else if !difftext.ComparesTimes(v.Report) {
			number(prefix+"value"+unit, func(c *diff.Change) float64 { return of(c).Value })
		}
		if perCall {
			number(prefix+"per_call"+unit, func(c *diff.Change) float64 {
				before, after := c.PerCall()
				return ofCall(c, [2]float64{before, after}[side])
			})
		}
	}
	text("cpu_clock", cpuClock)
	if slices.ContainsFunc(v.rows, func(c *diff.Change) bool { return c.Old.AtLeast || c.New.AtLeast }) {
		text("lower_bound", func(c *diff.Change) string { return boundedSides[[2]bool{c.Old.AtLeast, c.New.AtLeast}] })
	}

	w = cells.NewWriter(out, format, names...)
	for _, c := range v.rows {
		for _, write := range writers {
			write(c)
		}
	}
	return w.Close()
}

func cpuClock(c *diff.Change) string {
	switch {
	case c.Running:
		return "scheduler"
	case math.IsNaN(c.Old.SelfCPU + c.New.SelfCPU):
		return ""
	}
	return "kernel"
}
