//go:build amd64 && !purego && !race

package arch

import (
	"os"
	"sync"
	"syscall"
	"time"
	"unsafe"
)

// Each goroutine that a lock has favoured has one flag for all locks, which no other
// live goroutine writes. The flags are in shared memory, a cache line apart.
const (
	maxFlags = 1 << 14
	flagSize = 64
)

var flags struct {
	sync.Mutex
	memory  []byte
	byKey   map[uintptr]*Flag
	refused bool
}

// flagOf returns nil if there is no flag for the goroutine.
func flagOf(c Caller) *Flag {
	flags.Lock()
	defer flags.Unlock()
	if flags.refused {
		return nil
	}
	if flags.byKey == nil {
		flags.byKey = map[uintptr]*Flag{}
		memory, err := syscall.Mmap(-1, 0, maxFlags*flagSize, syscall.PROT_READ|syscall.PROT_WRITE, syscall.MAP_SHARED|syscall.MAP_ANON)
		if err == nil && syscall.Madvise(memory, syscall.MADV_DONTNEED) == nil {
			flags.memory = memory
		}
	}
	if at := len(flags.byKey) * flagSize; flags.byKey[c.Key()] == nil && at < len(flags.memory) {
		flags.byKey[c.Key()] = (*Flag)(unsafe.Pointer(&flags.memory[at]))
	}
	return flags.byKey[c.Key()]
}

// settleFlags returns once every store to f that has been made can be seen, and any
// that is yet to be made will follow the caller's own.
//
// It has the kernel take f's page out of every processor's reach. Shared memory keeps
// its contents, and the next touch maps it again. But no store may be under way to a
// page that is taken out, so the kernel waits for those. membarrier would do the same,
// but a seccomp filter may end a process for that. Go's runtime makes this call itself.
func settleFlags(f *Flag) {
	flags.Lock()
	defer flags.Unlock()
	size := uintptr(os.Getpagesize())
	at := (uintptr(unsafe.Pointer(f)) - uintptr(unsafe.Pointer(&flags.memory[0]))) &^ (size - 1)
	if syscall.Madvise(flags.memory[at:][:size], syscall.MADV_DONTNEED) != nil {
		// The program has locked its memory since. No lock is favoured anew, and no
		// store stays unseen for this long.
		flags.refused = true
		time.Sleep(10 * time.Millisecond)
	}
}
