package runtime

import (
	"internal/runtime/syscall/linux"
	"unsafe"
)

// timingviewThreadCPU returns the kernel's CPU time for this thread, or 0.
func timingviewThreadCPU() int64 {
	if timingviewClockGettime() == 0 {
		return 0
	}
	const threadClock = 3 // CLOCK_THREAD_CPUTIME_ID
	var time struct{ seconds, nanoseconds int }
	linux.Syscall6(timingviewClockGettime(), threadClock, uintptr(unsafe.Pointer(&time)), 0, 0, 0, 0)
	return int64(time.seconds)*1e9 + int64(time.nanoseconds)
}

// timingviewClockGettime returns the number of that system call, or 0.
func timingviewClockGettime() uintptr {
	switch GOARCH {
	case "amd64":
		return 228
	case "arm64", "loong64", "riscv64":
		return 113
	case "386":
		return 265
	case "arm":
		return 263
	case "ppc64", "ppc64le":
		return 246
	case "s390x":
		return 260
	}
	return 0
}
