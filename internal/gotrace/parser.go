package gotrace

import (
	"cmp"
	"errors"
	"io"
	"slices"
)

// A parser reads the traces of Go 1.22 to 1.26, several times as fast as Go's own
// library, and with one batch of each thread in memory.
//
// It merges the threads' events by time. Their clocks may disagree a little, so an event
// that starts or wakes a goroutine also waits for its turn, which the runtime counts.
// Processors matter to nothing here, and their events are passed over.
type parser struct {
	*scheduler
	framer *framer
	line   *timeline

	generation *generation
	follows    bool  // it comes straight after the one before
	entered    bool  // its start has been told of
	last       int64 // when it ends
	tables     tables
	threads    threads

	done bool
	// patience is how many more threads may be searched for an event whose turn it is.
	// It grows with each event, so only a trace that was made to be slow runs out.
	patience int
	pause    string // the name of the latest
}

func newParser(f *framer, line *timeline, s *scheduler) (*parser, error) {
	p := &parser{scheduler: s, framer: f, line: line, tables: tables{known: new(knownCalls)}, patience: 1 << 24}
	err := p.load()
	if errors.Is(err, io.EOF) {
		err = errCut
	}
	return p, err
}

// load readies the next generation.
func (p *parser) load() error {
	g, err := p.framer.next()
	if err != nil {
		return err
	}
	if err := p.tables.load(p.framer, g); err != nil {
		return err
	}
	p.line.follow(g.clocks, g.earliest)
	p.follows = p.generation != nil && g.number == p.generation.number+1
	p.generation, p.entered, p.last = g, false, p.line.at(g.nanoseconds(g.lastTick))

	byID, inOrder := map[uint64]*thread{}, []*thread(nil)
	for _, b := range g.batches {
		switch b.first {
		case 0, evStrings, evStacks, evSamples, evSync, evFrequency:
			continue
		}
		if byID[b.thread] == nil {
			byID[b.thread] = &thread{id: b.thread}
			inOrder = append(inOrder, byID[b.thread])
		}
		byID[b.thread].batches = append(byID[b.thread].batches, b)
	}
	for _, t := range inOrder {
		if _, err := t.next(p.framer, g); err != nil {
			return err
		}
		p.threads.push(t)
	}
	return nil
}

func (p *parser) readUntil(until int64) (int64, error) {
	for !p.done {
		var err error
		switch samples := p.tables.samples; {
		case !p.entered:
			if start := p.line.at(p.generation.earliest); start > until {
				return start, nil
			}
			p.enter()
		case len(samples) > 0 && (len(p.threads) == 0 || samples[0].time < p.threads[0].time):
			now := p.timeOf(samples[0].time)
			if now > until {
				return now, nil
			}
			p.now, p.tables.samples = now, samples[1:]
			p.sampled(p.find(samples[0].goroutine), p.code(samples[0].stack))
		case len(p.threads) > 0:
			now := p.timeOf(p.threads[0].time)
			if now > until {
				return now, nil
			}
			err = p.step(now)
		default:
			err = p.load()
			if err == nil && !p.follows {
				p.interrupt()
			}
		}
		if err != nil {
			p.done = true
			p.interrupt()
			if !errors.Is(err, io.EOF) {
				return never, err
			}
		}
	}
	return never, nil
}

// timeOf gives each event a nanosecond of its own, as go tool trace does, so that the
// two agree on every sum.
func (p *parser) timeOf(t int64) int64 { return max(min(p.line.at(t), p.last), p.now+1) }

func (p *parser) enter() {
	p.entered, p.now = true, p.timeOf(p.generation.earliest)
	if !p.follows {
		p.resume()
	}
}

// step applies the earliest event whose turn it is.
func (p *parser) step(now int64) error {
	i, t := 0, p.threads[0]
	subject, ready := p.subject(t)
	if !ready {
		slices.SortFunc(p.threads, func(a, b *thread) int { return cmp.Compare(a.time, b.time) })
		i = slices.IndexFunc(p.threads, func(t *thread) bool {
			subject, ready = p.subject(t)
			return ready
		})
		p.patience -= len(p.threads)
		if i < 0 || p.patience < 0 {
			return damage{"its threads disagree on the order of events"}
		}
		t = p.threads[i]
		now = p.timeOf(t.time)
	}
	p.patience += 64
	// There may be a million goroutines that did nothing, and they must take no time.
	if t.id != noThread || now > p.now+1 {
		p.now = now
	}
	if !p.apply(t, subject) {
		return damage{"an event does not fit the state of its goroutine"}
	}
	more, err := t.next(p.framer, p.generation)
	if more {
		p.threads.fix(i)
	} else {
		p.threads.remove(i)
	}
	return err
}

// subject reports whether it is the turn of a thread's event, and returns the goroutine
// that it starts or wakes, if any.
func (p *parser) subject(t *thread) (g *goroutine, ready bool) {
	switch t.kind {
	case evStart, evUnblock, evSwitch, evSwitchDestroy:
		g = p.find(t.fields[1])
		if g == nil || g.generation != p.generation.number || g.turn+1 != t.fields[2] {
			return nil, false
		}
		if t.kind == evStart {
			return g, g.state&indexMask == runnable
		}
		return g, g.state.isBlocked()
	}
	return nil, true
}

