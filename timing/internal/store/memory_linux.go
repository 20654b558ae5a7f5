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
// kernel with its pages in place, and huge if it has those: that costs a twentieth
// of faulting them in.
func allocateFor(s *Store, size int) []byte {
	const hugePage = 2 << 20
	if size >= hugePage/2 {
		whole := (size + hugePage - 1) &^ (hugePage - 1)
		b, err := syscall.Mmap(-1, 0, whole, syscall.PROT_READ|syscall.PROT_WRITE, syscall.MAP_ANON|syscall.MAP_PRIVATE)
		if err == nil {
			_ = syscall.Madvise(b, syscall.MADV_HUGEPAGE)
			prefault(b)
			runtime.AddCleanup(s, unmapFile, b)
			return b[:size]
		}
	}
	return make([]byte, size)
}
