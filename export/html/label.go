package html

import (
	"math"
	"slices"

	"github.com/timingview/timingview/labels"
)

const (
	slowestKept = 10
	// maxLabels is how many labels one replay finds the slowest spans of.
	maxLabels     = 2000
	histogramBins = 32
)

// A survey is a sink that keeps the histogram and longest spans of some labels.
type survey struct {
	labels.Discard
	paths  *labels.Paths
	byName map[string]*ranking
	room   int        // for names that are not in byName yet
	byPath []*ranking // nil for a path not seen yet
}

// passedOver stands in byPath for the labels that a survey leaves out.
var passedOver = new(ranking)

// A ranking sums up a label's spans, and holds the longest, longest first.
type ranking struct {
	sums  labels.Stats
	floor int64 // what a span must exceed to enter
	spans []labels.Span
}

// newSurvey ranks the given names, or without any the first maxLabels it meets.
func newSurvey(paths *labels.Paths, names ...string) *survey {
	s := &survey{paths: paths, byName: map[string]*ranking{}, byPath: make([]*ranking, paths.Len())}
	if len(names) == 0 {
		s.room = maxLabels
	}
	for _, name := range names {
		s.byName[name] = &ranking{floor: -1}
	}
	return s
}

func (s *survey) at(path labels.PathID) *ranking {
	if int(path) >= len(s.byPath) || s.byPath[path] == nil {
		s.meet(path)
	}
	return s.byPath[path]
}

func (s *survey) Event(e labels.Event) {
	if sums, ok := e.Detail.(*labels.Stats); ok && s.at(e.Path) != passedOver {
		s.at(e.Path).sums.Merge(sums)
	}
}

func (s *survey) End(sp *labels.Span) {
	r := s.at(sp.Path)
	if r == passedOver {
		return
	}
	if r.sums.Add(sp); sp.Wall <= r.floor {
		return
	}
	if len(r.spans) < slowestKept {
		r.spans = append(r.spans, labels.Span{})
	}
	i := len(r.spans) - 1
	buffer := r.spans[i].Attrs[:0]
	for ; i > 0 && r.spans[i-1].Wall < sp.Wall; i-- {
		r.spans[i] = r.spans[i-1]
	}
	r.spans[i] = *sp
	r.spans[i].Attrs, r.spans[i].Values = append(buffer, sp.Attrs...), nil
	if len(r.spans) == slowestKept {
		r.floor = r.spans[slowestKept-1].Wall
	}
}

func (s *survey) meet(path labels.PathID) {
	s.byPath = reach(s.byPath, path)
	name := s.paths.Name(path)
	if s.byName[name] == nil && s.room > 0 {
		s.byName[name] = &ranking{floor: -1}
		s.room--
	}
	if s.byPath[path] = s.byName[name]; s.byPath[path] == nil {
		s.byPath[path] = passedOver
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
	s := p.survey
	var texts []string
	for _, name := range names {
		texts = append(texts, p.recorded(name))
	}
	if slices.ContainsFunc(texts, func(text string) bool { return s.byName[text] == nil }) {
		s = newSurvey(src.Info().Paths, texts...)
		if err := src.Replay(s); err != nil {
			return nil, err
		}
	}
	found := map[int32]*label{}
	for i, name := range names {
		l, r := &label{Bins: []int64{}, Slowest: []occurrence{}}, s.byName[texts[i]]
		l.summarize(&r.sums)
		for i := range r.spans {
			l.Slowest = append(l.Slowest, p.occurrence(&r.spans[i]))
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
