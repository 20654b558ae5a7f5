// Package html shows a trace as an interactive page: a tree table, a flame
// graph, a timeline, each label's histogram and slowest spans, and a diff.
//
// [Write] makes one file that works offline, and [NewHandler] serves the same
// page with more detail. Both keep the number of spans out of their memory and
// their output by merging short neighbours on the timeline; sums are always
// exact, and the page says what was merged.
package html

import (
	"cmp"

	"github.com/timingview/timingview/labels"
	"github.com/timingview/timingview/timing/diff"
	"github.com/timingview/timingview/timing/tree"
)

// Options says what a page shows besides its trace. The zero value is valid.
type Options struct {
	// Title names the trace. The default is the program that recorded it.
	Title string

	// Diff compares an older version, which Base names, with the trace. If it is
	// set, the page opens on it.
	Diff *diff.Report
	Base string

	// Notes are shown after the trace's own.
	Notes []string
}

// A page is everything that one replay tells.
type page struct {
	paths    *labels.Paths
	overview overview
	nodeOf   []int32  // by path
	markOf   []int32  // by path: one more than the index of a mark's name
	names    []string // as recorded; the overview has them as shown
	nameOf   map[string]int32
	timeline timeline
	rows     []row
	origin   int64 // what the page's instants count from
	survey   *survey
}

// A reader is the sink that feeds a page's parts.
type reader struct {
	tree.Fold
	page   *page
	summed int64 // spans that came only as totals
}

func (r *reader) End(s *labels.Span) {
	r.Fold.End(s)
	r.page.survey.End(s)
	depth := int(s.Depth)
	if s.Track.Loose {
		// Here only its path tells a span's ancestors.
		depth = r.page.paths.Depth(s.Path) - 1
	}
	r.page.timeline.span(s, depth)
}

func (r *reader) Mark(m *labels.Mark) {
	r.page.nameMark(m.Label)
	r.page.timeline.mark(m)
}

func (r *reader) Totals(path labels.PathID, s *labels.Stats) {
	r.Fold.Totals(path, s)
	r.page.survey.Totals(path, s)
	r.summed += s.Count
}

// reach returns a slice by path, grown so that it holds the given one.
func reach[T any](byPath []T, path labels.PathID) []T {
	if missing := int(path) + 1 - len(byPath); missing > 0 {
		return append(byPath, make([]T, missing)...)
	}
	return byPath
}

func read(src labels.Source, o Options, b budget) (*page, error) {
	paths := src.Info().Paths
	p := &page{paths: paths, timeline: newTimeline(b), survey: newSurvey(paths), nameOf: map[string]int32{}}
	// The page shows histograms by label, not by path.
	r := &reader{Fold: tree.Fold{NoHistograms: true}, page: p}
	if err := src.Replay(r); err != nil {
		return nil, err
	}
	t := r.Finish(src.Info())
	p.overview.Title = shown(cmp.Or(o.Title, t.Info.Program, "trace"))
	p.listFacts(t)
	p.listNodes(p.packNodes(t))
	p.listTimeline()
	if r.summed > 0 {
		p.leftOut("The timeline and the slowest spans lack %d spans that the trace holds only as sums.", r.summed)
	}
	p.overview.Notes = append(p.overview.Notes, o.Notes...)
	if o.Diff != nil {
		p.listChanges(cmp.Or(o.Base, "base"), o.Diff)
	}
	return p, nil
}
