package main

import (
	"errors"
	"fmt"
	"os"
	"path/filepath"
	"slices"
	"strings"

	"github.com/spf13/cobra"

	"github.com/timingview/timingview/internal/cells"
	"github.com/timingview/timingview/internal/report"
	"github.com/timingview/timingview/labels"
	"github.com/timingview/timingview/pretty"
	"github.com/timingview/timingview/timing/diff"
	"github.com/timingview/timingview/timing/query"
	"github.com/timingview/timingview/timing/tree"
)

// Below fewRuns a side, only a change far beyond the noise can be told from it.
const fewRuns = 6

// maxNamed is how many regressions a message names.
const maxNamed = 10

func newDiffCommand(a *app) *cobra.Command {
	cmd := &cobra.Command{
		Use:   "diff [flags] OLD NEW",
		Short: "Show what got slower or faster, and why",
		Long: `Compare two versions path by path. OLD and NEW are each a trace, or a folder with
a trace for each run. Paths are ranked by their change in self time, so that the
culprit comes before its ancestors, and each change gets a cause: CPU, waiting or
calls. Figures are medians. Telling change from noise takes several runs a side;
ten is a good number.

With --fail-over the exit code is 1 if the self time, self CPU time or wall time
of a path grew by more than that share of itself, by more than noise, and by at
least 0.5% of the whole run.`,
		Example: `  timingview diff old.bin new.bin
  timingview diff --fail-over 10% old/ new/
  timingview diff --focus gc --format csv old/ new/`,
		Args: func(cmd *cobra.Command, args []string) error {
			if len(args) != 2 {
				return usageError(cmd, errors.New("name OLD and NEW, each a trace or a folder of runs"))
			}
			return checkNames(args)
		},
	}
	format, filter, flags := addFormat(cmd), addFiltersBut(cmd, "invert"), cmd.Flags()
	var failOver float64
	flags.Var((*percent)(&failOver), "fail-over", "exit 1 if a path grew by more than this, such as 10%")
	limit := flags.UintP("limit", "n", 20, "in text, print `N` each of changed, new and vanished paths; 0 is all")
	all := flags.Bool("all", false, "in text, print every path, changed or not")
	cmd.RunE = func(_ *cobra.Command, args []string) error {
		r, _, err := a.compare(args[0], args[1], *filter, flags.Changed("fail-over"))
		if err != nil {
			return err
		}
		rows := withShare(r, filter.MinShare)
		if *format != "text" {
			err = writeDiffTable(a.stdout, rows, *format)
		} else if *all {
			err = a.printDiff(r, rows)
		} else {
			err = a.printDiff(r, a.worthPrinting(rows, *limit))
		}
		a.noteRuns(r)
		if err != nil || !flags.Changed("fail-over") {
			return err
		}
		return a.checkGrowth(r, failOver)
	}
	return cmd
}

// runNames returns the name of a trace, or those of a folder's files that are not
// hidden.
func runNames(name string) ([]string, error) {
	if name == "-" || !isFolder(name) {
		return []string{name}, nil
	}
	entries, err := os.ReadDir(name)
	if err != nil {
		return nil, err
	}
	var names []string
	for _, e := range entries {
		if path := filepath.Join(name, e.Name()); !strings.HasPrefix(e.Name(), ".") && !isFolder(path) {
			names = append(names, path)
		}
	}
	if len(names) == 0 {
		return nil, fmt.Errorf("%s: the folder holds no files", name)
	}
	return names, nil
}

// runs returns a tree for each of runNames. filter may be nil.
func (a *app) runs(name string, filter *query.Options) ([]*tree.Tree, error) {
	names, err := runNames(name)
	if err != nil {
		return nil, err
	}
	trees := make([]*tree.Tree, len(names))
	for i := range names {
		trees[i], err = a.fold(names[i:i+1], filter, foldSums)
		if err != nil {
			return nil, err
		}
	}
	return trees, nil
}

func isFolder(name string) bool {
	info, err := os.Stat(name)
	return err == nil && info.IsDir()
}

