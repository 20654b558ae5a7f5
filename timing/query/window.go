package query

import (
	"math"
	"time"

	"github.com/timingview/timingview/labels"
)

// A timeWindow keeps the spans that end after from and begin before to.
type timeWindow struct {
	from, to int64
	// edge holds the spans that are open at an edge. Begin cannot tell them from
	// their neighbours, so an earlier reading does.
	edge map[labels.SpanID]*edgeSpan
}

// An edgeSpan sums the wall time of a span's children.
type edgeSpan struct{ whole, inside int64 }

func window(src labels.Source, from, to time.Duration) *stage {
	w := timeWindow{from: int64(from), to: int64(to)}
	if from == 0 {
		w.from = math.MinInt64
	}
	if to == 0 {
		w.to = math.MaxInt64
	}
	return &stage{src: src, replay: func(sink labels.Sink) error {
		if err := w.prepare(src); err != nil {
			return err
		}
		out := &windowSink{Sink: sink, timeWindow: w}
		err := src.Replay(out)
		note(sink, "spans were cut by the time window, so their CPU time is unknown", out.cut)
		note(sink, "cut spans had overlapping or summed children, so their self time is an estimate", out.inexact)
		note(sink, "spans were kept only as sums, and are left out of the time window", out.summed)
		if !out.found {
			sink.Note(labels.Note{Text: "no span is in the time window"})
		}
		return err
	}}
}

// ends is a sink that wants only End.
type ends struct {
	labels.Discard
	end func(*labels.Span)
}

func (e ends) End(s *labels.Span) { e.end(s) }

func (w *timeWindow) prepare(src labels.Source) error {
	if w.edge != nil {
		return nil
	}
	edge := map[labels.SpanID]*edgeSpan{}
	hasChildren := false
	err := src.Replay(ends{end: func(s *labels.Span) {
		if w.atEdge(s) {
			edge[s.ID] = new(edgeSpan)
			hasChildren = hasChildren || s.Self < s.Wall
		}
	}})
	if err == nil && hasChildren {
		err = src.Replay(ends{end: func(s *labels.Span) {
			if parent := edge[s.Parent]; parent != nil && s.Flags&labels.Concurrent == 0 {
				parent.whole += s.Wall
				parent.inside += w.inside(s)
			}
		}})
	}
	if err == nil {
		w.edge = edge
	}
	return err
}

func (w *timeWindow) atEdge(s *labels.Span) bool {
	end := s.Start + s.Wall
	return s.Start <= w.from && w.from < end || s.Start < w.to && w.to < end
}

// inside returns how much of a finished span is in the window.
func (w *timeWindow) inside(s *labels.Span) int64 {
	return max(min(s.Start+s.Wall, w.to)-max(s.Start, w.from), 0)
}

func (w *timeWindow) keeps(s *labels.Span) bool {
	return s.Start < w.to && (s.Start > w.from || w.edge[s.ID] != nil)
}

type windowSink struct {
	labels.Sink
	timeWindow
	found                bool
	cut, inexact, summed int64
	open                 openSpans[struct{}]
	span                 labels.Span
}

func (w *windowSink) Begin(s *labels.Span) {
	if !w.keeps(s) {
		return
	}
	w.found = true
	w.open.push(s, struct{}{})
	w.span = *s
	w.span.Start = max(s.Start, w.from)
	w.Sink.Begin(&w.span)
}

func (w *windowSink) End(s *labels.Span) {
	if !w.keeps(s) {
		return
	}
	w.open.pop(s)
	if wall := w.inside(s); wall < s.Wall {
		s = w.clip(s, wall)
	}
	w.Sink.End(s)
}

func (w *windowSink) clip(s *labels.Span, wall int64) *labels.Span {
	out := &w.span
	*out = *s
	out.Start, out.Wall = max(s.Start, w.from), wall
	out.CPU, out.SelfCPU, out.Values, out.Iterations = labels.Unknown, labels.Unknown, nil, 0
	w.cut++

	// No more self time was lost than was cut away, and none was gained.
	least, most := max(s.Self-(s.Wall-wall), 0), min(s.Self, wall)
	out.Self = most
	if children := w.edge[s.ID]; children != nil && least < most {
		out.Self = min(max(wall-children.inside, least), most)
		if children.whole != s.Wall-s.Self {
			w.inexact++
		}
	}
	return out
}

func (w *windowSink) Mark(m *labels.Mark) {
	if m.Time < w.from || m.Time >= w.to {
		return
	}
	w.Sink.Mark(w.open.place(m))
}

func (w *windowSink) Gauge(g labels.Gauge) {
	if w.from <= g.Time && g.Time < w.to {
		w.Sink.Gauge(g)
	}
}

func (w *windowSink) Totals(_ labels.PathID, s *labels.Stats) { w.summed += s.Count }
