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
	bars      int // on the timeline, besides one for each lane
	attrBytes int // on the timeline
}

// A page is all that is kept of a trace.
type page struct {
	paths    *labels.Paths
	overview overview
	nodeOf   []int32          // by path
	marks    map[string]int32 // numbers the names of marks, as the timeline does
	markOf   []int32          // by that number, the index of the name
	names    []string         // as the trace has them
	timeline timeline
	rows     []row
	origin   int64 // what the page's instants count from
	details  *labelDetails
}

// A reader is the sink that feeds a page's parts.
type reader struct {
	tree.Fold
	page   *page
	summed int64 // spans that came only as totals
}

func (r *reader) End(s *labels.Span) {
	r.Fold.End(s)
	if s.Flags&labels.Summed != 0 {
		r.At(s.Path) // its bar needs a node
		r.summed--
	}
	r.page.details.End(s)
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
		number, ok := r.page.marks[d.Name]
		if !ok {
			number = int32(len(r.page.marks))
			r.page.marks[d.Name] = number
		}
		r.page.timeline.mark(e, number)
	case *labels.Stats:
		r.summed += d.Count
	}
	r.Fold.Event(e)
	r.page.details.Event(e)
}

func read(src labels.Source, o Options, b budget) (*page, error) {
	paths := src.Info().Paths
	p := &page{paths: paths, timeline: newTimeline(b), details: newLabelDetails(paths), marks: map[string]int32{}}
	// The page shows histograms by label, not by path.
	r := &reader{Fold: tree.Fold{NoMarks: true, NoHistograms: true}, page: p}
	if err := src.Replay(r); err != nil {
		return nil, err
	}
	p.details.byPath = nil // only a replay needs it
	t := r.Finish(src.Info())
	p.overview.Title = shown(cmp.Or(o.Title, t.Info.Program, "trace"))
	p.listFacts(t)
	p.listNodes(t)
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
