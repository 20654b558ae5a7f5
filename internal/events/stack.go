package events

import (
	"slices"

	"github.com/timingview/timingview/labels"
)

// A Stack pairs the BEGIN and END events of one track, and works out each
// span's parent and self time. A source calls Push, adds attributes and calls
// its sink's Begin; later it calls Pop and the sink's End.
type Stack struct {
	Track *labels.Track

	// Parent and Root place the track's outermost spans under a span on another
	// track. They are 0 for a track that stands alone.
	Parent, Root labels.SpanID

	// Spans holds the open spans, outermost first. While a span is open, its
	// Self, SelfCPU and Values.Self hold the sums of its finished children.
	Spans []labels.Span
}

// Top returns the innermost open span, or nil.
func (s *Stack) Top() *labels.Span {
	if len(s.Spans) == 0 {
		return nil
	}
	return &s.Spans[len(s.Spans)-1]
}

// Push opens a span. The result is valid until the next Push. Its Attrs are
// empty, with room left by earlier spans.
func (s *Stack) Push(id labels.SpanID, path labels.PathID, start int64) *labels.Span {
	depth := len(s.Spans)
	if depth >= cap(s.Spans) {
		s.Spans = slices.Grow(s.Spans, 1)
	}
	s.Spans = s.Spans[:depth+1]
	spans := s.Spans
	sp := &spans[depth]
	if sp.Track != s.Track || sp.Values != nil {
		sp.Track, sp.Values = s.Track, nil
	}
	sp.ID, sp.Path, sp.Depth, sp.Start = id, path, int32(depth), start
	sp.Flags, sp.Self, sp.SelfCPU, sp.Iterations, sp.Goroutine = 0, 0, 0, 1, 0
	sp.Attrs = sp.Attrs[:0]
	switch {
	case depth > 0:
		parent := &spans[depth-1]
		sp.Parent, sp.Root = parent.ID, parent.Root
		if parent.Path == path {
			sp.Flags = labels.Within
		}
	case s.Parent != 0:
		sp.Parent, sp.Root, sp.Flags = s.Parent, s.Root, labels.Concurrent
	default:
		sp.Parent, sp.Root = 0, id
	}
	return sp
}

// Pop closes the innermost span, which ended at end and used cpu (or Unknown).
// The result is valid until the next Push.
func (s *Stack) Pop(end, cpu int64) *labels.Span {
	spans := s.Spans
	depth := len(spans) - 1
	sp := &spans[depth]
	s.Spans = s.Spans[:depth]
	wall, childCPU := end-sp.Start, sp.SelfCPU
	self, selfCPU := wall-sp.Self, cpu-childCPU
	if wall|self|cpu|childCPU|selfCPU < 0 {
		wall, cpu = max(wall, 0), max(cpu, labels.Unknown)
		self, selfCPU = max(wall-sp.Self, 0), max(selfCPU, 0)
		if cpu|childCPU < 0 {
			selfCPU = labels.Unknown
		}
	}
	sp.Wall, sp.Self, sp.CPU, sp.SelfCPU = wall, self, cpu, selfCPU
	if depth > 0 {
		parent := &spans[depth-1]
		parent.Self += wall
		if cpu|parent.SelfCPU >= 0 {
			parent.SelfCPU += cpu
		} else {
			parent.SelfCPU = labels.Unknown
		}
	}
	if sp.Values != nil && sp.Values.Known == 0 {
		sp.Values = nil
	}
	return sp
}

// Measure gives the innermost span its total of a metric. Call it once for each
// metric, just before Pop.
func (s *Stack) Measure(m labels.Metric, total int64) {
	depth := len(s.Spans) - 1
	v := s.values(depth)
	v.Set(m, total, max(total-v.Self[m], 0))
	if depth > 0 {
		s.values(depth - 1).Self[m] += total
	}
}

func (s *Stack) values(depth int) *labels.Values {
	sp := &s.Spans[depth]
	if sp.Values == nil {
		sp.Values = new(labels.Values)
	}
	return sp.Values
}
