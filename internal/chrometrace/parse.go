package chrometrace

import (
	"errors"
	"fmt"
)

// ErrNoTrace says that the input may be JSON, but holds no trace events.
var ErrNoTrace = errors.New("not a trace")

// maxStrangers is how many other values may come before the first event.
const maxStrangers = 1000

// A record holds the fields of the event being read. Byte slices are JSON text,
// and empty for a field that is absent.
type record struct {
	phase              byte // 0 if absent, and unknownPhase unless one letter
	ts, dur, tts, tdur optional
	name, category     []byte
	pid, tid           []byte
	id, id2, scope     []byte
	args, own          []byte
}

const unknownPhase = '?'

func (r *record) reset() {
	r.phase = 0
	r.ts, r.dur, r.tts, r.tdur = optional{}, optional{}, optional{}, optional{}
	r.name, r.category, r.pid, r.tid = r.name[:0], r.category[:0], r.pid[:0], r.tid[:0]
	r.id, r.id2, r.scope, r.args, r.own = r.id[:0], r.id2[:0], r.scope[:0], r.args[:0], r.own[:0]
}

// A parser finds the events in a file and hands them to a builder.
type parser struct {
	scanner
	builder *builder
	record  record

	hasArray bool
	// hasTraceKey says that a key was seen which other JSON hardly has.
	hasTraceKey       bool
	events, strangers int64
}

func (p *parser) document() error {
	switch p.peek() {
	case '[':
		p.eventArray()
	case '{':
		p.object(true)
		if !p.hasArray {
			p.eventLines()
		}
	}
	if p.hasArray && p.peek() != end {
		p.fail("more text follows the end of the trace")
	}
	cut := errors.Is(p.err, errCut)
	_, isBadText := errors.AsType[syntaxError](p.err)
	switch {
	case isBadText && !p.hasTraceKey:
		return fmt.Errorf("%w: %w", ErrNoTrace, p.err)
	case p.err != nil && !cut:
		return p.err
	case p.events > 0:
	case !p.hasArray && cut && p.strangers == 0:
		return errors.New(`the JSON is cut short before any "traceEvents" array`)
	case !p.hasArray:
		return fmt.Errorf(`%w: the JSON has no array of events at the top or under "traceEvents"`, ErrNoTrace)
	case p.strangers > 0:
		return fmt.Errorf(`%w: the elements of the JSON array have no "ph" field`, ErrNoTrace)
	}
	if cut && p.hasArray {
		p.builder.note(noteNoBracket, "", 0)
	}
	if p.strangers > 0 {
		p.builder.note(noteStranger, "", p.strangers)
	}
	return nil
}

// section consumes a member of the file's first object that no event has.
func (p *parser) section(key string) {
	switch key {
	case "traceEvents":
		p.hasTraceKey = true
		if p.peek() == '[' {
			p.eventArray()
		} else {
			p.value()
		}
	case "beginningOfTime": // clang
		p.builder.epoch = p.time().or(0)
	case "baseTimeNanoseconds": // PyTorch
		p.builder.setEpoch(p.value())
	case "samples", "systemTraceEvents":
		if len(p.value()) > len(`[]`) {
			p.builder.note(noteSection, key, 0)
		}
	default:
		p.value()
	}
}

func (p *parser) eventArray() {
	p.hasArray = true
	p.pos++
	for due := 0; ; due = 1 {
		commas := 0
		c := p.peek()
		for ; c == ','; c = p.peek() {
			p.pos++
			commas++
		}
		if c == ']' || c == end {
			due = 0
		}
		if commas > due {
			p.builder.note(noteComma, "", int64(commas-due))
		}
		switch c {
		case end:
			p.stop(errCut)
			return
		case ']':
			p.pos++
			return
		}
		p.element(c)
	}
}

// eventLines reads events that are in no array, with or without commas.
func (p *parser) eventLines() {
	for c := p.peek(); c != end; c = p.peek() {
		if c == ',' {
			p.pos++
		} else {
			p.element(c)
		}
	}
}

// element consumes what should be an event, and starts with c.
func (p *parser) element(c int) {
	if c == '{' {
		p.object(false)
	} else {
		p.value()
		p.strangers++
	}
	if p.events == 0 && p.strangers > maxStrangers {
		p.stop(errCut)
	}
}

// object reads an event or, if it is the file's first value, what may also be the
// object around all events.
func (p *parser) object(isFirst bool) {
	r := &p.record
	r.reset()
	empty := true
	for key := range p.members() {
		empty = false
		switch string(key) {
		case "ph":
			r.phase, p.hasTraceKey = unknownPhase, true
			if text := p.value(); len(text) == len(`"X"`) && text[0] == '"' {
				r.phase = text[1]
			}
		case "ts":
			r.ts = p.time()
		case "dur":
			r.dur = p.time()
		case "tts":
			r.tts = p.time()
		case "tdur":
			r.tdur = p.time()
		case "name":
			p.keep(&r.name)
		case "cat":
			p.keep(&r.category)
		case "pid":
			p.keep(&r.pid)
		case "tid":
			p.keep(&r.tid)
		case "id":
			p.keep(&r.id)
		case "id2":
			p.keep(&r.id2)
		case "scope":
			p.keep(&r.scope)
		case "args":
			p.keep(&r.args)
		case "tv":
			p.keep(&r.own)
		default:
			if isFirst {
				p.section(string(key))
			} else {
				p.value()
			}
		}
	}
	switch {
	case isFirst && p.hasArray:
	case p.err != nil:
		p.builder.note(noteCutShort, "", 1)
	case p.events == maxEvents:
		p.fail("more than %d events", maxEvents)
	case r.phase != 0:
		p.events++
		if err := p.builder.add(r); err != nil {
			p.stop(err)
		}
	case !empty:
		p.strangers++
	}
}

func (p *parser) keep(field *[]byte) { *field = append((*field)[:0], p.value()...) }

func (p *parser) time() optional { return parseTime(p.value()) }

func parseTime(text []byte) optional {
	if ns, ok := nanoseconds(text); ok {
		return some(ns)
	}
	return optional{}
}
