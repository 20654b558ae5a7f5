package main

import (
	"strings"

	"github.com/spf13/cobra"

	"github.com/timingview/timingview/export/table"
	"github.com/timingview/timingview/internal/report"
	"github.com/timingview/timingview/pretty"
	"github.com/timingview/timingview/timing/tree"
)

func newTopCommand(a *app) *cobra.Command {
	cmd := &cobra.Command{
		Use:   "top [flags] FILE...",
		Short: "List labels by the time they took",
		Long: `List labels by the time they took, wherever they are in the tree. Recursion
counts once. Self time is a span less its children on the same track. Minimum,
mean, maximum and percentiles are of wall time per iteration.`,
		Example: `  timingview top trace.bin
  timingview top --sort p99 -n 10 trace.bin
  timingview top --per-iteration bench.bin`,
		Args: needFiles,
	}
	format, filter, flags := addFormat(cmd), addFiltersBut(cmd, "invert"), cmd.Flags()
	by := flags.String("sort", "self", "the CSV `column` to sort by; its _ns or _wall_ns may be left out")
	complete(cmd, "sort", "name", "count", "wall", "self", "cpu", "self_cpu", "iterations",
		"min", "avg", "max", "p50", "p90", "p99", "running", "runnable", "blocked", "syscall")
	limit := flags.UintP("limit", "n", 0, "print only the first `N` labels")
	perIteration := flags.Bool("per-iteration", false, "print sum, min, avg and max of wall time and each counter")
	raw := flags.Bool("ns", false, "print times as raw nanoseconds")
	cmd.RunE = func(_ *cobra.Command, args []string) error {
		t, err := a.fold(args, filter, foldQuantiles)
		if err != nil {
			return err
		}
		rows, stopped := flat(t, filter.ByTrack)
		if err := report.Sort(rows, strings.Replace(*by, "self%", "self", 1), stopped); err != nil {
			return err
		}
		shown := len(rows)
		if *limit > 0 {
			shown = int(min(*limit, uint(shown)))
		}
		style := a.style(pretty.WithLimit(shown))
		if *raw {
			style = append(style, pretty.WithNanoseconds())
		}
		return a.reportOn(t, func() error {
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
