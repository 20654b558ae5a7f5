package query

import (
	"github.com/timingview/timingview/internal/events"
	"github.com/timingview/timingview/labels"
)

func limitDepth(src labels.Source, limit int) *events.Derived {
	cuts := events.NewPathMap(src.Info().Paths, cut{}, func(parent cut, path labels.PathID, _ string) cut {
		if parent.depth < limit {
			parent.kept = path
		}
		parent.depth++
		return parent
	})
	return &events.Derived{From: src, Play: func(sink labels.Sink) error {
		d := &depthSink{cuts: cuts, limit: limit}
		d.Forwarder = events.Forward(sink, func(e labels.Event) labels.PathID { return cuts.At(e.Path).kept }, &d.open)
		return src.Replay(d)
	}}
}

// A cut holds a path's depth, and its longest prefix that is within the limit.
type cut struct {
	depth int
	kept  labels.PathID
}

// A depthSink needs no sums: a span at the limit loses all its children, so all
// its time is its own.
type depthSink struct {
	events.Forwarder
	cuts   *events.PathMap[cut]
	limit  int
	open   events.OpenSpans[struct{}]
	span   labels.Span
	values labels.Values
}

func (d *depthSink) Begin(s *labels.Span) {
	if d.cuts.At(s.Path).depth <= d.limit {
		d.open.Push(s, struct{}{})
		d.To.Begin(s)
	}
}

func (d *depthSink) End(s *labels.Span) {
	depth := d.cuts.At(s.Path).depth
	if depth > d.limit {
		return
	}
	d.open.Pop(s)
	if depth == d.limit {
		d.span = *s
		s = &d.span
		s.Self, s.SelfCPU = s.Wall, s.CPU
		if s.Values != nil {
			d.values = labels.Values{Known: s.Values.Known, Total: s.Values.Total, Self: s.Values.Total}
			s.Values = &d.values
		}
	}
	d.To.End(s)
}

func (d *depthSink) Event(e labels.Event) {
	if sums, ok := e.Detail.(*labels.Stats); ok {
		depth := d.cuts.At(e.Path).depth
		if depth > d.limit {
			return
		}
		if depth == d.limit {
			e.Detail = restate(sums, func(m *labels.Measure) { m.Self, m.SelfCount = m.Total, m.Count })
		}
	}
	d.Forwarder.Event(e)
}

// restate returns a copy of s in which every measure is changed.
func restate(s *labels.Stats, change func(*labels.Measure)) *labels.Stats {
	out := new(labels.Stats)
	out.Merge(s)
	for m := range (labels.Clocks.Metrics() | s.Metrics()).All() {
		sums := s.Measure(m)
		change(&sums)
		out.SetMeasure(m, sums)
	}
	return out
}
