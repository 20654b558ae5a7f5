package runtime

// This file is compiled into Go's runtime. It keeps each goroutine's CPU time and
// allocations. The recorder's package hook says what the exported names do.
//
// A goroutine's CPU time is its threads' while it ran on them. To ask the kernel
// at every switch would cost several times the switch, so each thread carries its
// CPU clock forward with a cheap counter, and these rules say when it asks:
//
//  1. A goroutine is timed once it has asked for its CPU time. A point is such a
//     question, or a switch to or from a timed goroutine. So the gap between two
//     points of a thread belongs to one goroutine, or to none.
//  2. A gap is trusted to be all CPU if it is too short for the kernel to have
//     given the processor to another thread for a turn. After a system call or a
//     stay in the scheduler, either of which may sleep, the limit is far shorter.
//  3. Any other gap gets what the kernel's clock has gained, less the trusted gaps
//     since it was last read.
//  4. So a wait in a trusted gap would be blamed on the next long one. To keep that
//     small, the kernel's clock is also read at short intervals.
//
// What the scheduler and the allocator call may run on a system stack with no P, so
// it must not allocate, block or write a pointer.

import (
	"internal/runtime/atomic"
	"unsafe"
)

const (
	timingviewTrustedGap = 20_000 // nanoseconds
	timingviewAwakeGap   = 2_500  // too short to sleep and wake in
	timingviewAuditEvery = 200_000
)

// TimingviewGoroutine is the part of a goroutine's record that the hooks add. It has
// methods and no open fields, so that the race detector does not see the next
// goroutine that gets the record as racing with this one.
type TimingviewGoroutine struct {
	objects, bytes uint64
	cpu            int64 // nanoseconds, up to its thread's settled
	timed          bool
	inRecorder     bool

	recorder TimingviewRecorder
	origin   TimingviewOrigin

	// These are for the goroutine that it is creating.
	nextOrigin     TimingviewOrigin
	nextInRecorder bool
}

type TimingviewOrigin struct {
	Owner any
	Place [3]uint64
}

type TimingviewRecorder interface{ Origin() TimingviewOrigin }

// A timingviewThread has its times in ticks of the counter.
type timingviewThread struct {
	running guintptr // the timed goroutine that the present gap belongs to
	settled int64    // what running has used since then is not yet in its cpu
	last    int64    // the last point
	limit   int64    // the longest present gap that can be trusted
	audited int64    // when the kernel's clock was last read
	cpu     int64    // what that read, in nanoseconds
}

// timingviewClock is set before any goroutine is timed.
var timingviewClock struct {
	ticks       func() int64
	nanoseconds float64 // in a tick
	threadCPU   func() (int64, bool)

	trustedGap, awakeGap, auditEvery int64 // in ticks
}

func TimingviewStart(ticks func() int64, nanosecondsPerTick float64, threadCPU func() (int64, bool)) bool {
	if ticks == nil {
		ticks, nanosecondsPerTick = nanotime, 1
	}
	c := &timingviewClock
	c.ticks, c.nanoseconds, c.threadCPU = ticks, nanosecondsPerTick, threadCPU
	c.trustedGap = int64(timingviewTrustedGap / c.nanoseconds)
	c.awakeGap = int64(timingviewAwakeGap / c.nanoseconds)
	c.auditEvery = int64(timingviewAuditEvery / c.nanoseconds)
	return timingviewThreadCPU() > 0
}

func TimingviewTrustNoGap() { timingviewClock.trustedGap, timingviewClock.awakeGap = 0, 0 }

func TimingviewSelf() *TimingviewGoroutine { return &getg().timingview }

func (t *TimingviewGoroutine) record() *g {
	return (*g)(unsafe.Add(unsafe.Pointer(t), -int(unsafe.Offsetof(g{}.timingview))))
}

func (t *TimingviewGoroutine) ID() uint64                           { return t.record().goid }
func (t *TimingviewGoroutine) Allocations() (objects, bytes uint64) { return t.objects, t.bytes }
func (t *TimingviewGoroutine) Origin() TimingviewOrigin             { return t.origin }

func (t *TimingviewGoroutine) Recorder() TimingviewRecorder     { return t.recorder }
func (t *TimingviewGoroutine) SetRecorder(r TimingviewRecorder) { t.recorder = r }

func TimingviewEnter() bool {
	gp := getg()
	if gp.timingview.inRecorder || gp != gp.m.curg || gp.m.locks != 0 {
		return false
	}
	gp.timingview.inRecorder = true
	return true
}

func TimingviewSetInRecorder(in bool) (was bool) {
	t := &getg().timingview
	was, t.inRecorder = t.inRecorder, in
	return was
}

// TimingviewTryCPU is not inlined and has no stack check, so that the goroutine
// cannot move to another thread half way.
//
//go:nosplit
//go:noinline
func TimingviewTryCPU(now int64) (cpu int64, ok bool) {
	gp := getg()
	t, c := &gp.m.timingview, &timingviewClock
	if t.running.ptr() != gp || uint64(now-t.last) >= uint64(t.limit) || now-t.audited >= c.auditEvery {
		return 0, false
	}
	t.last, t.limit = now, c.trustedGap
	return gp.timingview.cpu + timingviewNanoseconds(now-t.settled), true
}

