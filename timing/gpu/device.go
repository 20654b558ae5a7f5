package gpu

import (
	"errors"
	"time"

	"github.com/timingview/timingview/timing"
)

// An Event is a device's handle for a timestamp that it takes when it has done
// the work queued before.
type Event uint64

// A Device is one stream of work, which reaches its events in order. A timeline
// calls it from changing goroutines, one at a time. No method waits for work.
type Device interface {
	// Record queues an event behind the work queued so far.
	Record() (Event, error)
	// Done reports whether the device has reached an event.
	Done(Event) (bool, error)
	// Elapsed returns the time between two events that are done. They are always
	// neighbours, so a device that counts in floating point stays precise.
	Elapsed(from, to Event) (time.Duration, error)
	// Release says that an event is done and no longer needed.
	Release(Event)
	// Close frees all events, released or not.
	Close() error
}

// ErrCapturing is what Record returns while work is being captured into a graph
// and not run. The span or mark is left out and counted. Any other error from a
// device stops its timeline.
var ErrCapturing = errors.New("the stream is being captured into a graph")

// hostClock stands in for a missing device. Its events are instants.
type hostClock struct{ rec *timing.Recorder }

func (h hostClock) Record() (Event, error) { return Event(h.rec.Now()), nil }

func (hostClock) Done(Event) (bool, error) { return true, nil }

func (hostClock) Elapsed(from, to Event) (time.Duration, error) { return time.Duration(to - from), nil }

func (hostClock) Release(Event) {}

func (hostClock) Close() error { return nil }
