package clock

import (
	"syscall"
	"unsafe"
)

// The system's ids of the CPU clocks.
const processClock, threadClock = 12, 16

// Package syscall lacks this function of the system's library, and x/sys cannot go
// where "timingview run" puts the recorder. So it is called here the way x/sys would.
//
//go:cgo_import_dynamic libc_clock_gettime clock_gettime "/usr/lib/libSystem.B.dylib"
var clockGettimeAddress uintptr // set in cpu_darwin.s

//go:linkname callLibrary syscall.rawSyscall
func callLibrary(function, a1, a2, a3 uintptr) (r1, r2 uintptr, errno syscall.Errno)

func clockGettime(id uintptr, ts *syscall.Timespec) syscall.Errno {
	_, _, errno := callLibrary(clockGettimeAddress, id, uintptr(unsafe.Pointer(ts)), 0)
	return errno
}
