package timing

import (
	"github.com/timingview/timingview/internal/events"
	"github.com/timingview/timingview/labels"
	"github.com/timingview/timingview/timing/internal/record"
)

// A Span is one occurrence of a label, from its Begin to its End. It is a small
// value that may be copied freely. The zero Span does nothing.
type Span struct{ inner record.Span }

// End ends the span, and by force any that Begin opened inside it and that are still
// open. It may be called from any goroutine. Later calls do nothing.
func (s Span) End() {
	if s.inner.Handle != nil {
		s.inner.Handle.End(s.inner.ID, s.inner.Index())
	}
}

// EndN ends a span that covered n iterations. Its statistics are per iteration;
// with n <= 0 it adds to the tree's times, but not to them.
func (s Span) EndN(n int) {
	if s.inner.Handle != nil {
		s.inner.EndN(uint64(max(n, 0)))
	}
}

// Next ends the span and begins a sibling, on one reading of the clocks. If the
// span has ended already, it returns the zero Span.
func (s Span) Next(name string, attrs ...labels.Attr) Span {
	if s.inner.Handle != nil {
		s.inner = s.inner.Next(1, name, attrs)
	}
	return s
}

// NextN is Next for a span that covered n iterations.
func (s Span) NextN(n int, name string, attrs ...labels.Attr) Span {
	if s.inner.Handle != nil {
		s.inner = s.inner.Next(uint64(max(n, 0)), name, attrs)
	}
	return s
}

// Set adds attributes that are known only now, such as a status or the rows that a
// query returned. The last value of a key holds. After End it does nothing.
func (s Span) Set(attrs ...labels.Attr) {
	if s.inner.Handle != nil {
		s.inner.Set(attrs)
	}
}

// Track is like [Recorder.Track], but the new track's spans nest under s, marked
// as concurrent. Call it on the goroutine that will use the track.
func (s Span) Track(name string) *Track { return s.recorder().track(name, s, true) }

// WallTrack is like [Span.Track], but measures only wall time and locks nothing.
func (s Span) WallTrack(name string) *Track { return s.recorder().track(name, s, false) }

func (s Span) recorder() *Recorder { return (*Recorder)(s.inner.Recorder()) }

// Subtree returns s and every occurrence under it, on any track, to dump or
// export. Call it just after End, as a collector does to log each cycle. It needs
// no file, and copies only the stretches of the recording that have a part of it.
//
// A recorder keeps about its newest million spans one by one. If s is older or
// larger than that, the result has what is left, and a note.
func (s Span) Subtree() labels.Source {
	if s.inner.Handle == nil {
		return events.NewLog(labels.Info{})
	}
	return s.inner.Subtree()
}
