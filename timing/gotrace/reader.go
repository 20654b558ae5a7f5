package gotrace

import (
	"errors"
	"fmt"
	"io"
	"strings"
	"time"

	"golang.org/x/exp/trace"
)

// maxTime bounds times, at two years, so that one fits in a word with a state.
const maxTime = 1 << (62 - stateBits)

// A reader yields the events of an execution trace, timed from its start.
type reader struct {
	in     *guard
	events *trace.Reader

	start  time.Time // zero before Go 1.25, whose traces have no calendar time
	origin trace.Time
	mono   uint64 // the monotonic clock at start
	now    int64  // the time of the latest event
}

// A damage is a fault in the trace, which ends it early. Other errors mean
// that reading failed.
type damage struct{ cause string }

func (d damage) Error() string { return d.cause }

// newReader reads up to the first event, which tells when the trace began.
func newReader(in io.Reader) (r *reader, err error) {
	r = &reader{in: newGuard(in)}
	defer r.explain(&err)
	if r.events, err = trace.NewReader(r.in); err != nil {
		return r, err
	}
	first, err := r.events.ReadEvent()
	if err != nil {
		return r, err
	}
	r.origin = first.Time()
	if snap := first.Sync().ClockSnapshot; snap != nil {
		lead := snap.Trace.Sub(r.origin)
		if sameClock(snap) {
			lead = trace.Time(snap.Mono).Sub(r.origin)
		}
		r.start, r.mono = snap.Wall.Add(-lead), snap.Mono-uint64(lead)
	}
	return r, nil
}

// sameClock reports whether the trace is timed by the monotonic clock, as it is
// except on Windows. The gap between a snapshot's two readings is then noise.
func sameClock(snap *trace.ClockSnapshot) bool {
	return snap.Trace.Sub(trace.Time(snap.Mono)).Abs() < time.Second
}

// each calls visit for every event until it returns false, with r.now set.
func (r *reader) each(visit func(*trace.Event) bool) (err error) {
	var ev trace.Event
	for {
		if err := r.next(&ev); err != nil {
			if err == io.EOF {
				return nil
			}
			return err
		}
		r.now = min(max(int64(ev.Time()-r.origin), r.now), maxTime-1)
		if !visit(&ev) {
			return nil
		}
	}
}

func (r *reader) next(ev *trace.Event) (err error) {
	defer r.explain(&err)
	if *ev, err = r.events.ReadEvent(); err != nil || ev.Kind() != trace.EventSync {
		return err
	}
	// A cycle counter's rate is an estimate, so follow the monotonic clock.
	if snap := ev.Sync().ClockSnapshot; snap != nil && !sameClock(snap) {
		r.origin = snap.Trace - trace.Time(snap.Mono-r.mono)
	}
	return nil
}

// explain turns the parser's errors into one line, and its panics too: it
// trusts some of the ids in a trace.
func (r *reader) explain(err *error) {
	if p := recover(); p != nil {
		*err = fmt.Errorf("malformed event: %v", p)
	}
	switch {
	case *err == nil:
	case r.in.failed != nil:
		*err = r.in.failed
	case *err == io.EOF:
	default:
		line, _, _ := strings.Cut((*err).Error(), "\n")
		*err = damage{line}
	}
}

func isDamage(err error) bool { return errors.As(err, new(damage)) }
