package main

import (
	"bytes"
	"cmp"
	"errors"
	"fmt"
	"io"
	"slices"
	"strconv"
	"strings"
	"time"

	"github.com/spf13/cobra"

	"github.com/timingview/timingview/export/table"
	"github.com/timingview/timingview/labels"
	"github.com/timingview/timingview/pretty"
	"github.com/timingview/timingview/timing/query"
	"github.com/timingview/timingview/timing/tree"
)

func init() { commands = append(commands, newSlowestCommand) }

// maxListed is the most spans and marks of a subtree that are printed one by
// one, unless all are asked for.
const maxListed = 10_000

func newSlowestCommand(a *app) *cobra.Command {
	cmd := &cobra.Command{
		Use:   "slowest [flags] NAME FILE...",
		Short: "Print a label's slowest occurrences, with attributes and subtrees",
		Long: `Print the occurrences of a label that took the most wall time, each with its
attributes and every span under it, on any track. A subtree of over 10,000 spans
is summed by path.

--from, --to, --focus and --ignore choose where in each file to look. --depth,
--min-share and --split apply to each subtree.`,
		Example: `  timingview slowest gc trace.bin
  timingview slowest -n 20 --depth 2 request runs/*.bin`,
		Args: func(cmd *cobra.Command, args []string) error {
			if len(args) < 2 {
				return usageError(cmd, errors.New("name a label, and then a trace file"))
			}
			return checkNames(args[1:])
		},
	}
	s := &slowest{app: a}
	filter := addFiltersBut(cmd, "by-track", "invert")
	cmd.Flags().IntVarP(&s.limit, "limit", "n", 5, "print `N` occurrences")
	cmd.Flags().BoolVar(&s.each, "each", false, "print every span, however large the subtree")
	cmd.RunE = func(cmd *cobra.Command, args []string) error {
		if s.limit < 1 {
			return usageError(cmd, errors.New("--limit must be at least 1"))
		}
		if err := filter.Check(); err != nil {
			return err
		}
		s.name, s.files = args[0], args[1:]
		s.where = query.Options{From: filter.From, To: filter.To, Focus: filter.Focus, Ignore: filter.Ignore}
		s.shape = query.Options{Depth: filter.Depth, MinShare: filter.MinShare, Split: filter.Split}
		return s.run()
	}
	return cmd
}

// addFiltersBut is addFilters for a command in which some make no sense.
func addFiltersBut(cmd *cobra.Command, refused ...string) *query.Options {
	filter := addFilters(cmd)
	for _, name := range refused {
		cmd.Flags().Lookup(name).Hidden = true
	}
	cmd.PreRunE = func(*cobra.Command, []string) error {
		if i := slices.IndexFunc(refused, cmd.Flags().Changed); i >= 0 {
			return usageError(cmd, fmt.Errorf("--%s does not apply to %s", refused[i], cmd.Name()))
		}
		return nil
	}
	return filter
}

type slowest struct {
	*app
	name         string
	files        []string
	limit        int
	each         bool
	where, shape query.Options

	best   []listing // slowest first
	tree   tree.Tree // of all files
	summed int64     // occurrences that the files hold only as sums
}

// A listing is one occurrence as text, which outlives its file.
type listing struct {
	wall   int64
	summed bool
	text   *bytes.Buffer
}

func (s *slowest) run() error {
	for _, file := range s.files {
		err := s.read([]string{file}, &s.where, withAttrs, func(src labels.Source) error { return s.search(file, src) })
		if err != nil {
			return err
		}
	}
	if len(s.best) == 0 {
		_ = pretty.Notes(s.stderr, &s.tree) // they may say why
		return s.notFound()
	}
	// A dump of nothing is its legend, if stdout gets one.
	if err := pretty.Dump(s.stdout, new(tree.Tree), s.style()...); err != nil {
		return err
	}
	for i, l := range s.best {
		if _, err := fmt.Fprintf(s.stdout, "%s#%d ", strings.Repeat("\n", min(i, 1)), i+1); err != nil {
			return err
		}
		if _, err := l.text.WriteTo(s.stdout); err != nil {
			return err
		}
		if l.summed {
			s.notef("#%d has over %d spans and marks, and is summed by path; --each lists them", i+1, maxListed)
		}
	}
	if s.summed > 0 {
		s.notef("%d more occurrences are held only as sums, and may have been slower", s.summed)
	}
	s.notes(&s.tree)
	return nil
}

