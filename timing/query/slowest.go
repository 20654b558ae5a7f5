package query

import (
	"cmp"
	"errors"
	"fmt"

	"github.com/timingview/timingview/internal/events"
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
	r := search{slowest: events.Slowest[labels.Span]{Limit: n, Tie: earlier}, named: events.NewPathMap(paths, false, func(_ bool, _ labels.PathID, last string) bool {
		return last == name
	})}
	if err := src.Replay(&r); err != nil {
		return nil, err
	}
	spans := r.slowest.Sorted()
	if len(spans) == 0 && r.summed {
		return nil, fmt.Errorf("%q: %w", name, ErrOnlySums)
	} else if len(spans) == 0 {
		return nil, fmt.Errorf("%q: %w", name, ErrNoSpan)
	}

	outer := newEnclosing(paths, spans)
	sources, err := subtrees(src, spans, maxKept, outer.end)
	if err != nil {
		return nil, err
	}
	found := make([]Occurrence, len(spans))
	for i, s := range spans {
		path := paths.Names(s.Path)
		found[i] = Occurrence{Source: sources[i], Span: s, Path: path, Ancestors: outer.ancestors(&s, len(path)-1)}
	}
	return found, nil
}

func earlier(a, b *labels.Span) int {
	return cmp.Or(cmp.Compare(a.Start, b.Start), cmp.Compare(a.ID, b.ID))
}

// A search is a sink that keeps the slowest spans of a name.
type search struct {
	labels.Discard
	named   *events.PathMap[bool]
	slowest events.Slowest[labels.Span]
	summed  bool
}

func (r *search) End(s *labels.Span) {
	if !r.named.At(s.Path) || !r.slowest.Admits(s.Wall) {
		return
	}
	kept := r.slowest.Offer(s.Wall, s)
	if kept != nil {
		*kept = s.Clone()
	}
}

func (r *search) Event(e labels.Event) {
	if sums, ok := e.Detail.(*labels.Stats); ok && sums.Count > 0 && r.named.At(e.Path) {
		r.summed = true
	}
}
