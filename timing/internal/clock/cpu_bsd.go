//go:build darwin || freebsd

package clock

import "syscall"

// HasCPU reports whether this system has a CPU clock for each thread.
const HasCPU = true

// The clock may count in whole microseconds.
const cpuResolution = 1000

// ownCPU is safe on a system stack, where the hooks in the runtime call it.
func ownCPU() (int64, bool) { return readClock(threadClock) }

// ProcessCPU returns the CPU time of all threads, and whether the system tells it.
func ProcessCPU() (int64, bool) { return readClock(processClock) }

func readClock(id uintptr) (int64, bool) {
	var ts syscall.Timespec
	errno := clockGettime(id, &ts)
	return ts.Nano(), errno == 0
}
