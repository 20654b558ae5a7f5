package runtime

// This file is compiled into Go's runtime. It keeps each goroutine's CPU time and
// allocations, for the recorder's package hook to read.
//
// A goroutine's CPU time is its threads' while it ran on them. To ask the kernel
// at every switch would cost several times the switch, so each thread carries its
// CPU clock forward with a cheap counter, and these rules say when it asks:
//
//  1. A point is a switch to or from a timed goroutine, or a call of TimingviewCPU.
//     The gap between two points of a thread belongs to one goroutine, or to none.
//  2. A gap is trusted to be all CPU if it is too short for the kernel to have
//     given the processor to another thread for a turn. After a system call or a
//     stay in the scheduler, either of which may sleep, the limit is far shorter.
//  3. Any other gap gets what the kernel's clock has gained, less the trusted gaps
//     since it was last read.
//  4. So a wait in a trusted gap would be blamed on the next long one. To keep that
//     small, the kernel's clock is also read at short intervals.
//
// All of it may run on a system stack with no P, so it must not allocate or block,
// and only timingviewCreated may write a pointer.

import "unsafe"

const (
	timingviewTrustedGap = 20_000 // nanoseconds
	timingviewAwakeGap   = 2_500  // too short to sleep and wake in
	timingviewAuditEvery = 200_000
)

// TimingviewGoroutine is the part of a goroutine's record that the hooks add.
type TimingviewGoroutine struct {
	// Allocs and AllocBytes count as runtime.MemStats does, while InRecorder is false.
	Allocs, AllocBytes uint64

	// Span is the recorder's to set. A new goroutine starts with its creator's.
	Span [3]uint64
	// State is the recorder's, and stays when the record goes to a new goroutine.
	State unsafe.Pointer

	// InRecorder is set while the goroutine works for the recorder. One that it
	// starts meanwhile works for the recorder too.
	InRecorder bool
	// Timed is set by TimingviewCPU. The recorder clears it when no span is open.
	Timed bool

	cpu int64 // nanoseconds, up to its thread's settled
}

// A timingviewThread has its times in ticks of the counter.
type timingviewThread struct {
	running guintptr // the timed goroutine that the present gap belongs to
	settled int64    // what running has used since then is not yet in its cpu
	last    int64    // the last point
	limit   int64    // the longest present gap that can be trusted
	audited int64    // when the kernel's clock was last read
	cpu     int64    // what that read, in nanoseconds
}

// timingviewClock is written once, before any goroutine is timed.
var timingviewClock struct {
	ticks       func() int64
	nanoseconds float64 // in a tick

	trustedGap, awakeGap, auditEvery int64 // in ticks
}

// TimingviewStart must come before TimingviewCPU, and reports whether that works
// here. The counter runs at one rate on all processors, and must be safe to call
// on a system stack.
func TimingviewStart(ticks func() int64, nanosecondsPerTick float64) bool {
	c := &timingviewClock
	c.ticks, c.nanoseconds = ticks, nanosecondsPerTick
	c.trustedGap = int64(timingviewTrustedGap / c.nanoseconds)
	c.awakeGap = int64(timingviewAwakeGap / c.nanoseconds)
	c.auditEvery = int64(timingviewAuditEvery / c.nanoseconds)
	return timingviewThreadCPU() > 0
}

// TimingviewSelf returns the calling goroutine's record.
func TimingviewSelf() *TimingviewGoroutine { return &getg().timingview }

// TimingviewMayBlock reports whether the caller is an ordinary goroutine in an
// ordinary state. A timer's function, for one, runs on a system stack.
func TimingviewMayBlock() bool {
	gp := getg()
	return gp == gp.m.curg && gp.m.locks == 0
}

// TimingviewCPU returns the calling goroutine's CPU time at a recent reading of the
// counter, in nanoseconds, plus a constant. It is not inlined and has no stack
// check, so that the goroutine cannot move to another thread half way.
//
//go:nosplit
//go:noinline
func TimingviewCPU(now int64) int64 {
	gp := getg()
	t, c := &gp.m.timingview, &timingviewClock
	if t.running.ptr() != gp || uint64(now-t.last) >= uint64(t.limit) || now-t.audited >= c.auditEvery {
		return timingviewSettledCPU(now)
	}
	t.last, t.limit = now, c.trustedGap
	gp.timingview.Timed = true
	return gp.timingview.cpu + timingviewNanoseconds(now-t.settled)
}

func timingviewSettledCPU(now int64) int64 {
	mp := acquirem()
	gp, t := mp.curg, &mp.timingview
	// A goroutine that was preempted since it read the counter is behind its thread.
	t.settle(max(now, t.last))
	t.running.set(gp)
	gp.timingview.Timed = true
	releasem(mp)
	return gp.timingview.cpu
}

func timingviewNanoseconds(ticks int64) int64 {
	return int64(float64(ticks) * timingviewClock.nanoseconds)
}

// settle makes a point, and adds to the running goroutine's CPU time what it has used.
func (t *timingviewThread) settle(now int64) {
	c := &timingviewClock
	used := timingviewNanoseconds(now - t.settled)
	trusted := uint64(now-t.last) < uint64(t.limit)
	if !trusted || now-t.audited >= c.auditEvery {
		cpu := timingviewThreadCPU()
		if !trusted {
			inGap := cpu - t.cpu - timingviewNanoseconds(t.last-t.audited)
			used = min(used, timingviewNanoseconds(t.last-t.settled)+max(inGap, 0))
		}
		t.audited, t.cpu = now, cpu
	}
	if gp := t.running.ptr(); gp != nil {
		gp.timingview.cpu += max(used, 0)
	}
	t.settled, t.last, t.limit = now, now, c.trustedGap
}

// timingviewSwitch is called as a thread goes from its goroutine, if any, to the
// next, if any. It is inlined, so that goroutines with no span pay only this test.
func timingviewSwitch(next *g) {
	if getg().m.timingview.running != 0 || next != nil && next.timingview.Timed {
		timingviewSwitchTimed(next)
	}
}

func timingviewSwitchTimed(next *g) {
	t, c := &getg().m.timingview, &timingviewClock
	now := c.ticks()
	t.settle(now)
	if next == nil || !next.timingview.Timed {
		t.running, t.limit = 0, c.awakeGap
		return
	}
	t.running.set(next)
	if t.audited == now {
		// Reading the kernel's clock was no work of next's.
		if done := c.ticks(); done-now < c.awakeGap {
			t.settled, t.last = done, done
		}
	}
}

// timingviewMayHaveSlept is called as a goroutine returns from a system call or from C.
//
//go:nosplit
func timingviewMayHaveSlept() { getg().m.timingview.limit = timingviewClock.awakeGap }

func timingviewCreated(created, creator *g) {
	t := &created.timingview
	t.Span, t.InRecorder, t.Timed = creator.timingview.Span, creator.timingview.InRecorder, false
}

// timingviewAllocated counts an object for the thread's goroutine, also when the
// runtime allocates for it on the system stack.
//
//go:nosplit
func timingviewAllocated(bytes int64) {
	if gp := getg().m.curg; gp != nil && !gp.timingview.InRecorder {
		gp.timingview.Allocs++
		gp.timingview.AllocBytes += uint64(bytes)
	}
}
