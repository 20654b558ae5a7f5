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
	reasons  map[trace.Stack]state // for the current generation
}

// An observer is told of changes in the order of their times.
type observer interface {
	change(id trace.GoID, now int64, to state)
	exit(id trace.GoID, now int64)
	phase(phaseEvent)
}

func newScheduler(o observer) *scheduler {
	return &scheduler{observer: o, states: map[trace.GoID]state{}, reasons: map[trace.Stack]state{}}
}

func (s *scheduler) event(ev *trace.Event, now int64) {
	switch kind := ev.Kind(); kind {
	case trace.EventSync:
		clear(s.reasons)
	case trace.EventStateTransition:
		if t := ev.StateTransition(); t.Resource.Kind == trace.ResourceGoroutine {
			s.transition(&t, now)
		}
	case trace.EventRangeBegin, trace.EventRangeEnd:
		s.rangeEdge(ev.Range(), now, kind == trace.EventRangeBegin)
	}
}

func (s *scheduler) transition(t *trace.StateTransition, now int64) {
	id := t.Resource.Goroutine()
	from, to := t.Goroutine()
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
		next |= s.reason(t)
	default:
		delete(s.states, id)
		s.observer.exit(id, now)
		return
	}
	s.states[id] = next
	s.observer.change(id, now, next)
}

// reason sorts the runtime's reasons for blocking into ours.
func (s *scheduler) reason(t *trace.StateTransition) state {
	switch t.Reason {
	case "chan receive", "chan send":
		return blockedChannel
	case "select":
		return blockedSelect
	case "network":
		return blockedNetwork
	case "sleep":
		return blockedSleep
	case "sync":
		reason, ok := s.reasons[t.Stack]
		if !ok {
			reason = semaphoreReason(t.Stack)
			s.reasons[t.Stack] = reason
		}
		return reason
	case "preempted": // suspended, nearly always to have its stack scanned
		return blockedGC
	}
	if strings.Contains(t.Reason, "GC") {
		return blockedGC
	}
	return blockedOther
}

// semaphoreReason tells apart the waits that the runtime all calls "sync". Its
// own semaphores are those that start and end a collection or a pause.
func semaphoreReason(stack trace.Stack) state {
	for frame := range stack.Frames() {
		switch {
		case strings.HasPrefix(frame.Func, "runtime."):
			return blockedGC
		case strings.HasPrefix(frame.Func, "sync.(*WaitGroup)"):
			return blockedOther
		}
		break
	}
	return blockedMutex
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
