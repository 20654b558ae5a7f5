//go:build !purego && !race

package arch

import (
	"runtime"
	"sync/atomic"
	"time"
)

// A Lock is a mutex for short sections that one goroutine enters far more often
// than any other. That goroutine may be favoured: it then takes the lock with
// plain stores, and any other pays a system call to withdraw the favour.
//
// The favourite sets inside and then reads favourite. The other clears favourite
// and then reads inside. The processor may let the favourite's read pass its
// store, so the other has the kernel run a barrier on every thread in between.
// One of the two then sees what the other wrote.
type Lock struct {
	favourite uintptr
	inside    uint32
	state     uint32
	idle      uint32 // the state that Unlock restores

	// chosen is the only goroutine that is ever favoured. Were there a second, the
	// first could wake within Enter and clear the second's mark.
	chosen uintptr
}

// The states of a Lock.
const (
	free = iota
	held
	favoured // free, but its favourite may be inside
)

// Favours reports whether Enter may succeed for some goroutine.
func (l *Lock) Favours() bool { return atomic.LoadUintptr(&l.favourite) != 0 }

// Enter takes the lock and reports true if the caller, whose [G] is g, is the
// favourite. Exit releases it.
func (l *Lock) Enter(g uintptr) bool {
	if l.favourite != g {
		return false
	}
	l.inside = 1
	if atomic.LoadUintptr(&l.favourite) == g {
		return true
	}
	l.inside = 0
	return false
}

// Exit undoes Enter.
func (l *Lock) Exit() { l.inside = 0 }

// Lock takes the lock, on any goroutine.
func (l *Lock) Lock() {
	if !l.TryLock() {
		l.lockSlowly()
	}
}

// TryLock is Lock, if that needs no waiting and no favour withdrawn.
func (l *Lock) TryLock() bool { return atomic.CompareAndSwapUint32(&l.state, free, held) }

func (l *Lock) lockSlowly() {
	for try := 0; ; try++ {
		state := atomic.LoadUint32(&l.state)
		if state != held && atomic.CompareAndSwapUint32(&l.state, state, held) {
			break
		}
		backOff(try)
	}
	if l.favourite != 0 && l.favourite != G() {
		l.idle = free
		atomic.StoreUintptr(&l.favourite, 0)
		barrier()
		for try := 0; atomic.LoadUint32(&l.inside) != 0; try++ {
			backOff(try)
		}
	}
}

func backOff(try int) {
	const spins, yields = 200, 250
	if try > yields {
		time.Sleep(min(time.Duration(try-yields)*10*time.Microsecond, time.Millisecond))
	} else if try > spins {
		runtime.Gosched()
	}
}

// Unlock undoes Lock.
func (l *Lock) Unlock() { l.state = l.idle }

// Favour favours the caller, who has called Lock, and reports whether it could.
func (l *Lock) Favour() bool {
	g := G()
	if l.chosen != 0 && l.chosen != g || !barrierReady() {
		return false
	}
	l.chosen, l.idle = g, favoured
	atomic.StoreUintptr(&l.favourite, g)
	return true
}
