package chrome

import (
	"io"
	"strconv"

	"github.com/timingview/timingview/export/internal/attrs"
	"github.com/timingview/timingview/labels"
)

const flushSize = 64 << 10

// An encoder writes one event to a line: event, then its fields, then done.
type encoder struct {
	out    io.Writer
	err    error // the first; nothing is written after it
	buf    []byte
	pid    int64
	origin int64 // the time that is written as 0

	started bool // an event has been written
	entered int  // where the field that enter began starts in buf
}

func newEncoder(w io.Writer, pid, origin int64) *encoder {
	e := &encoder{out: w, pid: pid, origin: origin}
	e.raw(`{"displayTimeUnit":"ns","traceEvents":[`)
	return e
}

func (e *encoder) finish() error {
	e.raw("\n]}\n")
	e.flush()
	return e.err
}

func (e *encoder) flush() {
	if e.err == nil {
		_, e.err = e.out.Write(e.buf)
	}
	e.buf = e.buf[:0]
}

func (e *encoder) raw(s string) { e.buf = append(e.buf, s...) }

// event begins an event. A tid of 0 is left out.
func (e *encoder) event(phase byte, name string, tid, time int64) {
	if e.started {
		e.raw(",")
	}
	e.started = true
	e.raw("\n{\"ph\":\"")
	e.buf = append(e.buf, phase)
	e.raw(`","name":`)
	e.buf = attrs.AppendString(e.buf, name)
	e.int("pid", e.pid)
	if tid != 0 {
		e.int("tid", tid)
	}
	e.micros("ts", time-e.origin)
}

func (e *encoder) done() {
	e.raw("}")
	if len(e.buf) >= flushSize {
		e.flush()
	}
}

func (e *encoder) metadata(name string, tid int64, args ...labels.Attr) {
	e.event('M', name, tid, e.origin)
	e.object("args", args...)
	e.done()
}

func (e *encoder) comma() {
	if e.buf[len(e.buf)-1] != '{' {
		e.raw(",")
	}
}

// key begins a field whose name needs no escaping.
func (e *encoder) key(name string) {
	e.comma()
	e.raw(`"`)
	e.raw(name)
	e.raw(`":`)
}

func (e *encoder) int(key string, n int64) {
	e.key(key)
	e.buf = strconv.AppendInt(e.buf, n, 10)
}

// micros writes nanoseconds, which must not be negative, as exact microseconds.
func (e *encoder) micros(key string, ns int64) {
	e.int(key, ns/1000)
	if rest := ns % 1000; rest > 0 {
		e.buf = append(e.buf, '.', '0'+byte(rest/100), '0'+byte(rest/10%10), '0'+byte(rest%10))
	}
}

// enter begins a field that holds an object. Such fields do not nest.
func (e *encoder) enter(key string) {
	e.entered = len(e.buf)
	e.key(key)
	e.raw("{")
}

// leave ends that field, or takes it back if it is empty.
func (e *encoder) leave() {
	if e.buf[len(e.buf)-1] == '{' {
		e.buf = e.buf[:e.entered]
	} else {
		e.raw("}")
	}
}

func (e *encoder) object(key string, members ...labels.Attr) {
	e.enter(key)
	for _, a := range members {
		e.comma()
		e.buf = append(attrs.AppendString(e.buf, a.Key), ':')
		e.buf = attrs.AppendValue(e.buf, a)
	}
	e.leave()
}
