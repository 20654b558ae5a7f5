package clock

import (
	"sync"
	"syscall"
	"time"
	"unsafe"
)

// WallName names the clock behind wall time.
const WallName = "performance counter"

// Go's own monotonic clock ticks every 1 to 15 ms on Windows.
var performanceCounter = sync.OnceValues(func() (query uintptr, perSecond int64) {
	kernel := syscall.NewLazyDLL("kernel32.dll")
	// Neither call can fail on any Windows that Go runs on.
	_, _, _ = kernel.NewProc("QueryPerformanceFrequency").Call(uintptr(unsafe.Pointer(&perSecond)))
	return kernel.NewProc("QueryPerformanceCounter").Addr(), perSecond
})

func monotonic() int64 {
	query, perSecond := performanceCounter()
	var ticks int64
	_, _, _ = syscall.SyscallN(query, uintptr(unsafe.Pointer(&ticks)))
	return ticks/perSecond*int64(time.Second) + ticks%perSecond*int64(time.Second)/perSecond
}
