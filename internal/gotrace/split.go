package gotrace

import (
	"time"

	"github.com/timingview/timingview/internal/events"
	"github.com/timingview/timingview/labels"
)

// clockSlack is how far a span may reach past either end of the execution
// trace and still count as covered: the two are timed by different clocks.
const clockSlack = int64(100 * time.Microsecond)

// A span is what a scheduler keeps of one that is open.
type span struct {
	id    labels.SpanID
	path  labels.PathID
	track *labels.Track
	start int64
	late  bool // it was told of after later events of its goroutine

	hadGoroutine bool       // for the join: as it began, whether or not it moved
	goroutine    *goroutine // nil if it has none
	outer, inner *span      // among those of the goroutine, by when they began

	parent   *span // if that has its time taken off, and still has the id parentID
	parentID labels.SpanID
	children events.Cover

	// What the goroutine has done since the span began, and while no child was open, each
	// less the goroutine's sums at present.
	total, self tally
}

// begin takes note of a span. Its goroutine and its parent may be nil.
func (s *scheduler) begin(sp *labels.Span, g *goroutine, parent *span) *span {
	open := s.spareSpans.Take()
	open.id, open.path, open.track, open.start, open.goroutine = sp.ID, sp.Path, sp.Track, sp.Start, g
	open.parent, open.children = parent, events.Cover{}
	if parent != nil {
		open.parentID = parent.id
		s.childBegins(parent, sp.Start)
	}
	if g == nil {
		return open
	}
	if g.innermost == nil {
		g.meter.restart(s.clip(max(sp.Start, g.changed)), &s.pauses)
	}
	open.late = s.isLate(g, sp.Start)
	open.total = *s.sums(g, sp.Start)
	open.self = open.total
	s.link(open)
	return open
}

// isLate reports whether a goroutine's sums have gone past a time.
func (s *scheduler) isLate(g *goroutine, t int64) bool {
	return s.clip(g.changed) > s.clip(t)+clockSlack
}

// link puts a span among those of its goroutine. It is nearly always the innermost.
func (s *scheduler) link(open *span) {
	const maxOutOfOrder = 64
	g := open.goroutine
	open.outer, open.inner = g.innermost, nil
	for i := 0; i < maxOutOfOrder && open.outer != nil && open.outer.start > open.start; i++ {
		open.outer, open.inner = open.outer.outer, open.outer
	}
	if open.outer != nil {
		open.outer.inner = open
	}
	if open.inner != nil {
		open.inner.outer = open
		return
	}
	s.cutWaits(g, open.start, false)
	g.innermost = open
	s.restartWaits(g, open.start)
}

// sums returns what a goroutine that has a span has done up to a time.
func (s *scheduler) sums(g *goroutine, t int64) *tally {
	g.meter.advance(g.state, s.clip(max(t, g.changed)), &s.pauses)
	return &g.meter.sums
}

func (s *scheduler) childBegins(parent *span, t int64) {
	parent.children.Begin(s.clip(t))
	if parent.goroutine != nil && parent.children.Open == 1 {
		parent.late = parent.late || s.isLate(parent.goroutine, t)
		parent.self.sub(s.sums(parent.goroutine, t))
	}
}

func (s *scheduler) childEnds(parent *span, t int64) {
	parent.children.End(s.clip(t))
	if parent.goroutine != nil && parent.children.Open == 0 {
		parent.self.add(s.sums(parent.goroutine, t))
	}
}

// end forgets a span. It returns the span's values with its split added, which are valid
// until the next call, or nil if it has none.
func (s *scheduler) end(open *span, sp *labels.Span) (values *labels.Values) {
	end := sp.Start + sp.Wall
	if parent := open.parent; parent != nil && parent.id == open.parentID {
		s.childEnds(parent, end)
	}
	if g := open.goroutine; g != nil {
		if sp.Goroutine != 0 && s.covers(open, sp) {
			values = s.split(open, sp)
		}
		s.unlink(open, end, sp.Flags&(labels.Open|labels.Forced) != 0)
	}
	open.id = 0
	s.spareSpans.Put(open)
	return values
}

func (s *scheduler) unlink(open *span, end int64, cutShort bool) {
	g := open.goroutine
	if open.outer != nil {
		open.outer.inner = open.inner
	}
	if open.inner != nil {
		open.inner.outer = open.outer
		return
	}
	s.cutWaits(g, end, cutShort)
	g.innermost, g.waits.ended, g.waits.endedAt = open.outer, open.path, end
	s.restartWaits(g, end)
	s.forget(g)
}

// measures reports whether any of a span is in the time that is measured.
func (s *scheduler) measures(sp *labels.Span) bool {
	return sp.Start < s.to && sp.Start+sp.Wall >= s.from
}

// covers reports whether the trace says what a span's goroutine did in all of it that
// is measured.
func (s *scheduler) covers(open *span, sp *labels.Span) bool {
	g, start, end := open.goroutine, s.clip(sp.Start), s.clip(sp.Start+sp.Wall)
	abandoned := g.exited && sp.Flags&labels.Open != 0 && g.changed+clockSlack < end
	if open.late || s.isLate(g, end) || abandoned {
		return false
	}
	for i := len(s.stretches) - 1; i >= 0; i-- {
		if in := s.stretches[i]; in.start-clockSlack <= start {
			// A goroutine runs as it begins a span. Otherwise the trace has to say.
			return end <= in.end+clockSlack && (in.start-clockSlack <= sp.Start || g.learned > in.start && g.learned <= start)
		}
	}
	return false
}

func (s *scheduler) split(open *span, sp *labels.Span) *labels.Values {
	end := sp.Start + sp.Wall
	now, wall, selfWall := s.sums(open.goroutine, end), sp.Wall, sp.Self
	if inside := s.clip(end) - s.clip(sp.Start); inside < wall {
		wall, selfWall = inside, max(inside-open.children.Until(s.clip(end)), 0)
	}
	v := &s.values
	v.Known = 0
	if sp.Values != nil {
		*v = *sp.Values
	}
	v.Known |= tallyMetrics
	total, self := (*tally)(v.Total[labels.Running:]), (*tally)(v.Self[labels.Running:])
	total.setDifference(now, &open.total)
	if open.children.Open > 0 {
		now = new(tally) // childBegins has counted up to there
	}
	self.setDifference(now, &open.self)
	total.fit(wall)
	self.fit(selfWall)
	return v
}
