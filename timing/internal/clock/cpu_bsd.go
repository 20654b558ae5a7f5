//go:build darwin || freebsd

package clock

import "golang.org/x/sys/unix"

// HasCPU reports whether this system has a CPU clock for each thread.
const HasCPU = true

// The clock may count in whole microseconds.
const cpuResolution = 1000

func ownCPU() (int64, bool) {
	var ts unix.Timespec
	err := unix.ClockGettime(unix.CLOCK_THREAD_CPUTIME_ID, &ts)
	return ts.Nano(), err == nil
}
