package record

import (
	"github.com/timingview/timingview/labels"
	"github.com/timingview/timingview/timing/internal/arch"
	"github.com/timingview/timingview/timing/internal/wire"
)

// This file has the direct paths of a track. Every other case leaves them at once,
// so that the compiler has little to keep across their calls.

// Begin opens a span inside the track's innermost one, by the direct path if it can.
// If not, it takes the general one, or with orGeneral unset does nothing.
func (h *Handle) Begin(name string, attrs []labels.Attr, orGeneral bool) Span {
	t := h.track
	if len(attrs) > 0 || t == nil {
		return h.beginOtherwise(name, attrs, orGeneral)
	}
	if !t.topmost.Load() {
		return h.beginOtherwise(name, nil, orGeneral)
	}
	tick, caller := arch.TSC()
	exit := t.mu.TryEnter(caller)
	if exit == nil {
		return h.beginOtherwise(name, nil, orGeneral)
	}
	s := t.running
	var l *label
	if s.guess == nil {
		l, _, _ = t.rec.names.probe(s.inner.path, name)
	} else {
		l = s.takeGuess(name)
	}
	// These cases compile to fewer instructions than one long condition would.
	switch {
	case !l.confirms(name):
	case h.running == nil || len(s.frames) == cap(s.frames):
	case s.tryWrite(tick, caller, l.begin, l):
		span := s.push(h.running, l)
		exit.Leave()
		return span
	}
	exit.Leave()
	return h.beginOtherwise(name, nil, orGeneral)
}

func (h *Handle) beginOtherwise(name string, attrs []labels.Attr, orGeneral bool) Span {
	if h.track == nil || !orGeneral {
		return Span{}
	}
	r := h.track.rec
	span, arrived := h.beginInGeneral(r.callerID(), false, name, attrs, nil)
	r.addTrackEntry(arrived)
	return span
}

// End ends the span with an id at a depth or in a slot, and by force any span inside it.
func (h *Handle) End(id labels.SpanID, index int) {
	t, s := h.track, h.stack
	if t == nil {
		h.lane.end(h, id, index, 1)
		return
	}
	tick, caller := arch.TSC()
	exit := t.mu.TryEnter(caller)
	if exit == nil {
		h.endOtherwise(id, index, 1)
		return
	}
	if !s.endsAlone(id, index) || !s.tryWrite(tick, caller, wire.EndBody, s.inner.outer) {
		exit.Leave()
		h.endOtherwise(id, index, 1)
		return
	}
	s.pop()
	if t.lendWhenIdle && index == 0 {
		t.offerToOthers()
	}
	exit.Leave()
}

// EndN is End for a span that covered some iterations.
func (h *Handle) EndN(id labels.SpanID, index int, iterations uint64) {
	t, s := h.track, h.stack
	if t == nil {
		h.lane.end(h, id, index, iterations)
		return
	}
	tick, caller := arch.TSC()
	body := wire.EndWith.Body().Then(0).Then(iterations).Then(0)
	if exit := t.mu.TryEnter(caller); exit != nil {
		done := body.Fits() && s.endsAlone(id, index) && !t.lendWhenIdle && s.tryWrite(tick, caller, body, s.inner.outer)
		if done {
			s.pop()
		}
		exit.Leave()
		if done {
			return
		}
	}
	h.endOtherwise(id, index, iterations)
}

func (h *Handle) endOtherwise(id labels.SpanID, index int, iterations uint64) {
	h.track.end(newSpan(h, id, 0, index, 0), iterations).report()
}

func (t *track) next(span Span, iterations uint64, name string, attrs []labels.Attr) Span {
	if iterations == 1 && len(attrs) == 0 {
		if sibling := t.tryNext(span, name); sibling.Handle != nil {
			return sibling
		}
	}
	sibling, arrived, ended := t.nextInGeneral(span, iterations, name, attrs)
	t.rec.addTrackEntry(arrived)
	ended.report()
	return sibling
}

func (t *track) tryNext(span Span, name string) (sibling Span) {
	tick, caller := arch.TSC()
	exit := t.mu.TryEnter(caller)
	if exit == nil {
		return Span{}
	}
	if s := span.Handle.stack; s.endsAlone(span.ID, span.Index()) && t.topmost.Load() {
		l, _, _ := t.rec.names.probe(s.inner.parent, name)
		if l.confirms(name) && s.tryWrite(tick, caller, l.begin.AfterEnd(), l) {
			s.pop()
			sibling = s.push(span.Handle, l)
		}
	}
	exit.Leave()
	return sibling
}

// Mark records a checkpoint.
func (h *Handle) Mark(name string) {
	t := h.track
	if t == nil {
		return
	}
	path := uint64(t.rec.names.find(labels.Root, name).path)
	tick, caller := arch.TSC()
	if exit := t.mu.TryEnter(caller); exit != nil {
		done := h.running != nil && t.running.tryWrite(tick, caller, wire.Mark.Body().Then(path), t.running.inner)
		exit.Leave()
		if done {
			return
		}
	}
	h.record(eventRoom, func(s *stack, now moment) {
		s.write(now, &wire.Event{Kind: wire.Mark, Numbers: []uint64{path}})
	})
}
