package gotrace

import (
	"fmt"
	"maps"
	"slices"
	"time"

	"github.com/timingview/timingview/internal/events"
	"github.com/timingview/timingview/internal/notes"
	"github.com/timingview/timingview/labels"
)

// A scheduler follows every goroutine through a trace, with the spans that it has open.
// A reader tells it what goroutines do, and the importer or the join where spans begin
// and end, all in order of time. So its memory follows what is alive, and not the trace.
type scheduler struct {
	sink      labels.Sink
	paths     *labels.Paths
	program   program
	wantsCode bool
	muted     bool // spans are missing, so no wait or sample can be given to one
	// Only the time from one of these to the other is measured.
	from, to int64

	now       int64     // the time of the latest event of the trace
	stretches []stretch // of time that the trace covers
	pauses    pauses

	goroutines map[uint64]*goroutine
	recent     [1 << 10]*goroutine // by the low bits of their ids; spares most events the map
	spare      events.Spares[goroutine]
	spareSpans events.Spares[span]

	// Scratch space.
	values labels.Values
	wait   labels.Wait
	sample labels.Sample
}

// A program is told of what a trace has beside the states of goroutines.
type program interface {
	beginRegion(g *goroutine, task uint64, name string)
	endRegion(g *goroutine, name string)
	beginTask(g *goroutine, task, parent uint64, name string)
	endTask(g *goroutine, task uint64)
	log(g *goroutine, category, message string)
	exit(g *goroutine)
	phase(phaseEvent)
	// interrupt says that the trace stops, for now or for good.
	interrupt()
}

// unannotated is embedded by a program that has no use for regions, tasks and logs.
type unannotated struct{}

func (unannotated) beginRegion(*goroutine, uint64, string)       {}
func (unannotated) endRegion(*goroutine, string)                 {}
func (unannotated) beginTask(*goroutine, uint64, uint64, string) {}
func (unannotated) endTask(*goroutine, uint64)                   {}
func (unannotated) log(*goroutine, string, string)               {}
func (unannotated) exit(*goroutine)                              {}
func (unannotated) phase(phaseEvent)                             {}
func (unannotated) interrupt()                                   {}

// A stretch has no gap. Its end is never while it lasts.
type stretch struct{ start, end int64 }

type goroutine struct {
	id      uint64
	state   state
	known   bool  // the trace has given its state, and it has not exited since
	learned int64 // when the trace first gave it
	changed int64 // when it last changed, or exited
	exited  bool

	generation, turn uint64   // for the parser
	regions          *regions // for the importer

	innermost *span // of its open spans, the one that began last
	meter     meter // runs only while it has any
	waits     waits
}

func newScheduler(sink labels.Sink, paths *labels.Paths, p program) *scheduler {
	s := &scheduler{
		sink: sink, paths: paths, program: p, wantsCode: events.WantsCode(sink),
		now: -never, goroutines: map[uint64]*goroutine{},
	}
	s.from, s.to = events.WindowOf(sink)
	return s
}

// clip moves a time into what is measured.
func (s *scheduler) clip(t int64) int64 { return min(max(t, s.from), s.to) }

// find returns nil for a goroutine that is not alive.
func (s *scheduler) find(id uint64) *goroutine {
	recent := &s.recent[id%uint64(len(s.recent))]
	if *recent == nil || (*recent).id != id {
		*recent = s.goroutines[id]
	}
	return *recent
}

// goroutine is find, but makes one if need be. That counts as running until the trace
// says otherwise, since it is beginning a span.
func (s *scheduler) goroutine(id uint64) *goroutine {
	g := s.find(id)
	if g != nil {
		return g
	}
	g = s.spare.Take()
	*g = goroutine{id: id, changed: -never}
	s.goroutines[id] = g
	return g
}

// forget drops a goroutine that the trace does not know, unless it has open spans.
func (s *scheduler) forget(g *goroutine) {
	if !g.known && g.innermost == nil && s.find(g.id) == g {
		delete(s.goroutines, g.id)
		s.recent[g.id%uint64(len(s.recent))] = nil
		s.spare.Put(g)
	}
}

