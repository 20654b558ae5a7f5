package html

import "github.com/timingview/timingview/labels"

// spreads is a sink that sums up the spans of some labels.
type spreads struct {
	labels.Discard
	byLabel[spread]
	metric labels.Metric
}

type spread struct {
	sums       labels.Stats
	onlySummed int64
	// Stats gives a histogram only of wall time, so for another metric values has that
	// metric in its place.
	values labels.Stats
}

func (p *page) newSpreads(names ...string) *spreads {
	return &spreads{byLabel: newByLabel[spread](p.sums, names), metric: p.filter.Metric}
}

func (l *spreads) Event(e labels.Event) {
	sums, ok := e.Detail.(*labels.Stats)
	if !ok {
		return
	}
	if d := l.at(e.Path); d != nil {
		d.sums.Merge(sums)
		d.onlySummed += sums.Count
	}
}

func (l *spreads) End(s *labels.Span) {
	d := l.at(s.Path)
	if d == nil {
		return
	}
	if s.Flags&labels.Summed != 0 {
		d.onlySummed--
	}
	d.sums.Add(s)
	if l.metric != labels.Wall && s.Total(l.metric) >= 0 {
		d.sums.KeepValue(s, l.metric)
		d.values.Add(&labels.Span{Wall: s.Total(l.metric), Iterations: s.Iterations, Flags: s.Flags})
	}
}
