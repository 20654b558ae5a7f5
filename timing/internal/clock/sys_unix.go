//go:build linux || darwin || freebsd

package clock

import "golang.org/x/sys/unix"

// HasCPU reports whether this system has a CPU clock for each thread.
const HasCPU = true

func read(id int32) (int64, bool) {
	var ts unix.Timespec
	err := unix.ClockGettime(id, &ts)
	return ts.Nano(), err == nil
}

func ownCPU() (int64, bool) { return read(unix.CLOCK_THREAD_CPUTIME_ID) }

func kernelWall() int64 {
	ns, _ := read(unix.CLOCK_MONOTONIC)
	return ns
}
