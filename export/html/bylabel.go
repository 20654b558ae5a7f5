package html

import (
	"github.com/timingview/timingview/internal/events"
	"github.com/timingview/timingview/labels"
)

// maxLabels is how many labels one replay finds the details of.
const maxLabels = 2000

// A byLabel keeps a value for each of some labels, and finds it by path.
type byLabel[T any] struct {
	paths  *labels.Paths
	byName map[string]*labelled[T]
	room   int                         // for names that are not in byName yet
	byPath events.ByPath[*labelled[T]] // nil for a path not seen yet
	other  *labelled[T]                // stands in byPath for the labels that are left out
}

type labelled[T any] struct {
	value T
	paths int
}

// newByLabel is for the given names, or without any the first maxLabels it meets.
func newByLabel[T any](src labels.Source, names []string) byLabel[T] {
	l := byLabel[T]{paths: src.Info().Paths, byName: map[string]*labelled[T]{}, other: new(labelled[T])}
	l.byPath = make([]*labelled[T], l.paths.Len())
	if len(names) == 0 {
		l.room = maxLabels
	}
	for _, name := range names {
		l.byName[name] = new(labelled[T])
	}
	return l
}

// at returns the value for a path's label, or nil if that is left out.
func (l *byLabel[T]) at(path labels.PathID) *T {
	found := l.byPath.Get(path)
	if found == nil {
		found = l.meet(path)
	}
	if found == l.other {
		return nil
	}
	return &found.value
}

func (l *byLabel[T]) meet(path labels.PathID) *labelled[T] {
	name := l.paths.Name(path)
	found := l.byName[name]
	switch {
	case found != nil:
	case l.room > 0:
		found = new(labelled[T])
		l.byName[name] = found
		l.room--
	default:
		found = l.other
	}
	found.paths++
	*l.byPath.At(path) = found
	return found
}

// lacks reports whether one of some names may have been left out.
func (l *byLabel[T]) lacks(names []string) bool {
	for _, name := range names {
		if l.room == 0 && l.byName[name] == nil {
			return true
		}
	}
	return false
}

// of returns what was kept of a label, which is empty if it has no spans.
func (l *byLabel[T]) of(name string) *labelled[T] {
	if found := l.byName[name]; found != nil {
		return found
	}
	return new(labelled[T])
}
