package record

import (
	"github.com/timingview/timingview/labels"
	"github.com/timingview/timingview/timing/internal/hook"
)

// In a build with hooks in the runtime, a goroutine's outermost spans go under the
// span that started it.

// originAt has no handle in it, which would keep the span from being found forgotten.
func originAt(w *writer, at place) hook.Origin {
	return hook.Origin{Owner: w, Place: [3]uint64{uint64(at.span), uint64(at.root), uint64(at.path)}}
}

// claim makes r the recorder that is asked for the origin of what a goroutine starts.
func (r *Recorder) claim(g *hook.Goroutine) {
	if claimed, _ := g.Recorder().(*Recorder); claimed != r && r.clock.UsesHooks() && !r.config.calibrating {
		g.SetRecorder(r)
	}
}

// Origin implements hook.Recorder. It returns the caller's innermost open span.
func (r *Recorder) Origin() hook.Origin {
	g := r.goroutines.lockCaller(r)
	defer g.mu.Unlock()
	inner := g.innermost()
	if inner == nil {
		return hook.Origin{}
	}
	if inner.lane != nil {
		return originAt(&inner.lane.writer, inner.span.place())
	}
	t := inner.track.track
	t.mu.Lock()
	defer t.mu.Unlock()
	return originAt(&t.running.writer, t.running.place())
}

// callersOrigin returns where the calling goroutine's outermost spans go.
func (r *Recorder) callersOrigin() place {
	o := hook.Self().Origin()
	w, _ := o.Owner.(*writer)
	if w == nil || w.rec != r {
		return place{}
	}
	at := place{labels.SpanID(o.Place[0]), labels.SpanID(o.Place[1]), labels.PathID(o.Place[2])}
	w.noteShared(at.span)
	return at
}

// moveTo gives a stack that has no open span a new place, from its next event on.
func (s *stack) moveTo(at place) {
	if at.span == s.track.Parent {
		return
	}
	s.track.Parent, s.track.Root, s.usage.moved = at.span, at.root, true
	s.inner, s.root, s.guess = s.rec.names.of(at.path), at.root, nil
	s.forbidDirect()
}
