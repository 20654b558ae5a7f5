package query

import (
	"slices"

	"github.com/timingview/timingview/labels"
)

// findAncestors gives each occurrence the spans that it began within.
func findAncestors(src labels.Source, found []Occurrence) error {
	paths := src.Info().Paths
	e := enclosing{starts: map[labels.PathID][]int64{}, spans: map[labels.SpanID]labels.Span{}}
	for _, o := range found {
		for p := paths.Parent(o.Span.Path); p != labels.Root; p = paths.Parent(p) {
			e.starts[p] = append(e.starts[p], o.Span.Start)
		}
	}
	if len(e.starts) == 0 {
		return nil
	}
	e.wanted = make([]bool, paths.Len())
	for p, starts := range e.starts {
		e.wanted[p] = true
		slices.Sort(starts)
	}
	if err := src.Replay(&e); err != nil {
		return err
	}
	for i := range found {
		o := &found[i]
		for s, ok := e.spans[o.Span.Parent]; ok && len(o.Ancestors) < len(o.Path)-1; s, ok = e.spans[s.Parent] {
			o.Ancestors = append(o.Ancestors, s)
		}
		slices.Reverse(o.Ancestors)
	}
	return nil
}

// enclosing is a sink that keeps the spans of some paths that were open at any
// of some instants.
type enclosing struct {
	labels.Discard
	wanted []bool
	starts map[labels.PathID][]int64 // sorted
	spans  map[labels.SpanID]labels.Span
}

func (e *enclosing) End(s *labels.Span) {
	if int(s.Path) >= len(e.wanted) || !e.wanted[s.Path] {
		return
	}
	starts := e.starts[s.Path]
	if i, _ := slices.BinarySearch(starts, s.Start); i < len(starts) && starts[i] <= s.Start+s.Wall {
		e.spans[s.ID] = s.Clone()
	}
}
