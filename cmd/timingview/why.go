package main

import (
	"errors"

	"github.com/spf13/cobra"

	"github.com/timingview/timingview/internal/events"
	"github.com/timingview/timingview/internal/explain"
	"github.com/timingview/timingview/internal/report"
	"github.com/timingview/timingview/labels"
)

var errNoCode = errors.New("the trace has no stacks: record it with timing.WithScheduler for waits, or " +
	"timing.WithSamples for CPU samples too (TIMING_OPTIONS or --options: scheduler, samples)")

func newWhyCommand(a *app) *cobra.Command {
	cmd := &cobra.Command{
		Use:   "why [flags] NAME FILE...",
		Short: "Print the lines in which a label ran and waited, and who released it",
		Long: `Print where a label's own time went, summed over its spans: its CPU samples by
function and line, and its waits by line and by what released them. NAME is a name
or a regular expression.

The trace must be recorded with timing.WithScheduler or timing.WithSamples, or be a
Go execution trace. A line is the innermost one outside Go's standard library.`,
		Example: `  timingview why commit trace.bin
  timingview why --total 'GET /search' trace.bin
  timingview why --from 12s --to 13s --format csv commit trace.bin`,
		Args: needLabelAndFiles,
	}
	w := &why{app: a}
	format, filter := addFormat(cmd), addFiltersBut(cmd, "by-track", "invert", "fold-recursion", "depth", "min-share", "metric")
	cmd.Flags().BoolVar(&w.subject.Total, "total", false, "include the spans under the label")
	cmd.Flags().UintVarP(&w.limit, "limit", "n", explain.DefaultLimit, "as text, print `N` functions and N lines that waited; 0 is all")
	cmd.RunE = func(_ *cobra.Command, args []string) error {
		w.subject.Label, filter.Deduct = args[0], true
		return a.read(args[1:], filter, withoutAttrs, func(src labels.Source) error { return w.run(src, *format) })
	}
	return cmd
}

// needLabelAndFiles is the Args of a command that takes NAME FILE....
func needLabelAndFiles(cmd *cobra.Command, args []string) error {
	if len(args) < 2 {
		return usageError(cmd, errors.New("name a label, and then a trace file"))
	}
	return checkNames(args[1:])
}

// A why is one run of the command.
type why struct {
	*app
	subject explain.Subject
	limit   uint

	*explain.Answer
}

func (w *why) run(src labels.Source, format string) error {
	if !src.Info().HasCode {
		return errNoCode
	}
	matches := events.Matcher(w.subject.Label)
	census := report.Census{Label: matches}
	explanation, err := explain.Of(census.Tap(src), w.subject)
	if err != nil {
		return err
	}
	w.Answer = explain.NewAnswer(explanation, w.subject, census.Tree, matches)
	if w.Sums.Count == 0 {
		w.printNotes("", census.Tree.Notes()) // they may say why
		return noSuchLabel(census.Tree, w.subject.Label)
	}
	return w.reportOn(census.Tree, matches, func() error {
		defer func() {
			for _, note := range w.Notes(census.OnlySummed) {
				w.notef("%s", note)
			}
		}()
		if format == "text" {
			return w.printText()
		}
		return w.printTable(format)
	})
}
