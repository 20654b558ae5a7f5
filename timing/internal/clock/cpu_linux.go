package clock

import (
	"os"
	"syscall"
	"unsafe"
)

// HasCPU reports whether this system has a CPU clock for each thread.
const HasCPU = true

const cpuResolution = 1

// The kernel's ids of the CPU clocks.
const processClock, threadClock = 2, 3

func readClock(id int32) (int64, bool) {
	var ts syscall.Timespec
	_, _, errno := syscall.RawSyscall6(syscall.SYS_CLOCK_GETTIME, uintptr(id), uintptr(unsafe.Pointer(&ts)), 0, 0, 0, 0)
	return ts.Nano(), errno == 0
}

func ownCPU() (int64, bool) { return readClock(threadClock) }

// ProcessCPU returns the CPU time of all threads, and whether the system tells it.
func ProcessCPU() (int64, bool) { return readClock(processClock) }

func threadID() int64 { return int64(syscall.Gettid()) }

// threadCPU reads the CPU clock of any thread in this process. The clock's id
// is the complement of the thread's, then three bits for "per thread, precise".
func threadCPU(thread int64) (int64, bool) { return readClock(^int32(thread)<<3 | 6) }

func threadExited(thread int64) bool {
	_, ok := threadCPU(thread)
	return !ok
}

func kernelTrustsTSC() bool {
	name, err := os.ReadFile("/sys/devices/system/clocksource/clocksource0/current_clocksource")
	return err == nil && string(name) == "tsc\n"
}
