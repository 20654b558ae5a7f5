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
	"github.com/timingview/timingview/internal/events"
	"github.com/timingview/timingview/labels"
	"github.com/timingview/timingview/pretty"
	"github.com/timingview/timingview/timing/query"
	"github.com/timingview/timingview/timing/tree"
)

// maxListed is the most spans and marks of a subtree that are printed one by
// one, unless all are asked for.
const maxListed = 10_000

// maxInherited is how many attributes of the nearest ancestors a heading shows.
const maxInherited = 8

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

// A listing is one occurrence. It becomes text if it must outlive its file.
type listing struct {
	query.Occurrence
	file string
	text *bytes.Buffer
}

// run has one file open at a time.
func (s *slowest) run() error {
	for i, file := range s.files {
		err := s.read([]string{file}, &s.where, withAttrs, func(src labels.Source) error {
			if err := s.search(file, src); err != nil {
				return err
			}
			if i < len(s.files)-1 {
				return s.detach()
			}
			return s.report()
		})
		if err != nil {
			return err
		}
	}
	return nil
}

func (s *slowest) detach() error {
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
		_ = pretty.Notes(s.stderr, &s.tree) // they may say why
		return s.notFound()
	}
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
	if s.summed > 0 {
		s.notef("%d more occurrences are held only as sums, and may have been slower", s.summed)
	}
	s.notes(&s.tree)
	return nil
}

// survey sums the spans of a replay on their way to sink, for the notes.
func (s *slowest) survey(src labels.Source, sink labels.Sink) error {
	out := &surveySink{slowest: s, paths: src.Info().Paths, fold: tree.Fold{NoMarks: true, NoHistograms: true}}
	if err := src.Replay(&events.Tee{out, sink}); err != nil {
		return err
	}
	s.tree.Merge(out.fold.Finish(src.Info()))
	return nil
}

type surveySink struct {
	labels.Discard
	*slowest
	paths *labels.Paths
	fold  tree.Fold
}

func (s *surveySink) End(span *labels.Span) { s.fold.End(span) }

func (s *surveySink) Event(e labels.Event) {
	if sums, ok := e.Detail.(*labels.Stats); ok && s.paths.Name(e.Path) == s.name {
		s.summed += sums.Count
	}
	s.fold.Event(e)
}

func (s *slowest) search(file string, src labels.Source) error {
	found, err := query.Slowest(&tapped{Source: src, first: s.survey}, s.name, s.limit)
	if err != nil && !errors.Is(err, query.ErrNoSpan) && !errors.Is(err, query.ErrOnlySums) {
		return err
	}
	for _, o := range found {
		s.best = append(s.best, listing{Occurrence: o, file: file})
	}
	slices.SortStableFunc(s.best, func(a, b listing) int { return cmp.Compare(b.Span.Wall, a.Span.Wall) })
	s.best = slices.Delete(s.best, min(len(s.best), s.limit), len(s.best))
	return nil
}

func (s *slowest) print(w io.Writer, l *listing) error {
	if l.text != nil {
		_, err := l.text.WriteTo(w)
		return err
	}
	heading := table.Path(l.Path) + " at " + pretty.Duration(time.Duration(l.Span.Start))
	if name := l.Span.Track.Name; name != "" {
		heading += " on " + name
	}
	if len(s.files) > 1 {
		heading += " in " + l.file
	}
	var inherited []string
	for _, outer := range l.Ancestors {
		for a := range outer.Attrs.All() {
			inherited = append(inherited, a.Key+"="+a.Text())
		}
	}
	if len(inherited) > 0 {
		heading += ", within " + strings.Join(inherited[max(len(inherited)-maxInherited, 0):], " ")
	}
	fmt.Fprintln(w, pretty.Text(heading))
	return s.subtree(w, query.Filter(l.Source, s.shape))
}

func (s *slowest) subtree(w io.Writer, src labels.Source) error {
	var style []pretty.Option
	if s.color {
		style = append(style, pretty.WithColor())
	}
	t, err := tree.Of(src)
	if err != nil {
		return err
	}
	var lines int64
	for n := range t.All() {
		lines += n.Count
	}
	for _, name := range t.Marks.Names() {
		lines += t.Marks.Count(name)
	}
	if s.each || lines <= maxListed {
		return pretty.Each(w, src, style...)
	}
	// The root's own line has its attributes.
	if err := pretty.Each(w, query.Filter(unmarked{src}, query.Options{Depth: 1}), style...); err != nil {
		return err
	}
	var dump strings.Builder
	if err := pretty.Dump(&dump, t, style...); err != nil {
		return err
	}
	_, below, _ := strings.Cut(dump.String(), "\n")
	_, err = fmt.Fprintf(w, "%s(%d spans and marks, summed by path; --each lists them)\n", below, lines)
	return err
}

// unmarked is a source less its marks.
type unmarked struct{ labels.Source }

func (u unmarked) Replay(sink labels.Sink) error {
	return u.Source.Replay(&markless{events.Forward(sink, events.SamePath, nil)})
}

type markless struct{ events.Forwarder }

func (*markless) Event(labels.Event) {}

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
