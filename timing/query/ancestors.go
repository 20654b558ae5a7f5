package query

import (
	"slices"

	"github.com/timingview/timingview/labels"
)

// enclosing keeps the spans that were open as any of some spans began, and that
// have the path of one of its ancestors.
type enclosing struct {
	wanted []bool
	starts map[labels.PathID][]int64 // sorted
	spans  map[labels.SpanID]labels.Span
}

func newEnclosing(paths *labels.Paths, inner []labels.Span) *enclosing {
	e := &enclosing{
		wanted: make([]bool, paths.Len()),
		starts: map[labels.PathID][]int64{},
		spans:  map[labels.SpanID]labels.Span{},
	}
	for _, s := range inner {
		for p := paths.Parent(s.Path); p != labels.Root; p = paths.Parent(p) {
			e.starts[p] = append(e.starts[p], s.Start)
		}
	}
	for p, starts := range e.starts {
		e.wanted[p] = true
		slices.Sort(starts)
	}
	return e
}

// ancestors returns at most n of the spans that inner began within, outermost first.
func (e *enclosing) ancestors(inner *labels.Span, n int) (list []labels.Span) {
	for s, ok := e.spans[inner.Parent]; ok && len(list) < n; s, ok = e.spans[s.Parent] {
		list = append(list, s)
	}
	slices.Reverse(list)
	return list
}

func (e *enclosing) end(s *labels.Span) {
	if int(s.Path) >= len(e.wanted) || !e.wanted[s.Path] {
		return
	}
	starts := e.starts[s.Path]
	if i, _ := slices.BinarySearch(starts, s.Start); i < len(starts) && starts[i] <= s.Start+s.Wall {
		e.spans[s.ID] = s.Clone()
	}
}
