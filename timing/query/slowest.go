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

// The errors of [Slowest] and [SlowestBy].
var (
	ErrNoSpan   = errors.New("no span has that name")
	ErrOnlySums = errors.New("the trace holds only sums of that label, and no single span")
	ErrNoMetric = errors.New("no span of that label has the metric")
)

// Slowest returns the n spans of a label that took the most wall time, slowest
// first and the earlier of equals first. The label is a name, or a regular expression
// that must match a whole name. An open span counts what it has run so far. In a
// recursion each level is an occurrence.
//
// The results may read src, which must stay open while they are used.
func Slowest(src labels.Source, label string, n int) ([]Occurrence, error) {
	return SlowestBy(src, label, n, labels.Wall)
}

// SlowestBy is like [Slowest], but ranks by any metric. It leaves out the spans
// that lack it.
func SlowestBy(src labels.Source, label string, n int, m labels.Metric) ([]Occurrence, error) {
	if n < 1 {
		return nil, fmt.Errorf("cannot list %d occurrences", n)
	}
	paths, matches := src.Info().Paths, events.Matcher(label)
	r := search{
		named:   events.NewPathMap(paths, false, func(_ bool, _ labels.PathID, name string) bool { return matches(name) }),
		metric:  m,
		slowest: events.Slowest[labels.Span]{Limit: n, Tie: earlier},
		missing: ErrNoSpan,
	}
	if err := src.Replay(&r); err != nil {
		return nil, err
	}
	spans := r.slowest.Sorted()
	if len(spans) == 0 {
		return nil, fmt.Errorf("%q: %w", label, r.missing)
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

// A search is a sink that keeps the slowest spans of a label.
type search struct {
	labels.Discard
	named   *events.PathMap[bool]
	metric  labels.Metric
	slowest events.Slowest[labels.Span]
	missing error // why, if it finds none
}

func (r *search) End(s *labels.Span) {
	if !r.named.At(s.Path) {
		return
	}
	switch total := s.Total(r.metric); {
	case total == labels.Unknown:
		r.missing = ErrNoMetric
	case r.slowest.Admits(total):
		kept := r.slowest.Offer(total, s)
		if kept != nil {
			*kept = s.Clone()
		}
	}
}

func (r *search) Event(e labels.Event) {
	if sums, ok := e.Detail.(*labels.Stats); ok && sums.Count > 0 && r.named.At(e.Path) {
		r.missing = ErrOnlySums
	}
}
