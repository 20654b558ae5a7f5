package store

import (
	"runtime"
	"syscall"
)

// prefault takes a segment's page faults now, so that spans do not. Kernels
// before 5.14 refuse, and the faults are then taken one by one.
func prefault(b []byte) {
	const populateWrite = 23 // MADV_POPULATE_WRITE
	_ = syscall.Madvise(b, populateWrite)
}

// allocateFor returns memory that lasts as long as s. A large piece comes from the
// kernel with its pages in place, at a third of the cost of faulting them in.
func allocateFor(s *Store, size int) []byte {
	if size >= 1<<20 {
		const flags = syscall.MAP_ANON | syscall.MAP_PRIVATE | syscall.MAP_POPULATE
		b, err := syscall.Mmap(-1, 0, size, syscall.PROT_READ|syscall.PROT_WRITE, flags)
		if err == nil {
			runtime.AddCleanup(s, unmapFile, b)
			return b
		}
	}
	return make([]byte, size)
}
