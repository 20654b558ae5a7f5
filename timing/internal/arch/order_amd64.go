//go:build !purego && !race

package arch

import (
	"runtime"
	"sync/atomic"
	"time"
	"unsafe"
)

// Stores are not reordered with earlier accesses on amd64, by the processor or
// by the compiler, so a plain store releases. An atomic one is a full barrier,
// and would add a tenth to the cost of a span.

// Publish32 stores v, little-endian, in the aligned b after all earlier stores.
func Publish32(b *[4]byte, v uint32) { *(*uint32)(unsafe.Pointer(b)) = v }

// A Lock is a mutex for short sections that are seldom contended.
type Lock struct{ held uint32 }

// Lock takes the lock.
func (l *Lock) Lock() {
	if !atomic.CompareAndSwapUint32(&l.held, 0, 1) {
		l.wait()
	}
}

// Unlock releases the lock.
func (l *Lock) Unlock() { l.held = 0 }

func (l *Lock) wait() {
	const spins, yields = 200, 250
	for try := 0; atomic.LoadUint32(&l.held) != 0 || !atomic.CompareAndSwapUint32(&l.held, 0, 1); try++ {
		if try > yields {
			time.Sleep(min(time.Duration(try-yields)*10*time.Microsecond, time.Millisecond))
		} else if try > spins {
			runtime.Gosched()
		}
	}
}
