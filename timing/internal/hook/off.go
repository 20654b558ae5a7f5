package hook

import _ "runtime" // which the file that replaces this one needs

const (
	// On says whether this build has the hooks. Code behind it costs others nothing.
	On = false
	// EventRoom is the most bytes that what they measure adds to an event.
	EventRoom = 0
)

// A Goroutine is what the hooks keep of one. A later goroutine may get it again.
type Goroutine struct{}

// Self returns the calling goroutine.
func Self() *Goroutine { return nil }

// ID returns the goroutine's id.
func (*Goroutine) ID() uint64 { return 0 }

// Allocations counts as runtime.MemStats does, plus a constant. It leaves out what
// is allocated in the recorder.
func (*Goroutine) Allocations() (objects, bytes uint64) { return 0, 0 }

// An Origin is the span that started a goroutine, in the recorder's terms. It is a
// value, so that starting a goroutine allocates no more than before.
type Origin struct {
	Owner any // nil for none
	Place [3]uint64
}

// A Recorder is asked, on a goroutine that is about to start another, for the new
// one's origin. With none, that is the goroutine's own.
type Recorder interface{ Origin() Origin }

// Recorder returns the one to ask for this goroutine, or nil.
func (*Goroutine) Recorder() Recorder { return nil }

// SetRecorder sets it.
func (*Goroutine) SetRecorder(Recorder) {}

// Origin returns what the goroutine was given when it was started.
func (*Goroutine) Origin() Origin { return Origin{} }

// SetInRecorder says whether the caller works for the recorder from now on. So does
// any goroutine that it starts meanwhile, for all its life.
func SetInRecorder(bool) (was bool) { return false }

// Enter sets the caller in the recorder and reports true, unless it is there already,
// or must not block, as in a timer's function.
func Enter() bool { return true }

// Start must come before the CPU time of any goroutine is read, and reports whether
// that can be done. ticks reads a counter that has one rate on all processors, or is
// nil for the monotonic clock. threadCPU is for systems other than Linux. Both are
// called on a system stack.
func Start(ticks func() int64, nanosecondsPerTick float64, threadCPU func() (int64, bool)) bool { //nolint:revive // names document
	return false
}

// TrustNoGap makes every reading of CPU time, and every switch, ask the kernel.
func TrustNoGap() {}

// CPU returns the caller's CPU time in nanoseconds, plus a constant. If that took a
// system call, it is the time before the call.
func CPU() int64 { return 0 }

// TryCPU is CPU for a recent reading of the counter, if that needs no system call.
func TryCPU(uint64) (cpu int64, ok bool) { return 0, false }

// PeekCPU is CPU for another goroutine, given a way to read its thread's.
func (*Goroutine) PeekCPU(func(thread int64) (int64, bool)) int64 { return 0 }
