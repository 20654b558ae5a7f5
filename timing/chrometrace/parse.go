package chrometrace

import (
	"errors"
	"fmt"
)

// ErrNoTrace says that the input may be JSON, but holds no trace events.
var ErrNoTrace = errors.New("not a trace")

// maxStrangers is how many elements of an array may come before its first event.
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

	hasArray          bool
	events, strangers int64
}

func (p *parser) document() error {
	switch p.peek() {
	case '[':
		p.eventArray()
	case '{':
		p.topObject()
	}
	if p.hasArray && p.peek() != end {
		p.fail("more text follows the end of the trace")
	}
	cut := errors.Is(p.err, errCut)
	switch {
	case p.err != nil && !cut:
		return p.err
	case !p.hasArray && cut:
		return errors.New(`the JSON is cut short before any "traceEvents" array`)
	case !p.hasArray:
		return fmt.Errorf(`%w: the JSON has no array of events at the top or under "traceEvents"`, ErrNoTrace)
	case p.events == 0 && p.strangers > 0:
		return fmt.Errorf(`%w: the elements of the JSON array have no "ph" field`, ErrNoTrace)
	case cut:
		p.builder.note(noteNoBracket, "", 0)
	}
	if p.strangers > 0 {
		p.builder.note(noteStranger, "", p.strangers)
	}
	return nil
}

func (p *parser) topObject() {
	for key := range p.members() {
		switch string(key) {
		case "traceEvents":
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
			name := string(key)
			if len(p.value()) > len(`[]`) {
				p.builder.note(noteSection, name, 0)
			}
		default:
			p.value()
		}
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
		case '{':
			p.event()
		default:
			p.value()
			p.strangers++
		}
		if p.events == 0 && p.strangers > maxStrangers {
			p.stop(errCut)
		}
	}
}

func (p *parser) event() {
	r := &p.record
	r.reset()
	empty := true
	for key := range p.members() {
		empty = false
		switch string(key) {
		case "ph":
			r.phase = unknownPhase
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
			p.value()
		}
	}
	switch {
	case p.err != nil:
		p.builder.note(noteCutShort, "", 1)
	case r.phase != 0:
		p.events++
		if p.events > maxEvents {
			p.fail("more than %d events", maxEvents)
			return
		}
		p.builder.add(r)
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
