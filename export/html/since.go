package html

import (
	"math"
	"slices"
	"time"

	"github.com/timingview/timingview/internal/events"
	"github.com/timingview/timingview/labels"
	"github.com/timingview/timingview/timing/query"
	"github.com/timingview/timingview/timing/tree"
)

// A moment is a time in a recording that goes on, with the sums up to then. A recorder
// keeps only its latest spans one by one, so a window alone would soon miss some.
type moment struct {
	recording [16]byte
	at        int64
	sums      *tree.Tree
}

// latestMoment returns the end of what a source holds.
func latestMoment(src labels.Source) (*moment, error) {
	m, fold := &moment{recording: src.Info().ID}, &tree.Fold{NoMarks: true}
	ends := events.OnEnd(func(s *labels.Span) { m.at = max(m.at, s.Start+s.Wall) })
	marks := events.OnEvent(func(e labels.Event) { m.at = max(m.at, e.Time+1) })
	if err := src.Replay(&events.Tee{fold, &events.Tee{ends, marks}}); err != nil {
		return nil, err
	}
	m.sums = fold.Finish(src.Info())
	return m, nil
}

// after returns what a later state of the recording holds from the moment on: a window,
// and as totals the spans of that time that are no longer there one by one.
func (m *moment) after(src labels.Source) labels.Source {
	window := query.Filter(src, query.Options{From: time.Duration(m.at)})
	var whole *tree.Tree
	return &events.Derived{From: window, Play: func(sink labels.Sink) (err error) {
		held := &heldSpans{Forwarder: events.Forward(sink, events.SamePath, nil)}
		if err := window.Replay(held); err != nil || !held.lacksSome {
			return err
		}
		if whole == nil {
			if whole, err = (&tree.Fold{NoMarks: true}).Of(src); err != nil {
				return err
			}
		}
		held.sendRest(window.Info().Paths, labels.Root, whole.Roots, m.sums.Roots)
		return nil
	}}
}

// heldSpans passes on a window's events, and sums its spans.
type heldSpans struct {
	events.Forwarder
	sums      tree.Fold
	lacksSome bool
}

func (h *heldSpans) End(s *labels.Span) {
	h.sums.End(s)
	h.To.End(s)
}

func (h *heldSpans) Event(e labels.Event) {
	if note, ok := e.Detail.(*labels.Note); ok && (note.Kind == "sums-left-out" || note.Kind == "self-estimated") {
		h.lacksSome = true // sendRest makes up for both
		return
	}
	h.Forwarder.Event(e)
}

// sendRest sends as totals what some nodes have gained, beyond the spans that came.
func (h *heldSpans) sendRest(paths *labels.Paths, parent labels.PathID, nodes, earlier []*tree.Node) {
	byName := map[string]*tree.Node{}
	for _, n := range earlier {
		byName[n.Name] = n
	}
	for _, n := range nodes {
		path, before := paths.Child(parent, n.Name), byName[n.Name]
		if before == nil {
			before = new(tree.Node)
		}
		if rest := remainder(&n.Stats, &before.Stats, h.sums.At(path)); rest != nil {
			h.To.Event(events.Totals(path, rest))
		}
		h.sendRest(paths, path, n.Children(), before.Children())
	}
}

// remainder returns the sums of the spans that are in all, and neither ended before the
// moment nor are held. It also mends the self time of those that are held, which the window
// cannot tell without their children. It returns nil if there is nothing to add.
func remainder(all, before, held *labels.Stats) *labels.Stats {
	rest := &labels.Stats{Count: all.Count - (before.Count - before.Flagged(labels.Open)) - held.Count}
	gained := all.Measure(labels.Wall).Self.Sub(before.Measure(labels.Wall).Self)
	self := gained.Sub(held.Measure(labels.Wall).Self)
	if rest.Count <= 0 {
		if held.Count == 0 || gained.High < 0 || self == (labels.Sum{}) {
			return nil
		}
		rest.Count = 0
		rest.SetMeasure(labels.Wall, labels.Measure{Self: self})
		return rest
	}
	less := func(a, b, c labels.Sum) labels.Sum {
		if sum := a.Sub(b).Sub(c); sum.High >= 0 {
			return sum
		}
		return labels.Sum{}
	}
	for m := range (labels.Clocks.Metrics() | all.Metrics()).All() {
		a, b, c := all.Measure(m), before.Measure(m), held.Measure(m)
		var sums labels.Measure
		// A span that the window cut has only its wall time, so others cannot be told from it.
		if a.Count == all.Count && c.Count == held.Count {
			sums.Count, sums.Total = rest.Count, less(a.Total, b.Total, c.Total)
			sums.Concurrent = less(a.Concurrent, b.Concurrent, c.Concurrent)
		}
		if a.SelfCount == all.Count && c.SelfCount == held.Count {
			sums.SelfCount, sums.Self = rest.Count, less(a.Self, b.Self, c.Self)
			if m == labels.Wall && gained.High >= 0 {
				sums.Self = self
			}
		}
		rest.SetMeasure(m, sums)
	}
	for _, f := range []labels.Flags{labels.Forced, labels.Concurrent} {
		rest.SetFlagged(f, min(max(all.Flagged(f)-before.Flagged(f)-held.Flagged(f), 0), rest.Count))
	}
	spreadRemainder(rest, all, before, held)
	return rest
}

// spreadRemainder gives rest its histogram, from which come its minimum and maximum.
func spreadRemainder(rest, all, before, held *labels.Stats) {
	rest.SetHistogram(nil)
	if all.Histogram() == nil || before.Histogram() == nil || held.Histogram() == nil {
		return
	}
	// A histogram of few spans has exact values. One of many puts them in its buckets.
	counts := map[float64]int64{}
	var buckets []float64
	for v, n := range all.Histogram() {
		buckets, counts[v] = append(buckets, v), n
	}
	for _, known := range []*labels.Stats{before, held} {
		for v, n := range known.Histogram() {
			counts[nearest(buckets, v)] -= n
		}
	}
	each := labels.Spread{
		Iterations: all.PerIteration.Iterations - before.PerIteration.Iterations - held.PerIteration.Iterations,
		Sum:        all.PerIteration.Sum - before.PerIteration.Sum - held.PerIteration.Sum, Min: math.Inf(1),
	}
	for v, n := range counts {
		if n > 0 {
			each.Min, each.Max = min(each.Min, max(v, all.PerIteration.Min)), max(each.Max, min(v, all.PerIteration.Max))
		}
	}
	if each.Iterations <= 0 || math.IsInf(each.Min, 1) {
		return
	}
	rest.PerIteration = each
	rest.SetHistogram(func(yield func(float64, int64) bool) {
		for _, v := range buckets {
			if counts[v] > 0 && !yield(v, counts[v]) {
				return
			}
		}
	})
}

// nearest returns the one of some rising values that is nearest to v.
func nearest(values []float64, v float64) float64 {
	i, _ := slices.BinarySearch(values, v)
	switch {
	case len(values) == 0:
		return v
	case i == len(values), i > 0 && v-values[i-1] < values[i]-v:
		return values[i-1]
	}
	return values[i]
}
