// Package html shows a trace as an interactive page: a tree table, a flame
// graph, a timeline, each label's histogram and slowest spans, and a diff.
//
// [Write] makes one file that works offline, [NewHandler] serves the same page
// with more detail, and [NewLiveHandler] follows a trace that changes. All keep the
// number of spans out of their memory and their output by merging short neighbours
// on the timeline; sums are always exact, and the page says what was merged.
package html

import (
	"cmp"

	"github.com/timingview/timingview/internal/report"
	"github.com/timingview/timingview/labels"
	"github.com/timingview/timingview/pretty"
	"github.com/timingview/timingview/timing/diff"
	"github.com/timingview/timingview/timing/query"
	"github.com/timingview/timingview/timing/tree"
)

// Options says what a page shows besides its trace. The zero value is valid.
type Options struct {
	// Title names the trace. The default is the program that recorded it.
	Title string

	// Filter narrows or reshapes the trace, as the flags of the command do. Whatever
	// its Deduct says, ignored time is taken off sums, and not off single spans.
	Filter query.Options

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
	lanes     int
	attrBytes int // on the timeline
}

// A page is all that is kept of a trace.
type page struct {
	views
	runs     *joined // nil if there is only one
	overview overview
	nodeOf   []int32          // by path of the single spans; -1 if the tree lacks it
	marks    map[string]int32 // numbers the names of marks, as the timeline does
	names    []string         // of the nodes, as the trace has them
	timeline timeline
	rows     []row
	origin   int64 // what the page's instants count from

	spreads      *spreads
	slowest      *slowest
	explanations *explanations // nil until they are needed
}

// read makes the page of a trace, or of what it holds since a moment.
func read(src labels.Source, o Options, b budget, since *moment) (*page, error) {
	p := &page{timeline: newTimeline(b), marks: map[string]int32{}}
	p.runs, _ = src.(*joined)
	p.views = newViews(src, o.Filter, since)
	p.spreads, p.slowest = p.newSpreads(), p.newSlowest()
	// The page shows histograms by label, not by path.
	fold, spans := &tree.Fold{NoMarks: true, NoHistograms: true}, &spanReader{page: p}
	first := &firstReader{Fold: fold}
	if p.sums == p.tree {
		first.spreads = p.spreads
	}
	if p.spans == p.tree {
		first.spans = spans
	}
	if err := p.tree.Replay(first); err != nil {
		return nil, err
	}
	t := fold.Finish(p.tree.Info())
	if err := report.CheckMetric(t, o.Filter.Metric); err != nil {
		return nil, err
	}
	p.overview.Title = shown(cmp.Or(o.Title, t.Info.Program, "trace"))
	p.listFacts(t)
	p.listNodes(t)
	if err := p.readOtherViews(spans); err != nil {
		return nil, err
	}
	p.spreads.byPath, p.slowest.byPath = nil, nil // only a replay needs them
	p.listMarks()
	p.listTimeline()
	spans.report()
	for _, note := range o.Notes {
		p.overview.Notes = append(p.overview.Notes, pretty.Text(note))
	}
	if o.Diff != nil {
		p.listChanges(cmp.Or(o.Base, "base"), o.Diff)
	}
	return p, nil
}

// readOtherViews reads those that a filter has made differ from the tree's.
func (p *page) readOtherViews(spans *spanReader) error {
	if p.sums != p.tree {
		if err := p.sums.Replay(p.spreads); err != nil {
			return err
		}
	}
	if p.spans == p.tree {
		return nil
	}
	paths := p.spans.Info().Paths
	spans.nodes = p.findNodes(paths)
	if err := p.spans.Replay(spans); err != nil {
		return err
	}
	p.nodeOf = make([]int32, paths.Len())
	for path := range p.nodeOf {
		p.nodeOf[path] = spans.nodes.At(labels.PathID(path))
	}
	return nil
}

// A firstReader folds the tree, and feeds the other parts that take the same view.
type firstReader struct {
	*tree.Fold
	spreads *spreads
	spans   *spanReader
}

func (r *firstReader) Begin(s *labels.Span) {
	if r.spans != nil {
		r.spans.Begin(s)
	}
}

func (r *firstReader) End(s *labels.Span) {
	r.Fold.End(s)
	if r.spreads != nil {
		r.spreads.End(s)
	}
	if r.spans != nil {
		r.spans.End(s)
	}
	if s.Flags&labels.Summed != 0 {
		r.At(s.Path) // its bar needs a node
	}
}

func (r *firstReader) Event(e labels.Event) {
	r.Fold.Event(e)
	if r.spreads != nil {
		r.spreads.Event(e)
	}
	if r.spans != nil {
		r.spans.Event(e)
	}
}
