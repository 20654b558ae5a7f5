package events

import "github.com/timingview/timingview/labels"

// A sink asks for more than the usual events by having one of the methods in this
// file. A source that cannot give it replays as always.

// WantsCode reports whether a sink asks for waits and samples: see [labels.Sink].
func WantsCode(sink labels.Sink) bool {
	s, ok := sink.(interface{ WantsCode() bool })
	return ok && s.WantsCode()
}

// WantsCode passes on the wish of the sink that f feeds.
func (f *Forwarder) WantsCode() bool { return WantsCode(f.To) }

// WantsCode passes on the wish of either sink.
func (t *Tee) WantsCode() bool { return WantsCode(t[0]) || WantsCode(t[1]) }

// WantsCode passes on the wish of any subtree's sink.
func (p *pickSink) WantsCode() bool {
	for _, sink := range p.sinks {
		if WantsCode(sink) {
			return true
		}
	}
	return false
}

// A Windowed sink cuts spans to a window of time. It asks for the scheduler's split of
// just the part of each span that is in the window, and for waits cut to it.
type Windowed interface {
	Window() (from, to int64)
}

// WindowOf returns a sink's window, which for most is all of time. Its ends are far from
// overflowing.
func WindowOf(sink labels.Sink) (from, to int64) {
	const never = 1 << 62
	if w, ok := sink.(Windowed); ok {
		from, to = w.Window()
		return max(from, -never), min(to, never)
	}
	return -never, never
}

// An InOrder sink asks for the events of all tracks in order of their times.
type InOrder interface {
	// SpansMissing says that the source lacks single spans up to a time. Until then the
	// events are of spans that were open, or that it has kept, in any order.
	SpansMissing(until int64)
}

// A Divisible sink only adds spans up, so it can take different tracks on different
// goroutines, and a span's End on another than its Begin.
type Divisible interface {
	// Part returns a sink for one goroutine. That passes to hold the events whose order
	// matters. Once the parts have finished, the source sends those to the divisible sink
	// itself, in their usual order. Until then it sends it nothing.
	Part(hold func(labels.Event)) labels.Sink
}
