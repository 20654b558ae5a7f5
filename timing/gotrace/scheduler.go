package gotrace

import (
	"strings"

	"golang.org/x/exp/trace"
)

// A scheduler follows the state of every goroutine through a trace. The
// importer and the join differ only in what they do with its changes.
type scheduler struct {
	observer observer
	states   map[trace.GoID]state
	pauses   pauses
}

// An observer is told of changes in the order of their times.
type observer interface {
	change(id trace.GoID, now int64, to state)
	exit(id trace.GoID, now int64)
	phase(phaseEvent)
}

func newScheduler(o observer) *scheduler {
	return &scheduler{observer: o, states: map[trace.GoID]state{}}
}

func (s *scheduler) event(ev *event) {
	switch ev.kind {
	case trace.EventStateTransition:
		if ev.transition.Resource.Kind == trace.ResourceGoroutine {
			s.transition(ev)
		}
	case trace.EventRangeBegin, trace.EventRangeEnd:
		s.rangeEdge(ev.phase, ev.time, ev.kind == trace.EventRangeBegin)
	}
}

func (s *scheduler) transition(ev *event) {
	id, now := ev.transition.Resource.Goroutine(), ev.time
	from, to := ev.transition.Goroutine()
	if from == to {
		return // each generation restates every goroutine, without its reason
	}
	if from == trace.GoUndetermined {
		now = 0 // a status is written when first needed, and has held since the start
	}
	next := s.states[id] &^ indexMask
	switch to {
	case trace.GoRunning:
		next |= running
	case trace.GoRunnable:
		next |= runnable
	case trace.GoSyscall:
		next |= inSyscall
	case trace.GoWaiting:
		next |= ev.blockedBy
	default:
		delete(s.states, id)
		s.observer.exit(id, now)
		return
	}
	s.states[id] = next
	s.observer.change(id, now, next)
}

func (s *scheduler) rangeEdge(r trace.Range, now int64, begin bool) {
	e := phaseEvent{name: r.Name, time: now, begin: begin}
	switch {
	case r.Scope.Kind == trace.ResourceNone:
		e.kind = markPhase
	case r.Scope.Kind == trace.ResourceProc:
		e.kind, e.scope = sweepPhase, int64(r.Scope.Proc())
	case strings.HasPrefix(r.Name, "stop-the-world"):
		e.kind, e.scope = pausePhase, int64(r.Scope.Goroutine())
		s.flag(e, stopping)
		if begin {
			s.pauses.begin(now)
		} else {
			s.pauses.end(now)
		}
	default:
		e.kind, e.scope = assistPhase, int64(r.Scope.Goroutine())
		s.flag(e, assisting)
	}
	s.observer.phase(e)
}

// flag sets or clears a flag of the goroutine that a phase belongs to.
func (s *scheduler) flag(e phaseEvent, flag state) {
	id := trace.GoID(e.scope)
	next, ok := s.states[id]
	if !ok {
		return
	}
	next &^= flag
	if e.begin {
		next |= flag
	}
	s.states[id] = next
	s.observer.change(id, e.time, next)
}
