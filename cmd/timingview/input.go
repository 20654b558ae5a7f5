package main

import (
	"errors"
	"slices"

	"github.com/timingview/timingview/internal/report"
	"github.com/timingview/timingview/labels"
	"github.com/timingview/timingview/timing/input"
	"github.com/timingview/timingview/timing/query"
	"github.com/timingview/timingview/timing/tree"
)

// An attrNeed says whether a command looks at attributes. An importer that may
// skip them takes far less memory.
type attrNeed bool

const (
	withAttrs    attrNeed = true
	withoutAttrs attrNeed = false
)

func checkNames(names []string) error {
	if i := slices.Index(names, "-"); i >= 0 && slices.Contains(names[i+1:], "-") {
		return errors.New("standard input can be read only once")
	}
	return nil
}

// A batch is the traces that some names stand for, and how to open them.
type batch struct {
	*app
	names    []string
	all      []candidate
	options  input.Options
	progress *sharedProgress
}

func (a *app) newBatch(names []string, filter *query.Options, attrs attrNeed) (*batch, error) {
	if err := errors.Join(checkNames(names), filter.Check()); err != nil {
		return nil, err
	}
	all, err := candidates(names)
	options := input.Options{Stdin: a.stdin, SkipAttrs: attrs == withoutAttrs && len(filter.Split) == 0}
	return &batch{a, names, all, options, a.bar.share(len(all))}, err
}

// open opens the candidates on all cores, and passes each that is a trace to use, which must
// close it. See inOrder for turn.
func (b *batch) open(use func(c *candidate, f *input.File, turn func() error) error) error {
	err := inOrder(len(b.all), func(i int, turn func() error) error {
		c, options := &b.all[i], b.options
		options.Progress = b.progress.of(i)
		f, err := input.Open(c.name, options)
		switch {
		case err == nil:
			return use(c, f, turn)
		case c.found && plainlyNoTrace(c.name, err):
			c.skipped = true
			return nil
		}
		return err
	})
	if err != nil {
		return err
	}
	return b.noteSkipped(b.names, b.all)
}

// openAll is for what needs all traces at once. It closes them when use returns.
func (b *batch) openAll(use func([]labels.Source) error) error {
	var files []*input.File
	defer func() {
		for _, f := range files {
			f.Close()
		}
	}()
	var sources []labels.Source
	err := b.open(func(_ *candidate, f *input.File, turn func() error) error {
		err := turn()
		files, sources = append(files, f), append(sources, f)
		return err
	})
	if err != nil {
		return err
	}
	return use(sources)
}

// read opens the named traces and folders as one source, filters it, and closes the traces
// when use returns.
func (a *app) read(names []string, filter *query.Options, attrs attrNeed, use func(labels.Source) error) error {
	b, err := a.newBatch(names, filter, attrs)
	if err != nil {
		return err
	}
	return b.openAll(func(sources []labels.Source) error { return use(query.Filter(query.Concat(sources...), *filter)) })
}

// readEach passes each of the named traces, and those of the named folders, to use, on all
// cores. Each is filtered by itself. See inOrder for turn.
func (a *app) readEach(names []string, filter *query.Options, attrs attrNeed,
	use func(c *candidate, src labels.Source, turn func() error) error,
) error {
	b, err := a.newBatch(names, filter, attrs)
	if err != nil {
		return err
	}
	return b.open(func(c *candidate, f *input.File, turn func() error) error {
		defer f.Close()
		return use(c, query.Filter(f, *filter), turn)
	})
}

// A folding makes a tree of a source.
type folding func(labels.Source) (*tree.Tree, error)

// foldSums is for a command that shows neither marks nor quantiles.
func foldSums(src labels.Source) (*tree.Tree, error) {
	return (&tree.Fold{NoMarks: true, NoHistograms: true}).Of(src)
}

// foldQuantiles keeps those of wall time, and of a metric.
func foldQuantiles(m labels.Metric) folding {
	return func(src labels.Source) (*tree.Tree, error) {
		return (&tree.Fold{NoMarks: true, QuantilesOf: m}).Of(src)
	}
}

// fold makes a tree of each trace, and merges them. So no pair of marks spans two traces.
func (a *app) fold(names []string, filter query.Options, fold folding) (merged *tree.Tree, err error) {
	filter.Deduct = true
	add := func(src labels.Source, turn func() error) error {
		t, err := fold(src)
		if err != nil {
			return err
		}
		if err := turn(); err != nil {
			return err
		}
		merged = merge(merged, t)
		return nil
	}
	if filter.MinShare == 0 && filter.From == 0 && filter.To == 0 {
		err = a.readEach(names, &filter, withoutAttrs, func(_ *candidate, src labels.Source, turn func() error) error {
			return add(src, turn)
		})
	} else {
		err = a.readTogether(names, &filter, add)
	}
	if err != nil {
		return nil, err
	}
	return merged, report.CheckMetric(merged, filter.Metric)
}

// readTogether is like readEach, for a share or a window, which are of all the traces.
func (a *app) readTogether(names []string, filter *query.Options, use func(src labels.Source, turn func() error) error) error {
	b, err := a.newBatch(names, filter, withoutAttrs)
	if err != nil {
		return err
	}
	return b.openAll(func(sources []labels.Source) error {
		views := query.FilterAll(sources, *filter)
		return inOrder(len(views), func(i int, turn func() error) error { return use(views[i], turn) })
	})
}

// merge returns both trees as one. The first may be nil.
func merge(all, next *tree.Tree) *tree.Tree {
	if all == nil {
		return next
	}
	all.Merge(next)
	return all
}
