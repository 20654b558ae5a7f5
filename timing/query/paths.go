package query

import (
	"github.com/timingview/timingview/internal/events"
	"github.com/timingview/timingview/labels"
)

// copyPaths maps the paths of one table to those under base in another.
func copyPaths(from, to *labels.Paths, base labels.PathID) *events.PathMap[labels.PathID] {
	return events.NewPathMap(from, base, func(parent, _ labels.PathID, name string) labels.PathID {
		return to.Child(parent, name)
	})
}

// outermost maps each path to its shortest prefix that ends in a matching name,
// or to the root if it has none.
func outermost(paths *labels.Paths, match func(name string) bool) *events.PathMap[labels.PathID] {
	return events.NewPathMap(paths, labels.Root, func(top, path labels.PathID, name string) labels.PathID {
		if top == labels.Root && match(name) {
			return path
		}
		return top
	})
}
