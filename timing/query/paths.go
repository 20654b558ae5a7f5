package query

import (
	"regexp"
	"slices"

	"github.com/timingview/timingview/labels"
)

// A pathMap gives each path a value that follows from its parent's and its own
// name. It works in order of id, so a copy keeps the order of siblings.
type pathMap[T any] struct {
	paths  *labels.Paths
	values []T
	derive func(parent T, path labels.PathID, name string) T
}

func newPathMap[T any](paths *labels.Paths, root T, derive func(T, labels.PathID, string) T) *pathMap[T] {
	return &pathMap[T]{paths, []T{root}, derive}
}

func (m *pathMap[T]) at(path labels.PathID) T {
	if int(path) >= len(m.values) {
		m.grow(path)
	}
	return m.values[path]
}

func (m *pathMap[T]) grow(to labels.PathID) {
	for path := labels.PathID(len(m.values)); path <= to; path++ {
		parent := m.values[m.paths.Parent(path)]
		m.values = append(m.values, m.derive(parent, path, m.paths.Name(path)))
	}
}

// copyPaths maps the paths of one table to those under base in another.
func copyPaths(from, to *labels.Paths, base labels.PathID) *pathMap[labels.PathID] {
	return newPathMap(from, base, func(parent, _ labels.PathID, name string) labels.PathID {
		return to.Child(parent, name)
	})
}

// outermost maps each path to its shortest prefix that ends in a matching name,
// or to the root if it has none.
func outermost(paths *labels.Paths, match func(name string) bool) *pathMap[labels.PathID] {
	return newPathMap(paths, labels.Root, func(top, path labels.PathID, name string) labels.PathID {
		if top == labels.Root && match(name) {
			return path
		}
		return top
	})
}

// matcher reports whether a name is one of the patterns, or is matched whole by
// one. A pattern that is no regular expression is just a name, such as "f(".
func matcher(patterns []string) func(name string) bool {
	var expressions []*regexp.Regexp
	for _, p := range patterns {
		if re, err := regexp.Compile(`^(?s:` + p + `)$`); err == nil {
			expressions = append(expressions, re)
		}
	}
	return func(name string) bool {
		matches := func(re *regexp.Regexp) bool { return re.MatchString(name) }
		return slices.Contains(patterns, name) || slices.ContainsFunc(expressions, matches)
	}
}

// A grafter copies parts of one table of paths into another. Unlike a pathMap
// it copies only what it is asked for, so one path may go to many places.
type grafter struct {
	from, to *labels.Paths
	done     map[graft]labels.PathID
	recent   [256]grafted // spares most spans the map
}

type grafted struct {
	graft
	out labels.PathID
}

type graft struct{ base, cut, path labels.PathID }

func newGrafter(from *labels.Paths) *grafter {
	return &grafter{from: from, to: labels.NewPaths(), done: map[graft]labels.PathID{}}
}

// graft returns path with its prefix cut replaced by base.
func (g *grafter) graft(base, cut, path labels.PathID) labels.PathID {
	if path <= cut {
		return base
	}
	key, recent := graft{base, cut, path}, &g.recent[uint8(31*base+path)]
	if recent.graft == key {
		return recent.out
	}
	out, ok := g.done[key]
	if !ok {
		out = g.to.Child(g.graft(base, cut, g.from.Parent(path)), g.from.Name(path))
		g.done[key] = out
	}
	*recent = grafted{key, out}
	return out
}

// mark returns a copy of m for the new table.
func (g *grafter) mark(m *labels.Mark) *labels.Mark {
	out := *m
	out.Label = g.graft(labels.Root, labels.Root, m.Label)
	return &out
}
