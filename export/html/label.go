package html

import (
	"math"
	"slices"

	"github.com/timingview/timingview/internal/report"
	"github.com/timingview/timingview/labels"
)

const histogramBins = 32

// A label describes all spans of one name, by the metric that the page ranks by.
type label struct {
	Paths      int   `json:"paths"`
	Count      int64 `json:"count"`
	OnlySummed int64 `json:"onlySummed"` // of Count, which Slowest cannot have
	Batched    bool  `json:"batched"`    // Spread and Bins are per iteration
	// Spread is min, avg, max, p50, p90 and p99, as "timingview top" has them.
	Spread [6]float64 `json:"spread"`
	// Bins are evenly spaced from min to max on a logarithmic scale of 1+value.
	Bins    []int64      `json:"bins"`
	Slowest []occurrence `json:"slowest"`
	Why     *why         `json:"why,omitempty"`
}

// describe returns the labels of some names, by their index in the overview. It
// replays the trace if the first replay had no room for one of them.
func (p *page) describe(names []int32) (map[int32]*label, error) {
	var texts []string
	for _, name := range names {
		texts = append(texts, p.names[name])
	}
	spreads, slowest := p.spreads, p.slowest
	if spreads.lacks(texts) {
		spreads = p.newSpreads(texts...)
		if err := p.sums.Replay(spreads); err != nil {
			return nil, err
		}
	}
	if slowest.lacks(texts) {
		slowest = p.newSlowest(texts...)
		if err := p.spans.Replay(slowest); err != nil {
			return nil, err
		}
	}
	found := map[int32]*label{}
	for i, name := range names {
		sums := spreads.of(texts[i])
		l := &label{Paths: sums.paths, OnlySummed: sums.value.onlySummed, Bins: []int64{}}
		l.summarize(&sums.value, p.filter.Metric)
		var err error
		l.Slowest, err = p.occurrences(slowest.of(texts[i]).value.Sorted())
		if err != nil {
			return nil, err
		}
		l.Why, err = p.explain(texts[i], &sums.value)
		if err != nil {
			return nil, err
		}
		found[name] = l
	}
	return found, nil
}

// spreads is a sink that sums up the spans of some labels.
type spreads struct {
	labels.Discard
	byLabel[spread]
	metric labels.Metric
}

type spread struct {
	sums       labels.Stats
	onlySummed int64
	// values has those of another metric in the place of wall time, since only that
	// tells its histogram.
	values labels.Stats
}

func (p *page) newSpreads(names ...string) *spreads {
	return &spreads{byLabel: newByLabel[spread](p.sums, names), metric: p.filter.Metric}
}

func (l *spreads) Event(e labels.Event) {
	if sums, ok := e.Detail.(*labels.Stats); ok && l.at(e.Path) != nil {
		l.at(e.Path).sums.Merge(sums)
		l.at(e.Path).onlySummed += sums.Count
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

func (l *label) summarize(d *spread, m labels.Metric) {
	s := &d.sums
	l.Count, l.Batched = s.Count, s.PerIteration.Iterations > s.Count-s.Flagged(labels.Open)
	for i, column := range report.Distribution(m) {
		l.Spread[i] = labels.Unknown
		if v := column.Real(s); !math.IsNaN(v) {
			l.Spread[i] = math.Round(v)
		}
	}
	if _, known := s.QuantileOf(m, 0); !known {
		return
	}
	if m != labels.Wall {
		s = &d.values
	}
	// The source's buckets are 3% wide: narrower bins would show false gaps.
	each := s.PerIteration
	low, width := math.Log1p(each.Min), math.Log1p(each.Max)-math.Log1p(each.Min)
	if !(width > 0) {
		width = math.SmallestNonzeroFloat64
	}
	bins := make([]int64, int(min(max(width/.06, 1), histogramBins)))
	if s.Histogram() == nil {
		return
	}
	for v, n := range s.Histogram() {
		share := min(max(math.Log1p(max(v, 0))-low, 0)/width, 1)
		bins[min(max(int(share*float64(len(bins))), 0), len(bins)-1)] += n
	}
	if slices.Max(bins) > 0 {
		l.Bins = bins
	}
}

const unknown = "–"

// figureText formats a figure as the page's script does.
func figureText(unit labels.Unit, f report.Figure) string {
	if !f.Known {
		return unknown
	}
	text := report.Amount(unit, f.Sum)
	if f.Running {
		text = "~" + text
	}
	if f.AtLeast() {
		text = "≥" + text
	}
	return text
}
