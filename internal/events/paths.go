package events

import "github.com/timingview/timingview/labels"

// ByPath holds a value for each path. The zero value has T's for all.
type ByPath[T any] []T

// At returns the place of a path's value, which is valid until the next call.
func (b *ByPath[T]) At(path labels.PathID) *T {
	if int(path) >= len(*b) {
		b.grow(int(path) + 1)
	}
	return &(*b)[path]
}

// grow doubles the room, where append would add a quarter and leave four times the garbage.
func (b *ByPath[T]) grow(length int) {
	if length > cap(*b) {
		*b = append(make([]T, 0, max(length, 2*cap(*b))), *b...)
	}
	*b = append(*b, make([]T, length-len(*b))...)
}

// Get returns a path's value.
func (b ByPath[T]) Get(path labels.PathID) (value T) {
	if uint(path) < uint(len(b)) {
		return b[path]
	}
	return value
}

// A PathMap gives each path a value that follows from its parent's and its own
// name. It works in order of id, so a copy keeps the order of siblings.
type PathMap[T any] struct {
	paths  *labels.Paths
	values []T
	derive func(parent T, path labels.PathID, name string) T
}

// NewPathMap returns a map in which the root has the given value.
func NewPathMap[T any](paths *labels.Paths, root T, derive func(T, labels.PathID, string) T) *PathMap[T] {
	return &PathMap[T]{paths, []T{root}, derive}
}

// At returns a path's value.
func (m *PathMap[T]) At(path labels.PathID) T {
	if int(path) >= len(m.values) {
		m.grow(path)
	}
	return m.values[path]
}

func (m *PathMap[T]) grow(to labels.PathID) {
	for path := labels.PathID(len(m.values)); path <= to; path++ {
		parent := m.values[m.paths.Parent(path)]
		m.values = append(m.values, m.derive(parent, path, m.paths.Name(path)))
	}
}

// A Grafter copies parts of one table of paths into another. Unlike a PathMap
// it copies only what it is asked for, so one path may go to many places.
type Grafter struct {
	From, To *labels.Paths
	done     map[graft]labels.PathID
	recent   [256]grafted // spares most spans the map
}

type grafted struct {
	graft
	out labels.PathID
}

type graft struct{ base, cut, path labels.PathID }

// NewGrafter returns a grafter into a new table.
func NewGrafter(from *labels.Paths) *Grafter {
	return &Grafter{From: from, To: labels.NewPaths(), done: map[graft]labels.PathID{}}
}

// Graft returns path with its prefix cut replaced by base.
func (g *Grafter) Graft(base, cut, path labels.PathID) labels.PathID {
	if path <= cut {
		return base
	}
	key, recent := graft{base, cut, path}, &g.recent[uint8(31*base+path)]
	if recent.graft == key {
		return recent.out
	}
	out, ok := g.done[key]
	if !ok {
		out = g.To.Child(g.Graft(base, cut, g.From.Parent(path)), g.From.Name(path))
		g.done[key] = out
	}
	*recent = grafted{key, out}
	return out
}
