//go:build linux || darwin || freebsd

package main

import (
	"time"

	"golang.org/x/sys/unix"
)

func read(id int32) time.Duration {
	var ts unix.Timespec
	_ = unix.ClockGettime(id, &ts) // these clocks exist on all three systems
	return time.Duration(ts.Nano())
}

func processCPU() time.Duration { return read(unix.CLOCK_PROCESS_CPUTIME_ID) }

func threadCPU() time.Duration { return read(unix.CLOCK_THREAD_CPUTIME_ID) }

// readBothClocks is the plain way to take one end of a span.
func readBothClocks() time.Duration { return time.Since(started) + threadCPU() }
