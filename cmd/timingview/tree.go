package main

import (
	"errors"

	"github.com/spf13/cobra"

	"github.com/timingview/timingview/export/table"
	"github.com/timingview/timingview/labels"
	"github.com/timingview/timingview/pretty"
)

func newTreeCommand(a *app) *cobra.Command {
	cmd := &cobra.Command{
		Use:   "tree [flags] FILE...",
		Short: "Print the tree of spans, with cpu and wall time",
		Long: `Print the tree of spans, four spaces a level, as "name cpu/wall". Repeats of a
path are summed on one line that ends in xCOUNT. Unknown CPU time is "-", and
"~" marks the Go scheduler's running time in its place.`,
		Example: `  timingview tree --focus gc --depth 3 trace.bin
  timingview tree --each --from 1s --to 1.2s trace.bin
  timingview tree --format csv run1.bin run2.bin`,
		Args: needFiles,
	}
	format, filter := addFormat(cmd), addFilters(cmd)
	each := cmd.Flags().Bool("each", false, "print every span in order, with its attributes")
	unaccounted := cmd.Flags().Bool("unaccounted", false, "add a row for the time that a node's children leave")
	cmd.RunE = func(cmd *cobra.Command, args []string) error {
		if *format != "text" && (*each || *unaccounted) {
			return usageError(cmd, errors.New("--each and --unaccounted are for --format text"))
		}
		if *each && filter.Invert {
			return usageError(cmd, errors.New("--invert leaves no single spans for --each"))
		}
		style := a.style()
		if *unaccounted {
			style = append(style, pretty.WithUnaccounted())
		}
		if *each {
			return a.read(args, filter, withAttrs, func(src labels.Source) error { return a.each(src, style) })
		}
		fold := foldQuantiles
		if *format == "text" {
			fold = foldSums
		}
		t, err := a.fold(args, filter, fold)
		if err != nil {
			return err
		}
		return a.reportOn(t, func() error {
			if *format == "text" {
				return pretty.Dump(a.stdout, t, style...)
			}
			return table.Tree(a.stdout, t, table.Format(*format))
		})
	}
	return cmd
}

func (a *app) each(src labels.Source, style []pretty.Option) error {
	t, err := foldSums(src)
	if err != nil {
		return err
	}
	return a.reportOn(t, func() error { return pretty.Each(a.stdout, src, style...) })
}
