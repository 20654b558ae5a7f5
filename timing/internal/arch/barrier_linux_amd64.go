//go:build !purego && !race

package arch

import (
	"sync"
	"sync/atomic"
	"time"

	"golang.org/x/sys/unix"
)

const (
	membarrierPrivateExpedited         = 1 << 3
	membarrierRegisterPrivateExpedited = 1 << 4
)

var (
	register   sync.Once
	registered atomic.Bool
)

func membarrier(command uintptr) bool {
	_, _, errno := unix.Syscall(unix.SYS_MEMBARRIER, command, 0, 0)
	return errno == 0
}

// barrierReady reports whether barrier may be called. The first call asks the
// kernel on another goroutine, since that takes milliseconds.
func barrierReady() bool {
	register.Do(func() {
		go func() { registered.Store(!Filtered() && membarrier(membarrierRegisterPrivateExpedited)) }()
	})
	return registered.Load()
}

// barrier runs a memory barrier on every running thread of the process.
func barrier() {
	if !membarrier(membarrierPrivateExpedited) {
		// A filter was installed meanwhile. No store stays buffered for this long.
		registered.Store(false)
		time.Sleep(10 * time.Millisecond)
	}
}
