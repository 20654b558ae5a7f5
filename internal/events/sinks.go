package events

import "github.com/timingview/timingview/labels"

// Note returns the event for a note.
func Note(n labels.Note) labels.Event { return labels.Event{Detail: &n} }

// Totals returns the event for the sums of a path.
func Totals(path labels.PathID, s *labels.Stats) labels.Event {
	return labels.Event{Path: path, Detail: s}
}

// Gauge returns the event for a reading.
func Gauge(name string, time, value int64) labels.Event {
	return labels.Event{Time: time, Detail: &labels.Gauge{Name: name, Value: value}}
}

// Untimed returns the sums of n spans that were counted and not timed.
func Untimed(n int64) labels.Stats {
	const u = labels.Unknown
	return labels.Stats{Count: n, Wall: u, Self: u, CPU: u, SelfCPU: u}
}

// OnEnd is a sink that looks only at the ends of spans.
type OnEnd func(*labels.Span)

// Begin implements labels.Sink.
func (OnEnd) Begin(*labels.Span) {}

// End implements labels.Sink.
func (f OnEnd) End(s *labels.Span) { f(s) }

// Event implements labels.Sink.
func (OnEnd) Event(labels.Event) {}

// OnEvent is a sink that looks at everything but spans.
type OnEvent func(labels.Event)

// Begin implements labels.Sink.
func (OnEvent) Begin(*labels.Span) {}

// End implements labels.Sink.
func (OnEvent) End(*labels.Span) {}

// Event implements labels.Sink.
func (f OnEvent) Event(e labels.Event) { f(e) }

// A Tee is a sink that gives everything to two others.
type Tee [2]labels.Sink

// Begin implements labels.Sink.
func (t *Tee) Begin(s *labels.Span) {
	t[0].Begin(s)
	t[1].Begin(s)
}

// End implements labels.Sink.
func (t *Tee) End(s *labels.Span) {
	t[0].End(s)
	t[1].End(s)
}

// Event implements labels.Sink.
func (t *Tee) Event(e labels.Event) {
	t[0].Event(e)
	t[1].Event(e)
}

// A Derived source makes its events from those of another.
type Derived struct {
	From  labels.Source
	Paths *labels.Paths // nil if they are From's
	Play  func(labels.Sink) error
}

// Replay implements labels.Source.
func (d *Derived) Replay(sink labels.Sink) error { return d.Play(sink) }

// Info implements labels.Source.
func (d *Derived) Info() labels.Info {
	info := d.From.Info()
	if d.Paths != nil {
		info.Paths = d.Paths
	}
	return info
}
