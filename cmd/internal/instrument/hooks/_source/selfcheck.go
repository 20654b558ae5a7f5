// This program fails unless the hooks in its runtime work. Its bounds are wide, so
// that they hold on a loaded machine: it looks for a hook that is missing or wrong.
package main

import (
	"iter"
	"os"
	"runtime"
	"time"
	"unsafe"
)

// clock stands in for the recorder's on systems other than Linux. It counts a thread's
// waits as its CPU time, which no check here would notice.
func clock() (int64, bool) { return nanotime(), true }

//go:linkname nanotime runtime.nanotime
func nanotime() int64

func main() {
	time.AfterFunc(time.Minute, func() { require(false, "it hangs") })
	checkAllocations()
	checkInheritance()
	if runtime.TimingviewStart(nil, 0, clock) {
		checkCPU()
	}
}

func require(ok bool, fault string) {
	if !ok {
		println(fault)
		os.Exit(1)
	}
}

var kept unsafe.Pointer

// checkAllocations compares with the runtime's own totals, through each kind of entry
// to the allocator. Other goroutines may allocate meanwhile, so it has several tries.
func checkAllocations() {
	self := runtime.TimingviewSelf()
	var before, after runtime.MemStats
	for range 20 {
		runtime.ReadMemStats(&before)
		firstObjects, firstBytes := self.Allocations()
		for size := 1; size < 100_000; size += 1 + size/2 {
			kept = unsafe.Pointer(&make([]byte, size)[0])
			kept = unsafe.Pointer(&make([]*int, size)[0])
			kept = unsafe.Pointer(new(int16))
			kept = unsafe.Pointer(new([3]int64))
			kept = unsafe.Pointer(new([3]string))
		}
		objects, bytes := self.Allocations()
		runtime.ReadMemStats(&after)
		if objects-firstObjects == after.Mallocs-before.Mallocs && bytes-firstBytes == after.TotalAlloc-before.TotalAlloc {
			return
		}
	}
	require(false, "allocations are miscounted")
}

type recorder string

func (r recorder) Origin() runtime.TimingviewOrigin {
	return runtime.TimingviewOrigin{Owner: string(r)}
}

func checkInheritance() {
	runtime.TimingviewSelf().SetRecorder(recorder("creator"))
	origins := make(chan any, 1)
	go func() { origins <- runtime.TimingviewSelf().Origin().Owner }()
	require(<-origins == "creator", "a goroutine does not get its creator's span")

	runtime.TimingviewSelf().SetRecorder(recorder("caller"))
	next, stop := iter.Pull(func(yield func(any) bool) { yield(runtime.TimingviewSelf().Origin().Owner) })
	defer stop()
	origin, _ := next()
	require(origin == "caller", "an iterator does not get its caller's span")
}

func cpu() time.Duration { return time.Duration(runtime.TimingviewCPU()) }

const work = 20 * time.Millisecond

func spin() {
	for start := cpu(); cpu()-start < work; {
	}
}

// checkCPU has others work on this thread while this goroutine waits for them.
func checkCPU() {
	runtime.GOMAXPROCS(1)
	idle := func(fault string, wait func()) {
		start := cpu()
		wait()
		require(cpu()-start < work/2, fault)
	}
	idle("sleep counts as CPU time", func() { time.Sleep(work) })
	idle("another goroutine's work counts as this one's", func() {
		done := make(chan bool)
		go func() {
			spin()
			close(done)
		}()
		<-done
	})
	next, stop := iter.Pull(func(yield func(int) bool) {
		spin()
		yield(0)
	})
	defer stop()
	idle("an iterator's work counts as its caller's", func() { next() })

	start := time.Now()
	spin()
	require(time.Since(start) > work*9/10, "CPU time runs faster than wall time")
}
