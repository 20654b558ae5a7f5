package html

import (
	"cmp"
	"math"
	"slices"

	"github.com/timingview/timingview/internal/events"
	"github.com/timingview/timingview/labels"
)

const (
	slowestKept = 10
	// maxLabels is how many labels one replay finds the slowest spans of.
	maxLabels     = 2000
	histogramBins = 32
)

// labelDetails is a sink that keeps the histogram and longest spans of some labels.
type labelDetails struct {
	labels.Discard
	paths  *labels.Paths
	byName map[string]*detail
	room   int                    // for names that are not in byName yet
	byPath events.ByPath[*detail] // nil for a path not seen yet
}

// passedOver stands in byPath for the labels that are left out.
var passedOver = new(detail)

// A detail sums up a label's spans, and holds the longest.
type detail struct {
	sums    labels.Stats
	slowest events.Slowest[labels.Span]
}

func newDetail() *detail { return &detail{slowest: events.Slowest[labels.Span]{Limit: slowestKept}} }

// newLabelDetails is for the given names, or without any the first maxLabels it meets.
func newLabelDetails(paths *labels.Paths, names ...string) *labelDetails {
	l := &labelDetails{paths: paths, byName: map[string]*detail{}, byPath: make([]*detail, paths.Len())}
	if len(names) == 0 {
		l.room = maxLabels
	}
	for _, name := range names {
		l.byName[name] = newDetail()
	}
	return l
}

func (l *labelDetails) at(path labels.PathID) *detail {
	if d := l.byPath.Get(path); d != nil {
		return d
	}
	name := l.paths.Name(path)
	if l.byName[name] == nil && l.room > 0 {
		l.byName[name] = newDetail()
		l.room--
	}
	*l.byPath.At(path) = cmp.Or(l.byName[name], passedOver)
	return l.byPath[path]
}

func (l *labelDetails) Event(e labels.Event) {
	if sums, ok := e.Detail.(*labels.Stats); ok && l.at(e.Path) != passedOver {
		l.at(e.Path).sums.Merge(sums)
	}
}

func (l *labelDetails) End(s *labels.Span) {
	d := l.at(s.Path)
	if d == passedOver {
		return
	}
	d.sums.Add(s)
	if d.slowest.Admits(s.Wall) {
		kept := d.slowest.Offer(s.Wall, s)
		kept.Attrs, kept.Values = slices.Clone(s.Attrs), nil
	}
}

// A label describes all spans of one name.
type label struct {
	Paths   int   `json:"paths"`
	Count   int64 `json:"count"`
	Batched bool  `json:"batched"` // Spread and Bins are per iteration
	// Spread is min, p50, avg, p90, p99 and max; nil where one is unknown.
	Spread [6]*float64 `json:"spread"`
	// Bins are evenly spaced from min to max on a logarithmic scale of 1+ns.
	Bins    []int64      `json:"bins"`
	Slowest []occurrence `json:"slowest"`
}

type occurrence struct {
	Band  int          `json:"band"` // -1 if its track is not on the timeline
	Track string       `json:"track"`
	Start int64        `json:"start"`
	Wall  int64        `json:"wall"`
	CPU   int64        `json:"cpu"`
	Flags labels.Flags `json:"flags"`
	Attrs [][2]string  `json:"attrs"`
}

// describe returns the labels of some names, by their index in the overview. It
// replays the source if the first replay had no room for one of them.
func (p *page) describe(src labels.Source, names []int32) (map[int32]*label, error) {
	s := p.details
	var texts []string
	for _, name := range names {
		texts = append(texts, p.names[name])
	}
	if slices.ContainsFunc(texts, func(text string) bool { return s.byName[text] == nil }) {
		s = newLabelDetails(src.Info().Paths, texts...)
		if err := src.Replay(s); err != nil {
			return nil, err
		}
	}
	found := map[int32]*label{}
	for i, name := range names {
		l, r := &label{Bins: []int64{}, Slowest: []occurrence{}}, s.byName[texts[i]]
		l.summarize(&r.sums)
		for _, span := range r.slowest.Sorted() {
			l.Slowest = append(l.Slowest, p.occurrence(&span))
		}
		found[name] = l
	}
	for _, name := range p.overview.Nodes.Name {
		if l := found[name]; l != nil {
			l.Paths++
		}
	}
	return found, nil
}

func (l *label) summarize(s *labels.Stats) {
	l.Count = s.Count
	each := s.PerIteration
	if each.Iterations == 0 {
		return
	}
	l.Batched = each.Iterations != s.Count-s.Flagged(labels.Open)
	quantile := func(q float64) *float64 {
		if v, ok := s.Quantile(q); ok {
			return &v
		}
		return nil
	}
	l.Spread = [...]*float64{&each.Min, quantile(.5), new(each.Avg()), quantile(.9), quantile(.99), &each.Max}

	// The source's buckets are 3% wide: narrower bins would show false gaps.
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

func (p *page) occurrence(s *labels.Span) occurrence {
	o := occurrence{
		Band: -1, Track: s.Track.Name, Start: s.Start - p.origin,
		Wall: s.Wall, CPU: s.CPU, Flags: s.Flags, Attrs: pairs(s.Attrs),
	}
	if k := p.timeline.byID[s.Track.ID]; k != nil {
		o.Band = k.band
	}
	return o
}

func pairs(attrs labels.Attrs) [][2]string {
	list := [][2]string{}
	for a := range attrs.All() {
		list = append(list, [2]string{a.Key, a.Text()})
	}
	return list
}
