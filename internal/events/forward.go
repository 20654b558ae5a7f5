package events

import "github.com/timingview/timingview/labels"

// A Forwarder is the sink that every filter embeds, in place of the sink that it
// feeds. The filter replaces Begin and End if it changes spans. The forwarder
// translates all other events, of whatever kind, by the rules that it was given.
type Forwarder struct {
	To   labels.Sink
	path func(labels.Event) labels.PathID
	kept Kept
}

// Kept knows which open spans a filter has passed on. [OpenSpans] is one.
type Kept interface {
	Nearest(*labels.Track, labels.SpanID) labels.SpanID
}

// Forward returns a forwarder. path gives the new path of an event that has one,
// or the root to drop it. An event in a span that was dropped moves to the nearest
// that is kept; kept is nil if no span is dropped.
func Forward(to labels.Sink, path func(labels.Event) labels.PathID, kept Kept) Forwarder {
	return Forwarder{to, path, kept}
}

// SamePath is the rule of a filter that changes no path.
func SamePath(e labels.Event) labels.PathID { return e.Path }

// Begin implements labels.Sink.
func (f *Forwarder) Begin(s *labels.Span) { f.To.Begin(s) }

// End implements labels.Sink.
func (f *Forwarder) End(s *labels.Span) { f.To.End(s) }

// Event implements labels.Sink.
func (f *Forwarder) Event(e labels.Event) {
	if e.Path != labels.Root {
		e.Path = f.path(e)
		if e.Path == labels.Root {
			return
		}
	}
	if e.Span != 0 && f.kept != nil {
		e.Span = f.kept.Nearest(e.Track, e.Span)
	}
	f.To.Event(e)
}
