package gotrace

import (
	"io"
	"time"
)

// never is later than any time of a trace.
const never = 1 << 62

// A reader tells a scheduler of a trace's events, in order of time.
type reader interface {
	// readUntil tells of those up to a time, and returns the time of the next, or never.
	// After an error there are no more.
	readUntil(t int64) (next int64, err error)
}

// newReader reads as far as it must to set the timeline.
func newReader(in *io.SectionReader, line *timeline, s *scheduler) (reader, error) {
	f, err := newFramer(in)
	switch {
	case err != nil:
		return nil, err
	case f == nil:
		return newLibraryReader(in, line, s)
	}
	return newParser(f, line, s)
}

// A timeline turns the times of a trace into those of its spans.
type timeline struct {
	// zero is the moment that spans count from. If it is not given, it becomes the trace's
	// start, which is unknown before Go 1.25.
	zero time.Time
	// monotonic is that clock at zero. If it is not given it is worked out from the calendar,
	// which may be out by more than the time from a span's last line to its end.
	monotonic int64

	started bool
	origin  int64 // the trace's clock at zero
}

// follow takes the clocks of each generation, and the time of its first event.
func (l *timeline) follow(c clocks, earliest int64) {
	// Except on Windows the trace is timed by the monotonic clock, and the gap between
	// the two readings is noise.
	if time.Duration(c.trace-c.monotonic).Abs() < time.Second {
		c.trace = c.monotonic
	}
	switch first := !l.started; {
	case c.calendar.IsZero() && first:
		l.origin = earliest
	case c.calendar.IsZero():
	default:
		if first && l.zero.IsZero() {
			l.zero = c.calendar.Add(time.Duration(earliest - c.trace))
		}
		if first && l.monotonic == 0 {
			l.monotonic = c.monotonic - int64(c.calendar.Sub(l.zero))
		}
		// A cycle counter's rate is an estimate, and the calendar may be set.
		l.origin = c.trace - (c.monotonic - l.monotonic)
	}
	l.started = true
}

// at converts a time of the trace. The result is too near 0 for any sum to overflow.
func (l *timeline) at(t int64) int64 { return min(max(t-l.origin, -never/4), never/4) }