// code returns a stack that only waits and samples need, if they are wanted.
func (p *parser) code(number uint64) *calls {
	if !p.wantsCode {
		return nil
	}
	return p.tables.calls(number)
}

// named returns a goroutine that a generation mentions for the first time.
func (p *parser) named(id uint64) *goroutine {
	g := p.goroutine(id)
	g.generation, g.turn = p.generation.number, 0
	return g
}

// apply reports false for an event that makes no sense.
func (p *parser) apply(t *thread, subject *goroutine) bool {
	f := &t.fields
	switch t.kind {
	case evStart:
		subject.turn++
		t.running = subject
		p.change(subject, running, nil)
	case evUnblock:
		subject.turn++
		p.release(subject, t.running, p.code(f[3]))
	case evCreate:
		p.create(p.named(f[1]), runnable, p.code(f[3]))
	case evCreateBlocked:
		p.create(p.named(f[1]), blockedOther, p.code(f[3]))
	case evCreateInSyscall:
		t.running = p.named(f[1])
		p.create(t.running, inSyscall, nil)
	case evStatus, evStatusStack:
		return p.applyStatus(t)
	case evMarkBegin, evMarkEnd:
		p.phase(phaseEvent{name: markName, kind: markPhase, begin: t.kind == evMarkBegin}, nil)
	case evSweepBegin, evSweepEnd:
		// A sweep cannot be preempted, so its thread stands for its processor.
		p.phase(phaseEvent{name: sweepName, kind: sweepPhase, scope: t.id, begin: t.kind == evSweepBegin}, nil)
	case evProcsChange, evProcStart, evProcStop, evProcSteal, evProcStatus, evHeapAlloc, evHeapGoal,
		evWorkerLabel, evMarkActive, evSweepActive, evAssistActive:
	default:
		return t.kind > evEndOfGeneration || t.running != nil && t.running.known && p.applyToRunning(t, subject)
	}
	return true
}

func (p *parser) applyStatus(t *thread) bool {
	id, thread, status := t.fields[1], t.fields[2], t.fields[3]-1
	if status >= uint64(len(statuses)) {
		return false
	}
	g, is := p.named(id), statuses[status]
	if is == running || is == inSyscall && thread == t.id {
		t.running = g
	}
	var c *calls
	if t.kind == evStatusStack && p.lacksCalls(g) {
		c = p.code(t.fields[4])
	}
	p.restate(g, is, c)
	return true
}

// applyToRunning applies an event of the goroutine that a thread runs.
func (p *parser) applyToRunning(t *thread, subject *goroutine) bool {
	g, f := t.running, &t.fields
	switch t.kind {
	case evStop, evSyscallEndBlocked:
		t.running = nil
		p.change(g, runnable, nil)
	case evBlock:
		t.running = nil
		p.block(g, p.tables.text(f[1]), p.tables.calls(f[2]))
	case evSyscallBegin:
		p.change(g, inSyscall, p.code(f[2]))
	case evSyscallEnd:
		p.change(g, running, nil)
	case evDestroy, evDestroyInSyscall:
		t.running = nil
		p.exit(g)
	case evSwitch, evSwitchDestroy:
		p.switchTo(t, subject)
	case evPauseBegin, evPauseEnd:
		if t.kind == evPauseBegin {
			p.pause = pausePrefix + " (" + p.tables.text(f[1]) + ")"
		}
		p.phase(phaseEvent{name: p.pause, kind: pausePhase, scope: g.id, begin: t.kind == evPauseBegin}, nil)
	case evAssistBegin:
		p.phase(phaseEvent{name: assistName, kind: assistPhase, scope: g.id, begin: true}, p.code(f[1]))
	case evAssistEnd:
		p.phase(phaseEvent{name: assistName, kind: assistPhase, scope: g.id}, nil)
	case evRegionBegin:
		p.program.beginRegion(g, f[1], p.tables.text(f[2]))
	case evRegionEnd:
		p.program.endRegion(g, p.tables.text(f[2]))
	case evTaskBegin:
		p.program.beginTask(g, f[1], f[2], p.tables.text(f[3]))
	case evTaskEnd:
		p.program.endTask(g, f[1])
	case evLog:
		p.program.log(g, p.tables.text(f[2]), p.tables.text(f[3]))
	default:
		return false
	}
	return true
}

// switchTo hands a thread to a coroutine, which go tool trace counts as three events.
func (p *parser) switchTo(t *thread, next *goroutine) {
	next.turn++
	p.release(next, t.running, nil)
	p.now++
	if t.kind == evSwitch {
		p.change(t.running, blockedOther, nil)
	} else {
		p.exit(t.running)
	}
	p.now++
	t.running = next
	p.change(next, running, nil)
}
