package arch

import (
	"runtime"
	"sync"
	"sync/atomic"
	"time"
	"unsafe"
)

// A Lock is a mutex for short sections that are seldom contended. Unlock wakes
// nobody, so it needs no atomic instruction: one waiter polls, and the rest wait
// for that one.
//
// It may favour one goroutine, which then enters with no atomic instruction either.
// The favourite raises its flag, and then reads the favour. Any other clears the
// favour, and then reads the flag. The processor may let the favourite's read pass
// its store, so the other calls settleFlags in between. One of the two then sees
// what the other wrote.
type Lock struct {
	state   Flag
	idle    uint32         // the state that Unlock restores
	favour  unsafe.Pointer // to a favour; an atomic.Pointer would keep TryEnter out of line
	waiters sync.Mutex
}

// The states of a Lock.
const (
	free = iota
	held
	favoured // free, but for its favourite
)

type favour struct {
	id     uint64
	inside *Flag
}

// A Flag is raised while someone is inside a lock.
type Flag struct{ word uint32 }

// Leave undoes TryEnter.
func (f *Flag) Leave() { storeRelease(&f.word, free) }

// TryEnter takes the lock in the cheapest way that is open to the caller, or returns
// nil if that would take waiting. It is small enough to be inlined.
func (l *Lock) TryEnter(caller Caller) *Flag {
	if f := (*favour)(atomic.LoadPointer(&l.favour)); f != nil && f.id == caller.ID() {
		storeRelease(&f.inside.word, held)
		if atomic.LoadPointer(&l.favour) == unsafe.Pointer(f) {
			return f.inside
		}
		storeRelease(&f.inside.word, free)
	}
	if atomic.CompareAndSwapUint32(&l.state.word, free, held) {
		return &l.state
	}
	return nil
}

// TryLock takes the lock if it is free, and favours nobody.
func (l *Lock) TryLock() bool { return atomic.CompareAndSwapUint32(&l.state.word, free, held) }

// Lock takes the lock.
func (l *Lock) Lock() {
	if !l.TryLock() {
		l.lockSlowly()
	}
}

// LockSoon is Lock for one that all goroutines share, and hold for microseconds. It
// spins for that long. A goroutine that slept would wake behind all that are waiting to
// run, and a sync.Mutex would be handed to it meanwhile, so that the rest slept too.
func (l *Lock) LockSoon() {
	const spins = 20_000
	for range spins {
		if atomic.LoadUint32(&l.state.word) == free && l.TryLock() {
			return
		}
	}
	l.Lock()
}

// Unlock undoes Lock or TryLock.
func (l *Lock) Unlock() { storeRelease(&l.state.word, l.idle) }

func (l *Lock) lockSlowly() {
	take := func() bool {
		state := atomic.LoadUint32(&l.state.word)
		return state != held && atomic.CompareAndSwapUint32(&l.state.word, state, held)
	}
	if !take() {
		l.waiters.Lock()
		poll(take)
		l.waiters.Unlock()
	}
	if f := (*favour)(atomic.LoadPointer(&l.favour)); f != nil && f.id != Self().ID() {
		l.idle = free
		atomic.StorePointer(&l.favour, nil)
		settleFlags(f.inside)
		poll(func() bool { return atomic.LoadUint32(&f.inside.word) == free })
	}
}

func poll(done func() bool) {
	const spins, yields = 500, 600
	for try := 0; !done(); try++ {
		switch {
		case try < spins:
		case try < yields || InBubble(): // where a sleep would move a test's clock
			runtime.Gosched()
		default:
			time.Sleep(min(time.Duration(try-yields+1)*10*time.Microsecond, time.Millisecond))
		}
	}
}

// Favour favours the caller, who has called Lock, where this build and system can.
func (l *Lock) Favour() {
	if l.favour != nil || !CheapIDs() {
		return
	}
	if inside := flagOf(Self()); inside != nil {
		l.idle = favoured
		atomic.StorePointer(&l.favour, unsafe.Pointer(&favour{Self().ID(), inside}))
	}
}