// restate takes the state that a generation gives a goroutine as it first mentions it.
// That has held since the generation began. c may be nil.
func (s *scheduler) restate(g *goroutine, is state, c *calls) {
	if !g.known {
		g.known, g.learned, g.state = true, s.now, is
		s.beginWait(g, max(s.stretchStart(), g.changed), nil)
	}
	if s.lacksCalls(g) {
		g.waits.current.calls = c.public()
	}
}

func (s *scheduler) create(g *goroutine, is state, creator *calls) {
	g.known, g.exited, g.learned, g.waits.creator = true, false, s.now, creator.public()
	s.change(g, is, nil)
}

// change takes the stack of a goroutine that now waits, or nil.
func (s *scheduler) change(g *goroutine, to state, c *calls) {
	if s.wantsCode && g.state.isWaiting() {
		s.endWait(g, nil, nil)
	}
	s.set(g, g.state&^indexMask|to)
	s.beginWait(g, s.now, c)
}

func (s *scheduler) block(g *goroutine, reason string, c *calls) {
	to := blockedBy(reason, c)
	if reason == "preempted" {
		c = nil // it was stopped wherever it happened to be
	}
	s.change(g, to, c)
}

// release ends a wait. by is the goroutine that was running then, or nil, and c its stack.
func (s *scheduler) release(g, by *goroutine, c *calls) {
	if s.wantsCode && g.state.isWaiting() {
		s.endWait(g, by, c)
	}
	s.set(g, g.state&^indexMask|runnable)
}

func (s *scheduler) set(g *goroutine, to state) {
	if g.innermost != nil {
		g.meter.advance(g.state, s.clip(s.now), &s.pauses)
	}
	g.state, g.changed = to, s.now
}

func (s *scheduler) exit(g *goroutine) {
	s.change(g, running, nil)
	s.program.exit(g)
	g.known, g.exited = false, true
	s.forget(g)
}

// phase takes one end of something that the collector does, and the stack of an assist.
func (s *scheduler) phase(e phaseEvent, c *calls) {
	e.time = s.now
	switch g := s.find(e.scope); e.kind {
	case pausePhase:
		s.flag(g, stopping, e.begin)
		s.pauses.set(e.begin, s.clip(s.now))
	case assistPhase:
		s.assist(g, e.begin, c)
		s.flag(g, assisting, e.begin)
	}
	s.program.phase(e)
}

func (s *scheduler) flag(g *goroutine, flag state, on bool) {
	switch {
	case g == nil:
	case on:
		s.set(g, g.state|flag)
	default:
		s.set(g, g.state&^flag)
	}
}

// resume starts a stretch.
func (s *scheduler) resume() {
	s.stretches = append(s.stretches, stretch{s.now, never})
	for _, g := range s.goroutines {
		s.set(g, running)
	}
}

func (s *scheduler) stretchStart() int64 {
	if len(s.stretches) == 0 {
		return s.now
	}
	return s.stretches[len(s.stretches)-1].start
}

// interrupt ends the stretch. What goroutines do until the next one is unknown.
func (s *scheduler) interrupt() {
	last := len(s.stretches) - 1
	if last < 0 || s.stretches[last].end != never {
		return
	}
	s.stretches[last].end = s.now
	s.pauses.set(false, s.clip(s.now))
	for _, id := range slices.Sorted(maps.Keys(s.goroutines)) {
		g := s.goroutines[id]
		s.cutWaits(g, s.now, true)
		g.known, g.waits = false, waits{}
		s.forget(g)
	}
	s.program.interrupt()
}

// report says where the trace has gaps, and why it ended early if cause is not nil.
func (s *scheduler) report(cause error) {
	if last := len(s.stretches) - 1; last > 0 {
		at := func(t int64) time.Duration { return time.Duration(max(t, 0)).Round(time.Millisecond) }
		text := fmt.Sprintf("the execution trace lacks the time from %v to %v", at(s.stretches[0].end), at(s.stretches[last].start))
		if last > 1 {
			text += ", or parts of it"
		}
		notes.Say(s.sink, "scheduler-gap", text+": there is no split, wait, sample or GC cycle for it", "")
	}
	if cause != nil {
		notes.Say(s.sink, "ends-early", "the execution trace ends early: "+cause.Error(), "")
	}
}
