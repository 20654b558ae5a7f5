package clock

import (
	"os"

	"golang.org/x/sys/unix"
)

// HasCPU reports whether this system has a CPU clock for each thread.
const HasCPU = true

const cpuResolution = 1

func readClock(id int32) (int64, bool) {
	var ts unix.Timespec
	err := unix.ClockGettime(id, &ts)
	return ts.Nano(), err == nil
}

func ownCPU() (int64, bool) { return readClock(unix.CLOCK_THREAD_CPUTIME_ID) }

func threadID() int64 { return int64(unix.Gettid()) }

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
