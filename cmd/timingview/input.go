package main

import (
	"errors"
	"slices"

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

// read opens the named traces as one source, filters it, and closes the traces
// when use returns. filter may be nil.
func (a *app) read(names []string, filter *query.Options, attrs attrNeed, use func(labels.Source) error) error {
	if filter == nil {
		filter = new(query.Options)
	}
	if err := errors.Join(checkNames(names), filter.Check()); err != nil {
		return err
	}
	o := input.Options{Stdin: a.stdin, SkipAttrs: attrs == withoutAttrs && len(filter.Split) == 0}
	if a.bar != nil {
		o.Progress = a.bar.update
	}
	sources := make([]labels.Source, len(names))
	for i, name := range names {
		f, err := input.Open(name, o)
		if err != nil {
			return err
		}
		defer f.Close()
		sources[i] = f
	}
	return use(query.Filter(query.Concat(sources...), *filter))
}

type folder func(labels.Source) (*tree.Tree, error)

// foldSums is the folder for a command that shows neither marks nor quantiles.
func foldSums(src labels.Source) (*tree.Tree, error) {
	return (&tree.Fold{NoMarks: true, NoHistograms: true}).Of(src)
}

func foldQuantiles(src labels.Source) (*tree.Tree, error) { return (&tree.Fold{NoMarks: true}).Of(src) }

// foldEach makes a tree of each named trace and merges the trees. Only one trace
// is open at a time, and no pair of marks spans two of them.
func (a *app) foldEach(names []string, filter *query.Options, fold folder) (t *tree.Tree, err error) {
	if err := checkNames(names); err != nil {
		return nil, err
	}
	for i := range names {
		one, err := a.foldTogether(names[i:i+1], filter, fold)
		switch {
		case err != nil:
			return nil, err
		case i == 0:
			t = one
		default:
			t.Merge(one)
		}
	}
	return t, nil
}

// fold returns the merged tree of the named traces. filter may be nil.
func (a *app) fold(names []string, filter *query.Options, fold folder) (*tree.Tree, error) {
	var o query.Options
	if filter != nil {
		o = *filter
	}
	o.Deduct = true
	if o.MinShare == 0 && o.From == 0 && o.To == 0 {
		return a.foldEach(names, &o, fold)
	}
	// A share and a window are of all the traces together.
	return a.foldTogether(names, &o, fold)
}

func (a *app) foldTogether(names []string, filter *query.Options, fold folder) (t *tree.Tree, err error) {
	err = a.read(names, filter, withoutAttrs, func(src labels.Source) error {
		t, err = fold(src)
		return err
	})
	return t, err
}
