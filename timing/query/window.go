package query

import (
	"math"
	"time"

	"github.com/timingview/timingview/internal/events"
	"github.com/timingview/timingview/internal/notes"
	"github.com/timingview/timingview/labels"
)

var (
	noteCut = notes.Define("cut", "span was cut by the time window, so its CPU time is unknown",
		"spans were cut by the time window, so their CPU time is unknown")
	noteEstimated = notes.Define("self-estimated", "cut span had summed or missing children, so its self time is an estimate",
		"cut spans had summed or missing children, so their self time is an estimate")
	noteNoTimes = notes.Define("sums-left-out", "span was kept only as sums, and is left out of the time window",
		"spans were kept only as sums, and are left out of the time window")
)

// A timeWindow keeps the spans that end after from and begin before to.
type timeWindow struct {
	from, to int64
	// edge holds the spans that are open at an edge. Begin cannot tell them from
	// their neighbours, so an earlier reading does.
	edge map[labels.SpanID]*edgeSpan
}

// An edgeSpan measures the time in which any of a span's children was open: in the
// whole span, and in its part of the window.
type edgeSpan struct {
	start, end    int64
	whole, inside events.Cover
}

// window counts from and to from a moment that is so much earlier than src's start.
func window(src labels.Source, from, to, earlier time.Duration) *events.Derived {
	w := timeWindow{from: int64(from - earlier), to: int64(to - earlier)}
	if from == 0 {
		w.from = math.MinInt64
	}
	if to == 0 {
		w.to = math.MaxInt64
	}
	return &events.Derived{From: src, Play: func(sink labels.Sink) error {
		if err := w.prepare(src); err != nil {
			return err
		}
		out := &windowSink{timeWindow: w}
		out.Forwarder = events.Forward(sink, events.SamePath, &out.open)
		err := src.Replay(out)
		noteCut.Send(sink, "", out.cut)
		noteEstimated.Send(sink, "", out.inexact)
		noteNoTimes.Send(sink, "", out.summed)
		if !out.found {
			notes.Say(sink, notes.Unmatched, "no span is in the time window", "")
		}
		return err
	}}
}

func (w *timeWindow) prepare(src labels.Source) error {
	if w.edge != nil {
		return nil
	}
	edge := map[labels.SpanID]*edgeSpan{}
	hasChildren := false
	err := src.Replay(events.OnEnd(func(s *labels.Span) {
		if w.atEdge(s) {
			edge[s.ID] = &edgeSpan{start: s.Start, end: s.Start + s.Wall}
			hasChildren = hasChildren || s.Self < s.Wall
		}
	}))
	if err == nil && hasChildren {
		err = src.Replay(&edgeChildren{timeWindow: timeWindow{w.from, w.to, edge}})
	}
	if err == nil {
		w.edge = edge
	}
	return err
}

// edgeChildren is the sink that fills in the covers of the spans at an edge.
type edgeChildren struct {
	labels.Discard
	timeWindow
}

func (c *edgeChildren) Begin(s *labels.Span) { c.tell(s, s.Start, (*events.Cover).Begin) }
func (c *edgeChildren) End(s *labels.Span)   { c.tell(s, s.Start+s.Wall, (*events.Cover).End) }

func (c *edgeChildren) tell(s *labels.Span, now int64, event func(*events.Cover, int64)) {
	if parent := c.edge[s.Parent]; parent != nil && s.Flags&labels.Concurrent == 0 {
		now = min(max(now, parent.start), parent.end)
		event(&parent.whole, now)
		event(&parent.inside, min(max(now, c.from), c.to))
	}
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
	events.Forwarder
	timeWindow
	found                bool
	cut, inexact, summed int64
	open                 events.OpenSpans[struct{}]
	span                 labels.Span
	values               labels.Values
}

// Window implements events.Windowed.
func (w *windowSink) Window() (from, to int64) { return w.from, w.to }

// move returns a copy of s that starts in the window. The totals are dropped, so
// a span that was among them now counts by itself.
func (w *windowSink) move(s *labels.Span) *labels.Span {
	w.span = *s
	w.span.Start = max(s.Start, w.from)
	w.span.Flags &^= labels.Summed
	return &w.span
}

func (w *windowSink) Begin(s *labels.Span) {
	if w.keeps(s) {
		w.found = true
		w.open.Push(s, struct{}{})
		w.To.Begin(w.move(s))
	}
}

func (w *windowSink) End(s *labels.Span) {
	if s.Flags&labels.Summed != 0 {
		w.summed--
	}
	if !w.keeps(s) {
		return
	}
	w.open.Pop(s)
	if wall := w.inside(s); wall < s.Wall {
		s = w.clip(s, wall)
	} else if s.Flags&labels.Summed != 0 {
		s = w.move(s)
	}
	w.To.End(s)
}

func (w *windowSink) clip(s *labels.Span, wall int64) *labels.Span {
	out := w.move(s)
	out.Wall, out.CPU, out.SelfCPU, out.Values, out.Iterations = wall, labels.Unknown, labels.Unknown, nil, 0
	w.cut++

	// No more self time was lost than was cut away, and none was gained.
	least, most := max(s.Self-(s.Wall-wall), 0), min(s.Self, wall)
	out.Self = most
	if children := w.edge[s.ID]; children != nil && least < most {
		out.Self = min(max(wall-children.inside.Covered, least), most)
		if children.whole.Covered != s.Wall-s.Self {
			w.inexact++
		}
	}
	if v := s.Values; v != nil && v.Known.Has(labels.Running) && splitSum(&v.Total) == wall && splitSum(&v.Self) == out.Self {
		// The source has measured just the part that is in the window.
		w.values, out.Values = *v, &w.values
		w.values.Known &= labels.Scheduler.Metrics() | labels.Reasons.Metrics()
	}
	return out
}

// splitSum returns the wall time that the scheduler's split accounts for.
func splitSum(v *[labels.NumMetrics]int64) int64 {
	return v[labels.Running] + v[labels.Runnable] + v[labels.Blocked] + v[labels.Syscall]
}

func (w *windowSink) Event(e labels.Event) {
	if sums, ok := e.Detail.(*labels.Stats); ok {
		w.summed += sums.Count
	} else if !e.Timed() || w.from <= e.Time && e.Time < w.to {
		w.Forwarder.Event(e)
	}
}
