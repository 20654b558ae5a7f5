package html

import (
	"math"
	"slices"

	"github.com/timingview/timingview/internal/report"
	"github.com/timingview/timingview/labels"
)

const (
	histogramBins = 32
	// The source's buckets are 3% wide, so narrower bins would show false gaps.
	narrowestBin = 0.06
)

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
	l.Bins = binsOf(s)
}

// binsOf returns the histogram of some spans, which is empty if that is not known.
func binsOf(s *labels.Stats) []int64 {
	if s.Histogram() == nil {
		return []int64{}
	}
	each := s.PerIteration
	low, width := math.Log1p(each.Min), math.Log1p(each.Max)-math.Log1p(each.Min)
	if !(width > 0) {
		width = math.SmallestNonzeroFloat64
	}
	bins := make([]int64, int(min(max(width/narrowestBin, 1), histogramBins)))
	for v, n := range s.Histogram() {
		share := min(max(math.Log1p(max(v, 0))-low, 0)/width, 1)
		bins[min(max(int(share*float64(len(bins))), 0), len(bins)-1)] += n
	}
	if slices.Max(bins) == 0 {
		return []int64{}
	}
	return bins
}