// compare also prints and returns the notes of each side. It refuses, if the result
// is to be a verdict, a new side that was cut short.
func (a *app) compare(oldName, newName string, filter query.Options, verdict bool) (*diff.Report, [2][]string, error) {
	var notes [2][]string
	if err := filter.Check(); err != nil {
		return nil, notes, err
	}
	// Run by run, a share would make the paths near it come and go.
	filter.MinShare = 0
	var sides [2][]*tree.Tree
	for i, name := range [2]string{oldName, newName} {
		runs, err := a.runs(name, &filter)
		if err != nil {
			return nil, notes, err
		}
		notes[i] = notesOfRuns(runs)
		// A run that recorded nothing must not pass for a fast one.
		sides[i] = slices.DeleteFunc(runs, func(t *tree.Tree) bool { return len(t.Roots) == 0 })
		if empty := len(runs) - len(sides[i]); empty > 0 && len(sides[i]) > 0 {
			notes[i] = append(notes[i], fmt.Sprintf("%d of %d runs have no spans, and are left out", empty, len(runs)))
		}
		for _, note := range notes[i] {
			a.notef("%s: %s", name, note)
		}
		if len(sides[i]) == 0 {
			return nil, notes, fmt.Errorf("%s: there are no spans to compare", name)
		}
	}
	if verdict && slices.ContainsFunc(sides[1], hasOpenSpans) && !slices.ContainsFunc(sides[0], hasOpenSpans) {
		return nil, notes, fmt.Errorf("%s: a run stopped with spans open, as no old run did, so it cannot pass --fail-over", newName)
	}
	return diff.Compare(sides[0], sides[1]), notes, nil
}

func hasOpenSpans(t *tree.Tree) bool {
	for n := range t.All() {
		if n.Flagged(labels.Open) > 0 {
			return true
		}
	}
	return false
}

// notesOfRuns returns the notes of all runs together.
func notesOfRuns(runs []*tree.Tree) []string {
	merged := *runs[0]
	if len(runs) > 1 {
		merged = tree.Tree{}
		for _, t := range runs {
			merged.Merge(t)
		}
	}
	merged.Gauges = nil
	return report.Notes(&merged)
}

func (a *app) noteRuns(r *diff.Report) {
	switch {
	case !r.TellsNoise():
		a.notef("with only one run on a side, change cannot be told from noise: compare two folders of runs")
	case min(r.OldRuns, r.NewRuns) < fewRuns:
		a.notef("with under %d runs on a side, only large changes stand out from noise", fewRuns)
	}
}

// withShare returns the paths that have a share of the wall time on either side.
func withShare(r *diff.Report, share float64) []*diff.Change {
	return slices.DeleteFunc(slices.Clone(r.Changes), func(c *diff.Change) bool {
		return c.Old.Wall < share*r.Total.Old.Wall && c.New.Wall < share*r.Total.New.Wall
	})
}

// checkGrowth fails if a path surely grew past the limit, and notes those that
// may have.
func (a *app) checkGrowth(r *diff.Report, limit float64) error {
	var sure, unsure []diff.Regression
	for _, g := range r.Regressions(limit) {
		if g.Sure {
			sure = append(sure, g)
		} else {
			unsure = append(unsure, g)
		}
	}
	if len(sure) == 0 {
		for _, line := range describeGrowth(unsure) {
			a.notef("over the limit, but within noise: %s", line)
		}
		return nil
	}
	return fmt.Errorf("%w: growth over %.4g%%\n%s", errCheckFailed, 100*limit, strings.Join(describeGrowth(sure), "\n"))
}

func describeGrowth(list []diff.Regression) (lines []string) {
	for _, g := range list[:min(len(list), maxNamed)] {
		name := "the whole run"
		if path := g.Path(); len(path) > 0 {
			name = pretty.Text(cells.Path(path...))
		}
		lines = append(lines, fmt.Sprintf("%s: %s %s", name, g.What, fromTo(g.Change, g.From, g.To)))
	}
	if rest := len(list) - len(lines); rest > 0 {
		lines = append(lines, fmt.Sprintf("and %d more", rest))
	}
	return lines
}
