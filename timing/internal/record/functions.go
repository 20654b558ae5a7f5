package record

import (
	"math/rand/v2"
	"strings"
	"sync/atomic"
	"time"

	"github.com/timingview/timingview/labels"
	"github.com/timingview/timingview/timing/internal/hook"
)

// This file makes spans of the functions that "timingview run" has wrapped. Their
// packages reach it through the linker, and declare Function and Call for themselves.

// A Function is what a wrapped function's package keeps for it.
type Function struct {
	// off is read at each call, with no lock: it matters little when a change is seen.
	off   bool
	state atomic.Pointer[function]
}

// switchOff is hidden from the race detector, which then has nothing to report.
//
//go:norace
func (f *Function) switchOff() { f.off = true }

// A Call is the span of one call. It lives in the function's frame, so that nothing is
// allocated which -benchmem would count.
type Call struct {
	// function is nil if the call has no span, and then ExitFunction must not even be
	// deferred: a timer's function runs where nothing can be.
	function *function
	handle   *Handle // nil past a cap
	id       labels.SpanID
	index    int32

	// These are set in one call of samplePeriod, which the governor looks at.
	beginCost int32
	begun     int64
}

// functions is nil until the program has started.
var functions atomic.Pointer[governor]

// StartFunctions makes r the recorder of wrapped functions. With nil they are all off.
func StartFunctions(r *Recorder) { functions.Store(newGovernor(r)) }

// EnterFunction begins the span of its caller. If keep is not 0, the user has asked
// for that function by name, and it is never switched off.
func EnterFunction(f *Function, name string, keep uintptr) (call Call) {
	gov := functions.Load()
	if gov == nil || !hook.Enter() {
		return call
	}
	r := gov.rec
	if r == nil || r.closed.Load() {
		f.switchOff()
		hook.Leave()
		return call
	}
	if f.state.Load() == nil {
		f.state.CompareAndSwap(nil, &function{site: f, name: name, keep: keep != 0})
	}
	call.function = f.state.Load()
	sampled := rand.Uint32()%samplePeriod == 0
	var beginning int64
	if sampled {
		beginning = r.clock.Wall()
		// A goroutine has no recorder before its first span.
		if hook.On && hook.Self().Recorder() == nil {
			call.function.firstSamples.Add(1)
		}
	}
	span := r.Begin(name, nil)
	call.handle, call.id, call.index = span.Handle, span.ID, int32(span.Index())
	if sampled {
		call.begun = r.clock.Wall()
		call.beginCost = int32(min(call.begun-beginning, int64(maxSpanCost)))
	}
	hook.Leave()
	return call
}

// EnterBenchmark is EnterFunction for one that runs the loop of the named benchmark.
// One function often serves a table of sub-benchmarks. Each gets a label of its own,
// or the iterations of a quick one would hide a change in a slow one.
func EnterBenchmark(name, benchmark string) Call {
	was := hook.SetInRecorder(true) // so that what this allocates is not counted
	f := new(Function)
	if _, sub, isSub := strings.Cut(benchmark, "/"); isSub {
		name += " (" + sub + ")"
	}
	_ = hook.SetInRecorder(was)
	return EnterFunction(f, name, 1)
}

// ExitFunction ends the span that EnterFunction began.
func ExitFunction(call Call) { ExitBenchmark(call, 1) }

// ExitBenchmark is ExitFunction for one that ran some iterations.
func ExitBenchmark(call Call, iterations int) {
	hook.Reenter()
	gov := functions.Load()
	var ending int64
	if call.begun != 0 {
		ending = gov.rec.clock.Wall()
	}
	switch {
	case call.handle == nil:
	case iterations == 1:
		call.handle.End(call.id, int(call.index))
	default:
		call.handle.EndN(call.id, int(call.index), uint64(max(iterations, 0)))
	}
	if call.begun != 0 {
		cost := int64(call.beginCost) + gov.rec.clock.Wall() - ending
		gov.observe(call.function, time.Duration(ending-call.begun), time.Duration(cost))
	}
	hook.Leave()
}
