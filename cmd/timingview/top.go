package main

import (
	"slices"
	"strings"

	"github.com/spf13/cobra"

	"github.com/timingview/timingview/export/table"
	"github.com/timingview/timingview/internal/report"
	"github.com/timingview/timingview/labels"
	"github.com/timingview/timingview/pretty"
	"github.com/timingview/timingview/timing/tree"
)

func newTopCommand(a *app) *cobra.Command {
	cmd := &cobra.Command{
		Use:   "top [flags] FILE...",
		Short: "List labels by the time they took",
		Long: `List labels by the time they took, wherever they are in the tree. Recursion
counts once. Self time is a span less its children on the same track. Minimum,
mean, maximum and percentiles are of wall time per iteration, or of --metric.

A terminal gets the first 50 of over 100 labels, unless -n says otherwise.`,
		Example: `  timingview top trace.bin
  timingview top --sort p99 -n 10 trace.bin
  timingview top --metric alloc_bytes trace.bin
  timingview top --per-iteration bench.bin`,
		Args: needFiles,
	}
	format, filter, flags := addFormat(cmd), addFiltersBut(cmd, "invert", "fold-recursion"), cmd.Flags()
	by := flags.String("sort", "self", "the CSV `column` to sort by; its _ns or _wall_ns may be left out")
	complete(cmd, "sort", "name", "count", "wall", "self", "cpu", "self_cpu", "iterations",
		"min", "avg", "max", "p50", "p90", "p99", "running", "runnable", "blocked", "syscall")
	limit := flags.UintP("limit", "n", 0, "print only the first `N` labels; 0 is all, even on a terminal")
	perIteration := flags.Bool("per-iteration", false, "print sum, min, avg and max of wall time and each counter")
	raw := flags.Bool("ns", false, "print times as raw nanoseconds")
	cmd.RunE = func(_ *cobra.Command, args []string) error {
		column := sortColumn(*by, &filter.Metric)
		t, err := a.fold(args, *filter, foldQuantiles(filter.Metric))
		if err != nil {
			return err
		}
		rows, stopped := flat(t, filter.ByTrack)
		if err := report.Sort(rows, column, stopped); err != nil {
			return err
		}
		shown := len(rows)
		if *limit > 0 {
			shown = int(min(*limit, uint(shown)))
		} else if a.terminal && *format == "text" && !flags.Changed("limit") && shown > terminalRows {
			shown = cutRows
			defer a.notef("these are the first %d of %d labels; -n 0 prints them all", shown, len(rows))
		}
		style := a.style(pretty.WithLimit(shown), pretty.WithMetric(filter.Metric))
		if *raw {
			style = append(style, pretty.WithNanoseconds())
		}
		var isShown func(string) bool
		if shown < len(rows) && !filter.ByTrack {
			isShown = func(name string) bool {
				return slices.ContainsFunc(rows[:shown], func(r tree.Row) bool { return r.Name == name })
			}
		}
		return a.reportOn(t, isShown, func() error {
			switch {
			case *format != "text":
				return table.Top(a.stdout, rows[:shown], table.Format(*format))
			case *perIteration:
				return pretty.Iterations(a.stdout, rows, style...)
			}
			return pretty.Top(a.stdout, rows, style...)
		})
	}
	return cmd
}

// sortColumn spells out what to sort by: "self" and a statistic such as "p99" are of the
// metric. One such as "p99_cpu" sets the metric, since only that has percentiles.
func sortColumn(by string, m *labels.Metric) string {
	by = strings.Replace(by, "self%", "self", 1)
	if by == "self" || slices.Contains(report.Statistics, by) {
		return by + "_" + m.Column()
	}
	statistic, name, _ := strings.Cut(by, "_")
	named, ok := labels.MetricNamed(strings.TrimSuffix(name, "_ns"))
	if ok && *m == labels.Wall && slices.Contains(report.Statistics, statistic) {
		*m = named
	}
	return by
}

// flat returns a row for each label or, where the roots are tracks, for each label
// on each track. It also names the rows in which the program stopped.
func flat(t *tree.Tree, byTrack bool) (rows []tree.Row, stopped map[string]bool) {
	stopped = map[string]bool{}
	add := func(t *tree.Tree, suffix string) []tree.Row {
		for n := range report.Stopped(t) {
			stopped[n.Name+suffix] = true
		}
		rows := t.Flat()
		for i := range rows {
			rows[i].Name += suffix
		}
		return rows
	}
	if !byTrack {
		return add(t, ""), stopped
	}
	for _, track := range t.Roots {
		rows = append(rows, add(&tree.Tree{Roots: track.Children(), Info: t.Info}, " [track="+track.Name+"]")...)
	}
	return rows, stopped
}
