package query

import (
	"cmp"
	"container/heap"
	"errors"
	"fmt"
	"slices"

	"github.com/timingview/timingview/labels"
)

// An Occurrence is one span of a label. As a source it gives that span as the
// root, with every span and mark under it on any track.
type Occurrence struct {
	labels.Source
	Span labels.Span // as it is in the whole trace
	Path []string    // its ancestors' names and its own

	// Ancestors holds the spans that were open around its start, outermost first.
	// Their attributes often say what it was working on.
	Ancestors []labels.Span
}

// The errors of [Slowest].
var (
	ErrNoSpan   = errors.New("no span has that name")
	ErrOnlySums = errors.New("the trace holds only sums of that label, and no single span")
)

// Slowest returns the n spans of a name that took the most wall time, slowest
// first and the earlier of equals first. An open span counts what it has run so
// far. In a recursion each level is an occurrence.
//
// The results may read src, which must stay open while they are used.
func Slowest(src labels.Source, name string, n int) ([]Occurrence, error) {
	if n < 1 {
		return nil, fmt.Errorf("cannot list %d occurrences", n)
	}
	paths := src.Info().Paths
	r := ranking{limit: n, named: newPathMap(paths, false, func(_ bool, _ labels.PathID, last string) bool {
		return last == name
	})}
	if err := src.Replay(&r); err != nil {
		return nil, err
	}
	if len(r.spans) == 0 && r.summed {
		return nil, fmt.Errorf("%q: %w", name, ErrOnlySums)
	} else if len(r.spans) == 0 {
		return nil, fmt.Errorf("%q: %w", name, ErrNoSpan)
	}
	slices.SortFunc(r.spans, func(a, b labels.Span) int { return slower(&b, &a) })

	outer := newEnclosing(paths, r.spans)
	sources, err := subtrees(src, r.spans, maxKept, outer.end)
	if err != nil {
		return nil, err
	}
	found := make([]Occurrence, len(r.spans))
	for i, s := range r.spans {
		path := paths.Names(s.Path)
		found[i] = Occurrence{Source: sources[i], Span: s, Path: path, Ancestors: outer.ancestors(&s, len(path)-1)}
	}
	return found, nil
}

// slower is positive if a ranks before b.
func slower(a, b *labels.Span) int {
	if a.Wall != b.Wall {
		return cmp.Compare(a.Wall, b.Wall)
	}
	return cmp.Or(cmp.Compare(b.Start, a.Start), cmp.Compare(b.ID, a.ID))
}

// A ranking is a sink that keeps the slowest spans of a name.
type ranking struct {
	labels.Discard
	named  *pathMap[bool]
	limit  int
	spans  spanHeap // a heap once it is full
	summed bool
}

func (r *ranking) End(s *labels.Span) {
	switch {
	case !r.named.at(s.Path):
	case len(r.spans) < r.limit:
		if r.spans = append(r.spans, s.Clone()); len(r.spans) == r.limit {
			heap.Init(&r.spans)
		}
	case slower(s, &r.spans[0]) > 0:
		r.spans[0] = s.Clone()
		heap.Fix(&r.spans, 0)
	}
}

func (r *ranking) Totals(path labels.PathID, s *labels.Stats) {
	r.summed = r.summed || s.Count > 0 && r.named.at(path)
}

// A spanHeap has its fastest span first.
type spanHeap []labels.Span

func (h spanHeap) Len() int           { return len(h) }
func (h spanHeap) Less(i, j int) bool { return slower(&h[i], &h[j]) < 0 }
func (h spanHeap) Swap(i, j int)      { h[i], h[j] = h[j], h[i] }
func (h *spanHeap) Push(s any)        { *h = append(*h, s.(labels.Span)) }

func (h *spanHeap) Pop() any {
	last := (*h)[len(*h)-1]
	*h = (*h)[:len(*h)-1]
	return last
}
