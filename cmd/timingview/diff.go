package main

import (
	"cmp"
	"errors"
	"fmt"
	"slices"

	"github.com/spf13/cobra"

	"github.com/timingview/timingview/internal/notes"
	"github.com/timingview/timingview/internal/report"
	"github.com/timingview/timingview/labels"
	"github.com/timingview/timingview/timing/diff"
	"github.com/timingview/timingview/timing/query"
	"github.com/timingview/timingview/timing/tree"
)

func newDiffCommand(a *app) *cobra.Command {
	cmd := &cobra.Command{
		Use:   "diff [flags] OLD NEW",
		Short: "Show what got slower or faster, and why",
		Long: `Compare two versions path by path. OLD and NEW are each a trace, or a folder with
a trace for each run of each program. Paths are ranked by their change in self
time, so that the culprit comes before its ancestors, and each change gets a cause:
CPU, allocation, waiting or calls. Figures are medians. Telling change from noise
takes several runs a side; ten is a good number.

With --fail-over the exit code is 1 if the self time, self CPU time or wall time
of a path grew, in all or for each call, by more than that share of itself, by more
than noise, and by at least 0.5% of its program's run. It is 2 if the runs cannot
show that nothing did: they died, are missing, or are so noisy as to hide a doubling.`,
		Example: `  timingview diff old.bin new.bin
  timingview diff --by-name old/ new/
  timingview diff --stat p99 --focus request old/ new/
  timingview diff --fail-over 10% --format markdown old/ new/
  timingview diff --fail-over 1% --metric allocs old/ new/`,
		Args: func(cmd *cobra.Command, args []string) error {
			if len(args) != 2 {
				return usageError(cmd, errors.New("name OLD and NEW, each a trace or a folder of runs"))
			}
			return nil
		},
	}
	format, filter, flags := addFormat(cmd, "markdown"), addFiltersBut(cmd, "invert"), cmd.Flags()
	var failOver float64
	flags.Var((*percent)(&failOver), "fail-over", "exit 1 if a path grew by more than this, such as 10%")
	byName := flags.Bool("by-name", false, "compare labels, wherever they are, in place of paths")
	stat := &choice{choices: []string{string(diff.Sum), string(diff.Avg), string(diff.P50), string(diff.P90), string(diff.P99)}}
	flags.Var(stat, "stat", "compare only the sum, the average of a call, or a percentile (default sum and avg)")
	complete(cmd, "stat", stat.choices...)
	limit := flags.UintP("limit", "n", 20, "in text and Markdown, print `N` each of changed, new and vanished paths; 0 is all")
	all := flags.Bool("all", false, "in text and Markdown, print every path, changed or not")
	cmd.RunE = func(_ *cobra.Command, args []string) error {
		options := diff.Options{ByName: *byName, Metric: filter.Metric, Stat: diff.Stat(stat.value)}
		sides, err := a.readSides(args[0], args[1], *filter, options)
		if err != nil {
			return err
		}
		v := &diffView{Report: options.Compare(sides[0].runs, sides[1].runs), sides: sides, limit: failOver}
		if flags.Changed("fail-over") {
			v.verdict = v.Check(failOver)
		}
		v.rows = v.WithShare(filter.MinShare)
		if *format == "text" || *format == "markdown" {
			v.choose(*all, *limit)
		}
		v.advise()
		switch *format {
		case "text":
			err = v.writeText(a.stdout, a.style())
		case "markdown":
			err = v.writeMarkdown(a.stdout)
		default:
			err = v.writeTable(a.stdout, *format)
		}
		for _, note := range v.notes {
			a.notef("%s", note)
		}
		return cmp.Or(err, v.failure())
	}
	return cmd
}

// A side is the old runs or the new ones.
type side struct {
	name  string
	runs  []*tree.Tree
	notes []string
}

// readSides also prints the notes of each side.
func (a *app) readSides(oldName, newName string, filter query.Options, o diff.Options) (sides [2]side, err error) {
	if err := filter.Check(); err != nil {
		return sides, err
	}
	// Run by run, a share would make the paths near it come and go.
	filter.MinShare, filter.Deduct = 0, true
	fold := foldSums
	if o.Stat.Quantile() > 0 {
		fold = foldQuantiles(o.Metric)
	}
	sides[0].name, sides[1].name = oldName, newName
	err = a.readEach([]string{oldName, newName}, &filter, withoutAttrs, func(file *candidate, src labels.Source, turn func() error) error {
		t, err := fold(src)
		if err != nil {
			return err
		}
		if err := turn(); err != nil {
			return err
		}
		sides[file.arg].runs = append(sides[file.arg].runs, t)
		return nil
	})
	if err != nil {
		return sides, err
	}
	for i := range sides {
		s := &sides[i]
		s.gatherNotes()
		for _, note := range s.notes {
			a.notef("%s: %s", s.name, note)
		}
		if err := s.check(o.Metric); err != nil {
			return sides, fmt.Errorf("%s: %w", s.name, err)
		}
	}
	return sides, nil
}

func (s *side) gatherNotes() {
	var list notes.List
	list.Add(s.runs[0].Notes()...)
	empty := 0
	for i, t := range s.runs {
		for _, line := range report.Lead(t) {
			if len(s.notes) < maxNamed && !slices.Contains(s.notes, line) {
				s.notes = append(s.notes, line)
			}
		}
		if i > 0 {
			list.Merge(t.Notes())
		}
		if len(t.Roots) == 0 {
			empty++
		}
	}
	for _, n := range list.All {
		if !notes.SwitchedOff.Is(n) { // the comparison has a note of its own
			s.notes = append(s.notes, report.Note(n))
		}
	}
	if empty > 0 && empty < len(s.runs) {
		s.notes = append(s.notes, fmt.Sprintf("%d of %d runs have no spans, and are left out", empty, len(s.runs)))
	}
}

// check fails unless some run has something to compare.
func (s *side) check(m labels.Metric) error {
	err := errors.New("there are no spans to compare")
	for _, t := range s.runs {
		if len(t.Roots) > 0 && err != nil {
			err = report.CheckMetric(t, m)
		}
	}
	return err
}
