package store

import "golang.org/x/sys/unix"

// prefault takes a segment's page faults now, so that spans do not. Kernels
// before 5.14 refuse, and the faults are then taken one by one.
func prefault(b []byte) { _ = unix.Madvise(b, unix.MADV_POPULATE_WRITE) }
