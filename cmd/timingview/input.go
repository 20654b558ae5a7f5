package main

import (
	"fmt"

	"github.com/timingview/timingview/labels"
	"github.com/timingview/timingview/timing/tree"
)

// An attrNeed says whether a command looks at attributes. An importer that may
// skip them takes far less memory.
type attrNeed bool

const (
	withAttrs    attrNeed = true
	withoutAttrs attrNeed = false
)

// read opens the named traces as one source, filters it, and closes the traces
// when use returns. f may be nil.
func (a *app) read(names []string, f *filters, attrs attrNeed, use func(labels.Source) error) error {
	return fmt.Errorf("%s: no reader is linked in", names[0])
}

// fold returns the merged tree of the named traces. f may be nil.
func (a *app) fold(names []string, f *filters) (t *tree.Tree, err error) {
	err = a.read(names, f, withoutAttrs, func(src labels.Source) error {
		t, err = tree.Of(src)
		return err
	})
	return t, err
}
