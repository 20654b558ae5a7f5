package clock

import (
	"syscall"
	"unsafe"
)

// The kernel's ids of the CPU clocks.
const threadClock, processClock = 14, 15

func clockGettime(id uintptr, ts *syscall.Timespec) syscall.Errno {
	_, _, errno := syscall.RawSyscall(syscall.SYS_CLOCK_GETTIME, id, uintptr(unsafe.Pointer(ts)), 0)
	return errno
}