// sumCounter is a fold that also counts the spans of a name that come as sums.
type sumCounter struct {
	tree.Fold
	*slowest
	paths *labels.Paths
}

func (c *sumCounter) Totals(path labels.PathID, sums *labels.Stats) {
	if c.paths.Name(path) == c.name {
		c.summed += sums.Count
	}
	c.Fold.Totals(path, sums)
}

func (s *slowest) search(file string, src labels.Source) error {
	fold := &sumCounter{slowest: s, paths: src.Info().Paths}
	if err := src.Replay(markless{fold}); err != nil {
		return err
	}
	s.tree.Merge(fold.Finish(src.Info()))
	found, err := query.Slowest(src, s.name, s.limit)
	if err != nil && !errors.Is(err, query.ErrNoSpan) && !errors.Is(err, query.ErrOnlySums) {
		return err
	}
	for _, o := range found {
		rank, _ := slices.BinarySearchFunc(s.best, o.Span.Wall, func(l listing, wall int64) int {
			return cmp.Or(cmp.Compare(wall, l.wall), -1) // after its equals
		})
		if rank >= s.limit {
			break
		}
		l := listing{wall: o.Span.Wall, text: new(bytes.Buffer)}
		s.heading(l.text, file, o)
		if l.summed, err = s.subtree(l.text, query.Filter(o, s.shape)); err != nil {
			return err
		}
		s.best = slices.Insert(s.best[:min(len(s.best), s.limit-1)], rank, l)
	}
	return nil
}

func (s *slowest) heading(w io.Writer, file string, o query.Occurrence) {
	text := table.Path(o.Path) + " at " + pretty.Duration(time.Duration(o.Span.Start))
	if name := o.Span.Track.Name; name != "" {
		text += " on " + name
	}
	if len(s.files) > 1 {
		text += " in " + file
	}
	fmt.Fprintln(w, pretty.Text(text))
}

func (s *slowest) subtree(w io.Writer, src labels.Source) (summed bool, err error) {
	var style []pretty.Option
	if s.color {
		style = append(style, pretty.WithColor())
	}
	t, err := tree.Of(src)
	if err != nil {
		return false, err
	}
	var lines int64
	for n := range t.All() {
		lines += n.Count
	}
	for _, name := range t.Marks.Names() {
		lines += t.Marks.Count(name)
	}
	if s.each || lines <= maxListed {
		return false, pretty.Each(w, src, style...)
	}
	// The root's own line has its attributes.
	if err := pretty.Each(w, query.Filter(unmarked{src}, query.Options{Depth: 1}), style...); err != nil {
		return false, err
	}
	var dump strings.Builder
	if err := pretty.Dump(&dump, t, style...); err != nil {
		return false, err
	}
	_, below, _ := strings.Cut(dump.String(), "\n")
	_, err = io.WriteString(w, below)
	return true, err
}

// unmarked is a source less its marks.
type unmarked struct{ labels.Source }

func (u unmarked) Replay(sink labels.Sink) error { return u.Source.Replay(markless{sink}) }

type markless struct{ labels.Sink }

func (markless) Mark(*labels.Mark) {}

// notFound says that the label is missing, and what the user may have meant.
func (s *slowest) notFound() error {
	if s.summed > 0 {
		return fmt.Errorf("%q: %w", s.name, query.ErrOnlySums)
	}
	missing, rows := fmt.Errorf("%q: %w", s.name, query.ErrNoSpan), s.tree.Flat()
	if len(rows) == 0 {
		return missing
	}
	slices.SortStableFunc(rows, func(a, b tree.Row) int { return cmp.Compare(b.Wall, a.Wall) })
	var similar, longest []string
	for _, row := range rows {
		name, wanted := strings.ToLower(row.Name), strings.ToLower(s.name)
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