func TimingviewCPU() int64 {
	mp := acquirem()
	gp, t := mp.curg, &mp.timingview
	t.settle(timingviewClock.ticks())
	t.running.set(gp)
	gp.timingview.timed = true
	cpu := gp.timingview.cpu
	releasem(mp)
	return cpu
}

// PeekCPU reads what another thread may be writing, so it looks again afterwards.
func (t *TimingviewGoroutine) PeekCPU(threadCPU func(id int64) (int64, bool)) int64 {
	gp := t.record()
	for range 3 {
		cpu, mp := t.cpu, gp.m
		if mp == nil {
			break
		}
		thread := mp.timingview
		now, ok := threadCPU(int64(mp.procid))
		if ok && thread.running.ptr() == gp && t.cpu == cpu && mp.timingview.settled == thread.settled {
			return cpu + max(now-thread.cpu-timingviewNanoseconds(thread.settled-thread.audited), 0)
		}
	}
	return t.cpu
}

func timingviewNanoseconds(ticks int64) int64 {
	return int64(float64(ticks) * timingviewClock.nanoseconds)
}

// settle makes a point, and adds to the running goroutine's CPU time what it has used.
func (t *timingviewThread) settle(now int64) (askedKernel bool) {
	c := &timingviewClock
	used := timingviewNanoseconds(now - t.settled)
	trusted := uint64(now-t.last) < uint64(t.limit)
	askedKernel = !trusted || now-t.audited >= c.auditEvery
	if askedKernel {
		cpu := timingviewThreadCPU()
		// If a sandbox has since forbidden the call, running time is the best there is.
		if !trusted && cpu != 0 {
			inGap := cpu - t.cpu - timingviewNanoseconds(t.last-t.audited)
			used = min(used, timingviewNanoseconds(t.last-t.settled)+max(inGap, 0))
		}
		t.audited, t.cpu = now, cpu
	}
	if gp := t.running.ptr(); gp != nil {
		gp.timingview.cpu += max(used, 0)
	}
	t.settled, t.last, t.limit = now, now, c.trustedGap
	return askedKernel
}

// timingviewSwitch is called as a thread goes from its goroutine, if any, to the
// next, if any. It is inlined, so that goroutines with no span pay only this test.
func timingviewSwitch(next *g) {
	if getg().m.timingview.running != 0 || next != nil && next.timingview.timed {
		timingviewSwitchTimed(next)
	}
}

func timingviewSwitchTimed(next *g) {
	t, c := &getg().m.timingview, &timingviewClock
	askedKernel := t.settle(c.ticks())
	if next == nil || !next.timingview.timed {
		t.running, t.limit = 0, c.awakeGap
		return
	}
	t.running.set(next)
	// Asking the kernel was no work of next's.
	if askedKernel {
		if done := c.ticks(); done-t.last < c.awakeGap {
			t.settled, t.last = done, done
		}
	}
}

// timingviewMayHaveSlept is called as a goroutine returns from a system call or from C.
//
//go:nosplit
func timingviewMayHaveSlept() { getg().m.timingview.limit = timingviewClock.awakeGap }

// timingviewCreating is called on a goroutine's own stack, before the code at caller
// creates another. The runtime's own goroutines inherit nothing: they serve the whole
// program, and it creates them while it holds what the recorder might wait for.
func timingviewCreating(caller uintptr) {
	const own = "runtime."
	t := &getg().timingview
	t.nextOrigin, t.nextInRecorder = TimingviewOrigin{}, false
	if t.recorder == nil && t.origin.Owner == nil && !t.inRecorder {
		return
	}
	if name := funcname(findfunc(caller)); name[:min(len(name), len(own))] == own {
		return
	}
	t.nextOrigin, t.nextInRecorder = t.origin, t.inRecorder
	if t.recorder == nil || !TimingviewEnter() {
		return
	}
	if origin := t.recorder.Origin(); origin.Owner != nil {
		t.nextOrigin = origin
	}
	t.inRecorder = false
}

func timingviewCreated(created, creator *g) {
	t := &created.timingview
	t.origin, t.inRecorder = creator.timingview.nextOrigin, creator.timingview.nextInRecorder
	t.timed, t.recorder = false, nil
}

// timingviewAllocated counts an object for the thread's goroutine, also when the
// runtime allocates for it on the system stack.
//
//go:nosplit
func timingviewAllocated(bytes int64) {
	switch gp := getg().m.curg; {
	case gp == nil:
	case gp.timingview.inRecorder:
		timingviewRecorders.objects.Add(1)
		timingviewRecorders.bytes.Add(bytes)
	default:
		gp.timingview.objects++
		gp.timingview.bytes += uint64(bytes)
	}
}

// timingviewRecorders counts what has been allocated in the recorder.
var timingviewRecorders struct{ objects, bytes atomic.Uint64 }

// TimingviewReadMemStats is what package testing calls for -benchmem and AllocsPerRun.
// It leaves the recorder's allocations out of the two totals that those use.
func TimingviewReadMemStats(stats *MemStats) {
	own := &timingviewRecorders
	for try := 0; ; try++ {
		objects, bytes := own.objects.Load(), own.bytes.Load()
		ReadMemStats(stats)
		if own.objects.Load() == objects && own.bytes.Load() == bytes || try == 100 {
			stats.Mallocs -= objects
			stats.TotalAlloc -= bytes
			return
		}
	}
}
