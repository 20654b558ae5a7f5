package gotrace

import (
	"errors"
	"fmt"
	"io"
	"strings"

	"golang.org/x/exp/trace"

	"github.com/timingview/timingview/labels"
)

// A libraryReader reads, with Go's own library, the formats that a parser does not:
// those before Go 1.22, and any later one that the library knows.
type libraryReader struct {
	*scheduler
	line   *timeline
	in     watchedReader
	events *trace.Reader
	next   trace.Event
	done   bool

	known  knownCalls
	stacks map[trace.Stack]*calls // of this generation, which they keep in memory
}

// A watchedReader tells a failure to read from a fault in the trace.
type watchedReader struct {
	io.Reader
	failed error
}

func (w *watchedReader) Read(p []byte) (int, error) {
	n, err := w.Reader.Read(p)
	if err != nil && !errors.Is(err, io.EOF) {
		w.failed = err
	}
	return n, err
}

func newLibraryReader(in *io.SectionReader, line *timeline, s *scheduler) (r *libraryReader, err error) {
	r = &libraryReader{scheduler: s, line: line, stacks: map[trace.Stack]*calls{}}
	r.in.Reader = io.NewSectionReader(in, 0, in.Size())
	defer r.tidyError(&err)
	r.events, err = trace.NewReader(&r.in)
	if err == nil {
		err = r.read()
	}
	if errors.Is(err, io.EOF) {
		err = errCut
	}
	return r, err
}

func (r *libraryReader) read() (err error) {
	r.next, err = r.events.ReadEvent()
	if err == nil && r.next.Kind() == trace.EventSync {
		var c clocks
		if snap := r.next.Sync().ClockSnapshot; snap != nil {
			c = clocks{int64(snap.Trace), int64(snap.Mono), snap.Wall}
		}
		r.line.follow(c, int64(r.next.Time()))
		clear(r.stacks)
	}
	return err
}

func (r *libraryReader) readUntil(until int64) (int64, error) {
	for !r.done {
		now := max(r.line.at(int64(r.next.Time())), r.now)
		if now > until {
			return now, nil
		}
		r.now = now
		tell, err := r.translate()
		if tell != nil {
			tell()
		}
		if err != nil {
			r.done = true
			r.interrupt()
			if !errors.Is(err, io.EOF) {
				return never, err
			}
		}
	}
	return never, nil
}

// translate returns what the next event has to tell, if anything, and reads on. It makes
// every call to the library, since any may panic, and no call to a sink.
func (r *libraryReader) translate() (tell func(), err error) {
	defer r.tidyError(&err)
	switch e := r.next; e.Kind() {
	case trace.EventSync:
		if len(r.stretches) == 0 {
			tell = r.resume
		}
	case trace.EventStateTransition:
		tell = r.transition(e)
	case trace.EventRangeBegin, trace.EventRangeEnd:
		phase, c := phaseOf(e), r.calls(e.Stack())
		tell = func() { r.phase(phase, c) }
	case trace.EventStackSample:
		g, c := r.find(uint64(e.Goroutine())), r.calls(e.Stack())
		tell = func() { r.sampled(g, c) }
	case trace.EventRegionBegin:
		g, region := r.goroutine(uint64(e.Goroutine())), e.Region()
		tell = func() { r.program.beginRegion(g, uint64(region.Task), region.Type) }
	case trace.EventRegionEnd:
		g, region := r.goroutine(uint64(e.Goroutine())), e.Region()
		tell = func() { r.program.endRegion(g, region.Type) }
	case trace.EventTaskBegin:
		g, task := r.goroutine(uint64(e.Goroutine())), e.Task()
		tell = func() { r.program.beginTask(g, uint64(task.ID), uint64(task.Parent), task.Type) }
	case trace.EventTaskEnd:
		g, task := r.goroutine(uint64(e.Goroutine())), e.Task()
		tell = func() { r.program.endTask(g, uint64(task.ID)) }
	case trace.EventLog:
		g, log := r.goroutine(uint64(e.Goroutine())), e.Log()
		tell = func() { r.program.log(g, log.Category, log.Message) }
	}
	return tell, r.read()
}

var libraryStates = map[trace.GoState]state{
	trace.GoRunning: running, trace.GoRunnable: runnable, trace.GoSyscall: inSyscall, trace.GoWaiting: blockedOther,
}

func (r *libraryReader) transition(e trace.Event) func() {
	t := e.StateTransition()
	if t.Resource.Kind != trace.ResourceGoroutine {
		return nil
	}
	g, by, c := r.goroutine(uint64(t.Resource.Goroutine())), r.find(uint64(e.Goroutine())), r.calls(e.Stack())
	switch from, to := t.Goroutine(); {
	case to == trace.GoNotExist:
		return func() { r.exit(g) }
	case from == to || from == trace.GoUndetermined:
		return func() { r.restate(g, libraryStates[to], c) }
	case from == trace.GoNotExist:
		return func() { r.create(g, libraryStates[to], c) }
	case from == trace.GoWaiting:
		return func() { r.release(g, by, c) }
	case to == trace.GoWaiting:
		return func() { r.block(g, t.Reason, c) }
	default:
		return func() { r.change(g, libraryStates[to], c) }
	}
}

func phaseOf(e trace.Event) phaseEvent {
	r := e.Range()
	phase := phaseEvent{name: r.Name, begin: e.Kind() == trace.EventRangeBegin}
	switch {
	case r.Scope.Kind == trace.ResourceNone:
		phase.kind = markPhase
	case r.Scope.Kind == trace.ResourceProc:
		phase.kind, phase.scope = sweepPhase, uint64(r.Scope.Proc())
	case strings.HasPrefix(r.Name, pausePrefix):
		phase.kind, phase.scope = pausePhase, uint64(r.Scope.Goroutine())
	default:
		phase.kind, phase.scope = assistPhase, uint64(r.Scope.Goroutine())
	}
	return phase
}

func (r *libraryReader) calls(stack trace.Stack) *calls {
	c, ok := r.stacks[stack]
	if !ok {
		c = r.known.find(func(yield func(uint64, labels.Frame) bool) {
			for f := range stack.Frames() {
				if !yield(f.PC, labels.Frame{Func: f.Func, File: f.File, Line: int(f.Line)}) {
					return
				}
			}
		})
		r.stacks[stack] = c
	}
	return c
}

// tidyError turns the library's errors into one line, and its panics too: it
// trusts some of the ids in a trace.
func (r *libraryReader) tidyError(err *error) {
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
