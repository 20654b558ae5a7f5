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
	waits  map[wait]state // of this generation, which its stacks keep in memory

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
	r = &reader{in: newGuard(in), waits: map[wait]state{}}
	defer r.explain(&err)
	r.events, err = trace.NewReader(r.in)
	if err != nil {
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

// An event holds what we use of a trace.Event. Only the field for its kind is
// current.
type event struct {
	kind       trace.EventKind
	time       int64
	goroutine  trace.GoID
	region     trace.Region
	task       trace.Task
	log        trace.Log
	phase      trace.Range
	transition trace.StateTransition
	blockedBy  state // if the transition blocks a goroutine
}

// each calls visit for every event.
func (r *reader) each(visit func(*event)) error {
	var ev event
	for {
		switch err := r.next(&ev); {
		case err == nil:
			visit(&ev)
		case errors.Is(err, io.EOF):
			return nil
		default:
			return err
		}
	}
}

// next makes every call to the parser that an event needs, since any may panic.
func (r *reader) next(ev *event) (err error) {
	defer r.explain(&err)
	raw, err := r.events.ReadEvent()
	if err != nil {
		return err
	}
	ev.kind = raw.Kind()
	switch ev.kind {
	case trace.EventRegionBegin, trace.EventRegionEnd:
		ev.region = raw.Region()
	case trace.EventTaskBegin, trace.EventTaskEnd:
		ev.task = raw.Task()
	case trace.EventLog:
		ev.log = raw.Log()
	case trace.EventRangeBegin, trace.EventRangeEnd:
		ev.phase = raw.Range()
	case trace.EventStateTransition:
		ev.transition, ev.blockedBy = raw.StateTransition(), blockedOther
		if t := &ev.transition; t.Reason != "" {
			ev.blockedBy = r.blockedBy(wait{t.Reason, t.Stack})
		}
	case trace.EventSync:
		clear(r.waits)
		// A cycle counter's rate is an estimate, so follow the monotonic clock.
		if snap := raw.Sync().ClockSnapshot; snap != nil && !sameClock(snap) {
			r.origin = snap.Trace - trace.Time(snap.Mono-r.mono)
		}
	}
	r.now = min(max(int64(raw.Time()-r.origin), r.now), maxTime-1)
	ev.time, ev.goroutine = r.now, raw.Goroutine()
	return nil
}

func (r *reader) blockedBy(w wait) state {
	s, ok := r.waits[w]
	if !ok {
		s = w.state()
		r.waits[w] = s
	}
	return s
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
	case errors.Is(*err, io.EOF):
	default:
		line, _, _ := strings.Cut((*err).Error(), "\n")
		*err = damage{line}
	}
}

func isDamage(err error) bool { return errors.As(err, new(damage)) }
