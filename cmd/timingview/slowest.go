package main

import (
	"bytes"
	"cmp"
	"errors"
	"fmt"
	"slices"
	"strconv"
	"strings"

	"github.com/spf13/cobra"

	"github.com/timingview/timingview/internal/events"
	"github.com/timingview/timingview/internal/report"
	"github.com/timingview/timingview/labels"
	"github.com/timingview/timingview/pretty"
	"github.com/timingview/timingview/timing/query"
	"github.com/timingview/timingview/timing/tree"
)

func newSlowestCommand(a *app) *cobra.Command {
	cmd := &cobra.Command{
		Use:   "slowest [flags] NAME FILE...",
		Short: "Print a label's slowest occurrences, with attributes and subtrees",
		Long: `Print the occurrences of a label that took the most wall time, or the most of
--metric, each with its attributes and every span under it, on any track. NAME is
a name or a regular expression. A subtree of over 10,000 spans is summed by path.
If the trace has stacks, lines that start with * say where its spans waited long,
what released them, and where they ran.

--from, --to, --focus and --ignore choose where in each file to look. --depth,
--min-share and --split apply to each subtree.`,
		Example: `  timingview slowest gc trace.bin
  timingview slowest --metric cpu 'GET .*' trace.bin
  timingview slowest -n 20 --depth 2 request runs/`,
		Args: needLabelAndFiles,
	}
	s := &slowest{app: a}
	filter := addFiltersBut(cmd, "by-track", "invert", "fold-recursion")
	cmd.Flags().IntVarP(&s.limit, "limit", "n", 5, "print `N` occurrences")
	cmd.Flags().BoolVar(&s.each, "each", false, "print every span, however large the subtree")
	cmd.RunE = func(cmd *cobra.Command, args []string) error {
		if s.limit < 1 {
			return usageError(cmd, errors.New("--limit must be at least 1"))
		}
		if err := filter.Check(); err != nil {
			return err
		}
		s.name, s.files, s.matches = args[0], args[1:], events.Matcher(args[0])
		s.where = query.Options{From: filter.From, To: filter.To, Focus: filter.Focus, Ignore: filter.Ignore}
		s.shape = query.Options{Depth: filter.Depth, MinShare: filter.MinShare, Split: filter.Split, Metric: filter.Metric}
		return s.run()
	}
	return cmd
}

type slowest struct {
	*app
	name         string
	matches      func(name string) bool
	files        []string
	limit        int
	each         bool
	where, shape query.Options

	// These are of the files so far.
	best       []listing // slowest first
	tree       *tree.Tree
	onlySummed int64
}

// A listing is one occurrence. It becomes text if it must outlive its file.
type listing struct {
	query.Occurrence
	file string
	text *bytes.Buffer
}

func (s *slowest) several() bool { return len(s.files) > 1 || isFolder(s.files[0]) }

func (s *slowest) run() error {
	err := s.readEach(s.files, &s.where, withAttrs, func(file *candidate, src labels.Source, turn func() error) error {
		census := report.Census{Label: s.matches}
		found, err := query.SlowestBy(census.Tap(src), s.name, s.limit, s.shape.Metric)
		if err != nil && !errors.Is(err, query.ErrNoSpan) && !errors.Is(err, query.ErrOnlySums) && !errors.Is(err, query.ErrNoMetric) {
			return err
		}
		if err := turn(); err != nil {
			return err
		}
		s.tree, s.onlySummed = merge(s.tree, census.Tree), s.onlySummed+census.OnlySummed
		s.rank(file.name, found)
		if s.several() {
			return s.keepAsText()
		}
		return s.report()
	})
	if err != nil || !s.several() {
		return err
	}
	return s.report()
}

// keepAsText prints the best so far to memory, since their file is about to be closed.
func (s *slowest) keepAsText() error {
	for i := range s.best {
		if l := &s.best[i]; l.text == nil {
			text := new(bytes.Buffer)
			if err := s.print(text, l); err != nil {
				return err
			}
			l.text, l.Source = text, nil
		}
	}
	return nil
}

func (s *slowest) report() error {
	if len(s.best) == 0 {
		s.printNotes("", s.tree.Notes()) // they may say why
		return s.notFound()
	}
	return s.reportOn(s.tree, s.matches, s.printAll)
}

func (s *slowest) printAll() error {
	// A dump of nothing is its legend, if stdout gets one.
	if err := pretty.Dump(s.stdout, new(tree.Tree), s.style()...); err != nil {
		return err
	}
	for i := range s.best {
		fmt.Fprintf(s.stdout, "%s#%d ", strings.Repeat("\n", min(i, 1)), i+1)
		if err := s.print(s.stdout, &s.best[i]); err != nil {
			return err
		}
	}
	all := s.sums()
	open, lacking := all.Flagged(labels.Open), all.Count-all.Measure(s.shape.Metric).Count
	for _, l := range s.best {
		if l.Span.Flags&labels.Open != 0 {
			open--
		}
	}
	if s.onlySummed > 0 {
		s.notef("%d more occurrences are held only as sums, and may have been slower", s.onlySummed)
	}
	if lacking > 0 && s.shape.Metric != labels.Wall {
		s.notef("%d more occurrences lack the metric %s", lacking, s.shape.Metric)
	}
	if open > 0 {
		s.notef("%d more occurrences were still open, and may have been slower", open)
	}
	return nil
}

// sums returns those of all occurrences.
func (s *slowest) sums() *labels.Stats {
	all := new(labels.Stats)
	for n := range s.tree.All() {
		if s.matches(n.Name) {
			all.Merge(&n.Stats)
		}
	}
	return all
}

// rank adds a file's occurrences to the best.
func (s *slowest) rank(file string, found []query.Occurrence) {
	best := events.Slowest[listing]{Limit: s.limit}
	for _, l := range s.best {
		best.Offer(l.Span.Total(s.shape.Metric), &l)
	}
	for _, o := range found {
		best.Offer(o.Span.Total(s.shape.Metric), &listing{Occurrence: o, file: file})
	}
	s.best = best.Sorted()
}

// notFound says that the label is missing, and what the user may have meant.
func (s *slowest) notFound() error {
	if err := report.CheckMetric(s.tree, s.shape.Metric); err != nil {
		return err
	}
	if s.onlySummed > 0 {
		return fmt.Errorf("%q: %w", s.name, query.ErrOnlySums)
	}
	if s.sums().Count > 0 {
		return fmt.Errorf("%q: %w %s", s.name, query.ErrNoMetric, s.shape.Metric)
	}
	return noSuchLabel(s.tree, s.name)
}

func noSuchLabel(t *tree.Tree, label string) error {
	missing, rows := fmt.Errorf("%q: %w", label, query.ErrNoSpan), t.Flat()
	if len(rows) == 0 {
		return missing
	}
	slices.SortStableFunc(rows, func(a, b tree.Row) int { return cmp.Compare(b.Wall, a.Wall) })
	var similar, longest []string
	for _, row := range rows {
		name, wanted := strings.ToLower(row.Name), strings.ToLower(label)
		if len(similar) < 5 && strings.Contains(name, wanted) {
			similar = append(similar, strconv.Quote(row.Name))
		}
		if len(longest) < 10 {
			longest = append(longest, strconv.Quote(row.Name))
		}
	}
	if len(similar) > 0 {
		return fmt.Errorf("%w\ndid you mean %s?", missing, strings.Join(similar, " or "))
	}
	return fmt.Errorf("%w\nthe labels with the most time are %s; \"timingview top\" lists all",
		missing, strings.Join(longest, ", "))
}
