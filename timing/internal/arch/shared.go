package arch

import (
	"encoding/binary"
	"sync/atomic"
	"unsafe"
)

// Publish64 stores v, little-endian, in the aligned b after all earlier stores.
func Publish64(b *[8]byte, v uint64) {
	var little [8]byte
	binary.LittleEndian.PutUint64(little[:], v)
	atomic.StoreUint64((*uint64)(unsafe.Pointer(b)), binary.NativeEndian.Uint64(little[:]))
}

// Word gives atomic access to aligned bytes that the kernel writes.
func Word(b *[4]byte) *atomic.Uint32 { return (*atomic.Uint32)(unsafe.Pointer(b)) }
