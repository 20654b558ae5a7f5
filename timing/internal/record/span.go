package record

import (
	"weak"

	"github.com/timingview/timingview/labels"
	"github.com/timingview/timingview/timing/internal/clock"
)

// A Handle is what the program holds of a track, a coroutine or a slot of a lane.
// The recorder can let go of it, and so learn that the program has forgotten it.
type Handle struct {
	track *track
	stack *stack
	lane  *lane // if there is no track

	// The track's lock guards these.
	running *Handle    // of a track: its own, or a coroutine's; nil once it is closed
	owner   *Handle    // of a coroutine: its track's
	pin     *clock.Pin // of a track, until the pinned goroutine has released it
}

// A handleRef is the recorder's hold on a handle.
type handleRef struct {
	strong *Handle
	weak   weak.Pointer[Handle]
}

// get returns nil if the program has forgotten the handle.
func (r *handleRef) get() *Handle {
	if r.strong != nil {
		return r.strong
	}
	return r.weak.Value()
}

// forgotten lets go of the handle, and reports whether the collector has since
// found that nothing else holds it.
func (r *handleRef) forgotten() bool {
	if r.strong != nil {
		r.strong, r.weak = nil, weak.Make(r.strong)
		return false
	}
	return r.weak.Value() == nil
}

// A Span names an occurrence that may still be open. With a nil Handle it is none.
type Span struct {
	// Four fields, so that the compiler keeps a Span in registers.
	Handle *Handle
	ID     labels.SpanID
	root   labels.SpanID
	where  uint64 // its depth or slot, then its path
}

func newSpan(h *Handle, id, root labels.SpanID, index int, path labels.PathID) Span {
	return Span{h, id, root, uint64(index)<<32 | uint64(path)}
}

// Index returns the span's depth or slot.
func (s Span) Index() int { return int(s.where >> 32) }

// A place is where in the tree new spans go. The zero value is the top.
type place struct {
	span, root labels.SpanID
	path       labels.PathID
}

func (s Span) place() place { return place{s.ID, s.root, labels.PathID(s.where)} }

func (s Span) writer() *writer {
	if s.Handle.lane != nil {
		return &s.Handle.lane.writer
	}
	return &s.Handle.stack.writer
}

// Recorder returns the span's recorder, or nil.
func (s Span) Recorder() *Recorder {
	if s.Handle == nil {
		return nil
	}
	return s.writer().rec
}

// share returns s as the parent of spans in another stack or lane.
func (s Span) share() place {
	if s.Handle != nil {
		s.writer().noteShared(s.ID)
	}
	return s.place()
}

// EndN ends s, which covered some iterations.
//
//go:noinline
func (s Span) EndN(iterations uint64) { s.Handle.EndN(s.ID, s.Index(), iterations) }

// Next ends s, which covered some iterations, and begins a sibling at that moment.
func (s Span) Next(iterations uint64, name string, attrs []labels.Attr) Span {
	if s.Handle.lane != nil {
		return s.Handle.lane.next(s, iterations, name, attrs)
	}
	return s.Handle.track.next(s, iterations, name, attrs)
}

// Set adds attributes to s, if it is open.
func (s Span) Set(attrs []labels.Attr) {
	if len(attrs) == 0 {
		return
	}
	w := s.writer()
	w.rec.noteLateAttrs()
	w.lock.Lock()
	defer w.lock.Unlock()
	for w.spans.isOpen(s.ID, s.Index()) {
		if w.reserve(eventRoom + attrRoom(attrs)) {
			w.spans.touch(s.Index())
			w.setAttrs(s.Index(), attrs)
			return
		}
	}
}
