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

//go:linkname nanotime runtime.nanotime
func nanotime() int64

func main() {
	time.AfterFunc(time.Minute, func() { require(false, "it hangs") })
	checkAllocations()
	checkInheritance()
	if runtime.TimingviewStart(nanotime, 1) {
		checkCPU()
	} else {
		require(runtime.GOOS != "linux", "there is no CPU clock")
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
		start := *self
		for size := 1; size < 100_000; size += 1 + size/2 {
			kept = unsafe.Pointer(&make([]byte, size)[0])
			kept = unsafe.Pointer(&make([]*int, size)[0])
			kept = unsafe.Pointer(new(int16))
			kept = unsafe.Pointer(new([3]int64))
			kept = unsafe.Pointer(new([3]string))
		}
		end := *self
		runtime.ReadMemStats(&after)
		if end.Allocs-start.Allocs == after.Mallocs-before.Mallocs &&
			end.AllocBytes-start.AllocBytes == after.TotalAlloc-before.TotalAlloc {
			return
		}
	}
	require(false, "allocations are miscounted")
}

func checkInheritance() {
	runtime.TimingviewSelf().Span[0] = 7
	inherited := make(chan uint64)
	go func() { inherited <- runtime.TimingviewSelf().Span[0] }()
	require(<-inherited == 7, "a goroutine does not get its creator's span")
}

func cpu() time.Duration { return time.Duration(runtime.TimingviewCPU(nanotime())) }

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
