package main

import (
	"errors"
	"math"

	"github.com/spf13/cobra"

	"github.com/timingview/timingview/export/table"
	"github.com/timingview/timingview/internal/report"
	"github.com/timingview/timingview/labels"
	"github.com/timingview/timingview/pretty"
	"github.com/timingview/timingview/timing/query"
	"github.com/timingview/timingview/timing/tree"
)

func newTreeCommand(a *app) *cobra.Command {
	cmd := &cobra.Command{
		Use:   "tree [flags] FILE...",
		Short: "Print the tree of spans, with cpu and wall time",
		Long: `Print the tree of spans, four spaces a level, as "name cpu/wall". Repeats of a
path are summed on one line that ends in xCOUNT. Unknown CPU time is "-", and
"~" marks the Go scheduler's running time in its place.

On a terminal a tree of over 100 paths has its recursion folded, and is then cut
to its 50 largest paths. A pipe gets all of it, and so does -n 0.`,
		Example: `  timingview tree --focus gc --depth 3 trace.bin
  timingview tree --focus parse --invert trace.bin
  timingview tree --each --from 1s --to 1.2s trace.bin
  timingview tree --format csv run1.bin run2.bin`,
		Args: needFiles,
	}
	format, filter := addFormat(cmd), addFilters(cmd)
	each := cmd.Flags().Bool("each", false, "print every span in order, with its attributes")
	unaccounted := cmd.Flags().Bool("unaccounted", false, "add a row for the time that a node's children leave")
	limit := cmd.Flags().UintP("limit", "n", 0, "print only the `N` largest paths; 0 is all, even on a terminal")
	cmd.RunE = func(cmd *cobra.Command, args []string) error {
		switch {
		case *format != "text" && (*each || *unaccounted):
			return usageError(cmd, errors.New("--each and --unaccounted are for --format text"))
		case *limit > 0 && (*each || *format != "text"):
			return usageError(cmd, errors.New("--limit is for the summed tree as text; try --min-share"))
		case *each && (filter.Invert || filter.FoldRecursion):
			return usageError(cmd, errors.New("--invert and --fold-recursion leave no single spans for --each"))
		}
		style := a.style(pretty.WithMetric(filter.Metric))
		if *unaccounted {
			style = append(style, pretty.WithUnaccounted())
		}
		if *each {
			return a.read(args, filter, withAttrs, func(src labels.Source) error { return a.each(src, style) })
		}
		fold := foldQuantiles(filter.Metric)
		if *format == "text" {
			fold = foldSums
		}
		t, err := a.fold(args, *filter, fold)
		switch {
		case err != nil:
			return err
		case *format != "text":
			return a.reportOn(t, nil, func() error { return table.Tree(a.stdout, t, table.Format(*format)) })
		case a.terminal && !cmd.Flags().Changed("limit"):
			return a.dumpReadably(t, filter, style)
		}
		return a.dump(t, t, int(min(*limit, math.MaxInt32)), filter.Metric, style)
	}
	return cmd
}

// dumpReadably makes a long tree short enough for a terminal.
func (a *app) dumpReadably(t *tree.Tree, filter *query.Options, style []pretty.Option) error {
	view, paths, limit := t, report.Paths(t), 0
	// In an inverted tree a caller that repeats is no recursion to fold.
	if paths > terminalRows && !filter.Invert {
		view = t.FoldRecursion()
	}
	fewer := report.Paths(view)
	if fewer > terminalRows {
		limit = cutRows
	}
	err := a.dump(t, view, limit, filter.Metric, style)
	if fewer < paths {
		a.notef("recursion is folded, which makes %d paths of %d; -n 0 prints them all", fewer, paths)
	}
	return err
}

// dump prints a view of t: the paths that are largest by a metric, or all if limit is 0.
func (a *app) dump(t, view *tree.Tree, limit int, m labels.Metric, style []pretty.Option) error {
	if limit == 0 || limit >= report.Paths(view) {
		return a.reportOn(t, nil, func() error { return pretty.Dump(a.stdout, view, style...) })
	}
	shown := map[string]bool{}
	for n := range report.Largest(view, limit, m) {
		shown[n.Name] = true
	}
	err := a.reportOn(t, func(name string) bool { return shown[name] }, func() error {
		return pretty.Dump(a.stdout, view, append(style, pretty.WithLimit(limit))...)
	})
	a.notef("these are the %d largest of %d paths; --focus LABEL looks into one, and -n 0 prints them all", limit, report.Paths(view))
	return err
}

func (a *app) each(src labels.Source, style []pretty.Option) error {
	t, err := foldSums(src)
	if err != nil {
		return err
	}
	return a.reportOn(t, nil, func() error { return pretty.Each(a.stdout, src, style...) })
}
