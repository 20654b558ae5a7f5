package gotrace_test

import (
	"encoding/binary"
	"time"
)

// The kinds of event that a script writes, as numbered in Go's trace format.
const (
	evBatch         = 1
	evStrings       = 4
	evString        = 5
	evFrequency     = 8
	evProcStatus    = 13
	evGoCreate      = 14
	evGoStart       = 16
	evGoDestroy     = 17
	evGoStop        = 19
	evGoBlock       = 20
	evGoUnblock     = 21
	evSyscallBegin  = 22
	evSyscallEnd    = 23
	evGoStatus      = 25
	evPauseBegin    = 26
	evPauseEnd      = 27
	evGCActive      = 28
	evGCBegin       = 29
	evGCEnd         = 30
	evSweepBegin    = 32
	evSweepEnd      = 33
	evAssistBegin   = 35
	evAssistEnd     = 36
	evTaskBegin     = 40
	evTaskEnd       = 41
	evRegionBegin   = 42
	evRegionEnd     = 43
	evLog           = 44
	evSync          = 50
	evClockSnapshot = 51
	evEnd           = 52
)

// A script's trace begins at these readings of the clocks.
var scriptStart = time.Unix(1_700_000_000, 0)

const scriptMono = 5_000_000

// A script writes an execution trace with made-up times, for one thread and one
// processor. It starts with goroutine 1 running. Give each event a time of its
// own, since the parser moves equal ones apart.
type script struct {
	out, events []byte
	strings     map[string]uint64
	table       []byte
	seq         map[uint64]uint64
	syscalls    uint64
	generation  uint64
	base, now   uint64
	written     uint64 // the time of the latest event
	skew        uint64 // of the trace's clock from the monotonic one
}

func newScript() *script {
	s := &script{out: []byte("go 1.26 trace\x00\x00\x00")}
	return s.startGeneration()
}

// startGeneration expects goroutine 1 to be running, and no other to go on.
func (s *script) startGeneration() *script {
	s.generation++
	s.base, s.written, s.syscalls = s.now, s.now, 0
	s.strings, s.seq, s.table = map[string]uint64{}, map[uint64]uint64{}, []byte{evStrings}
	const isRunning, procRunning = 2, 1
	return s.event(evProcStatus, 0, procRunning).event(evGoStatus, 1, 0, isRunning)
}

func (s *script) batch(payload []byte) {
	s.out = numbers(append(s.out, evBatch), s.generation, 0, scriptMono+s.skew+s.base, uint64(len(payload)))
	s.out = append(s.out, payload...)
}

func (s *script) flush() {
	s.batch(s.events)
	s.events, s.base = nil, s.written
}

// bytes ends the generation, and returns the trace so far.
func (s *script) bytes() []byte {
	wall := scriptStart.Add(time.Duration(s.base))
	s.batch(numbers([]byte{evSync, evFrequency}, 1e9, evClockSnapshot, 0,
		scriptMono+s.base, uint64(wall.Unix()), uint64(wall.Nanosecond())))
	s.flush()
	s.batch(s.table)
	s.out = append(s.out, evEnd)
	return s.out
}

func numbers(b []byte, values ...uint64) []byte {
	for _, v := range values {
		b = binary.AppendUvarint(b, v)
	}
	return b
}

func (s *script) text(v string) uint64 {
	if s.strings[v] == 0 {
		s.strings[v] = uint64(len(s.strings) + 1)
		s.table = append(numbers(s.table, evString, s.strings[v], uint64(len(v))), v...)
	}
	return s.strings[v]
}

func (s *script) event(kind byte, args ...uint64) *script {
	if len(s.events) > 60_000 {
		s.flush()
	}
	s.events = numbers(numbers(append(s.events, kind), s.now-s.written), args...)
	s.written = s.now
	return s
}

func (s *script) at(t uint64) *script {
	s.now = t
	return s
}

func (s *script) next(g uint64) uint64 {
	s.seq[g]++
	return s.seq[g]
}

func (s *script) create(g uint64) *script     { return s.event(evGoCreate, g, 0, 0) }
func (s *script) run(g uint64) *script        { return s.event(evGoStart, g, s.next(g)) }
func (s *script) wake(g uint64) *script       { return s.event(evGoUnblock, g, s.next(g), 0) }
func (s *script) exit() *script               { return s.event(evGoDestroy) }
func (s *script) yield() *script              { return s.event(evGoStop, s.text("preempted"), 0) }
func (s *script) block(reason string) *script { return s.event(evGoBlock, s.text(reason), 0) }
func (s *script) pause(why string) *script    { return s.event(evPauseBegin, s.text(why), 0) }
func (s *script) begin(name string) *script   { return s.beginIn(0, name) }
func (s *script) end(name string) *script     { return s.endIn(0, name) }
func (s *script) endTask(id uint64) *script   { return s.event(evTaskEnd, id, 0) }

func (s *script) syscall() *script {
	s.syscalls++
	return s.event(evSyscallBegin, s.syscalls, 0)
}

func (s *script) task(id, parent uint64, name string) *script {
	return s.event(evTaskBegin, id, parent, s.text(name), 0)
}

func (s *script) beginIn(task uint64, name string) *script {
	return s.event(evRegionBegin, task, s.text(name), 0)
}

func (s *script) endIn(task uint64, name string) *script {
	return s.event(evRegionEnd, task, s.text(name), 0)
}

func (s *script) log(category, message string) *script {
	return s.event(evLog, 0, s.text(category), s.text(message), 0)
}
