package html

import (
	"github.com/timingview/timingview/internal/events"
	"github.com/timingview/timingview/labels"
)

// spanCut is the page's own flag for a span that a window has cut. Of a trace's
// flags the page uses only Open and Forced.
const spanCut = labels.Forced << 1

// A spanReader is the sink for what shows spans one by one: the timeline, and the
// lists of the slowest.
type spanReader struct {
	*page
	nodes *events.PathMap[int32] // nil if every span has a node

	cut    events.ByPath[bool]
	summed int64 // spans that came only as totals
}

func (r *spanReader) isDrawn(s *labels.Span) bool { return r.nodes == nil || r.nodes.At(s.Path) >= 0 }

func (r *spanReader) Begin(s *labels.Span) {
	if s.Track.Loose && r.isDrawn(s) {
		r.timeline.run = r.runs.replaying()
		r.timeline.begin(s)
	}
}

func (r *spanReader) End(s *labels.Span) {
	if s.Flags&labels.Summed != 0 {
		r.summed--
	}
	r.slowest.End(s)
	if !r.isDrawn(s) {
		return
	}
	flags := r.flagsOf(s)
	if flags&spanCut != 0 {
		*r.cut.At(s.Path) = true
	}
	r.timeline.run = r.runs.replaying()
	r.timeline.span(s, flags)
}

func (r *spanReader) Event(e labels.Event) {
	switch d := e.Detail.(type) {
	case *labels.Mark:
		number, ok := r.marks[d.Name]
		if !ok {
			number = int32(len(r.marks))
			r.marks[d.Name] = number
		}
		r.timeline.run = r.runs.replaying()
		r.timeline.mark(e, number)
	case *labels.Stats:
		r.summed += d.Count
	}
}

// report tells the overview what only single spans could show.
func (r *spanReader) report() {
	for path, cut := range r.cut {
		if cut {
			r.overview.Nodes.Flags[r.nodeOf[path]] |= nodeCut
		}
	}
	if r.summed > 0 {
		r.leftOut("The timeline and the slowest spans lack %d spans that the trace holds only as sums.", r.summed)
	}
}

// flagsOf returns the flags that the page shows of a span that has ended.
func (v *views) flagsOf(s *labels.Span) labels.Flags {
	flags := s.Flags & (labels.Open | labels.Forced)
	// A window leaves a span that it cuts without iterations.
	if s.Iterations == 0 && (v.from != 0 && s.Start == v.from || v.to != 0 && s.Start+s.Wall == v.to) {
		flags |= spanCut
	}
	return flags
}
