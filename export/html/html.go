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

// A budget bounds a page's memory.
type budget struct {
	bars      int           // on the timeline, besides one for each lane
	attrBytes int           // on the timeline
	paths     labels.PathID // in a batch
}

// A page is all that is kept of a trace.
type page struct {
	paths    *labels.Paths
	overview overview
	nodeOf   []int32         // by path
	markOf   []int32         // by path: one more than the index of a mark's name
	names    []labels.PathID // a path that ends in each
	timeline timeline
	rows     []row
	origin   int64 // what the page's instants count from
	survey   *survey
}

// A reader is the sink that feeds a page's parts.
type reader struct {
	*batch           // the first
	rest   tree.Fold // notes and gauges
	page   *page
	summed int64 // spans that came only as totals
}

func (r *reader) End(s *labels.Span) {
	r.batch.End(s)
	r.page.survey.End(s)
	depth := int(s.Depth)
	if s.Track.Loose {
		// Here only its path tells a span's ancestors.
		depth = r.page.paths.Depth(s.Path) - 1
	}
	r.page.timeline.span(s, depth)
}

func (r *reader) Event(e labels.Event) {
	switch d := e.Detail.(type) {
	case *labels.Mark:
		label := r.page.paths.Child(labels.Root, d.Name)
		r.page.markOf = reach(r.page.markOf, label)
		r.page.markOf[label] = 1 // until names have their numbers
		r.page.timeline.mark(e, label)
	case *labels.Stats:
		r.batch.Event(e)
		r.page.survey.Event(e)
		r.summed += d.Count
	default:
		r.rest.Event(e)
	}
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
	p := &page{paths: paths, timeline: newTimeline(b), survey: newSurvey(paths)}
	r := &reader{batch: newBatch(labels.Root, b.paths), rest: tree.Fold{NoHistograms: true}, page: p}
	if err := src.Replay(r); err != nil {
		return nil, err
	}
	p.survey.byPath = nil // only a replay needs it
	k := &packer{prices: tree.Tree{Info: src.Info()}, unusual: &r.rest}
	for r.fold.Replay(k); int(r.to) < paths.Len(); r.fold.Replay(k) {
		r.batch = newBatch(r.to, b.paths)
		if err := src.Replay(r.batch); err != nil {
			return nil, err
		}
	}
	r.batch = nil
	t := r.rest.Finish(src.Info())
	p.overview.Title = shown(cmp.Or(o.Title, t.Info.Program, "trace"))
	p.listFacts(t, k.cost)
	p.listNames(p.placeNodes(k.used))
	p.listNodes(k)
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
