//go:build !amd64 || purego || race

package arch

import (
	"encoding/binary"
	"sync"
	"sync/atomic"
	"unsafe"
)

// Publish32 stores v, little-endian, in the aligned b after all earlier stores.
func Publish32(b *[4]byte, v uint32) {
	var little [4]byte
	binary.LittleEndian.PutUint32(little[:], v)
	atomic.StoreUint32((*uint32)(unsafe.Pointer(b)), binary.NativeEndian.Uint32(little[:]))
}

// Append stores w at b[at:] and then publishes count at b[countAt:].
func Append(b []byte, at int, w uint64, countAt, count int) {
	binary.LittleEndian.PutUint64(b[at:], w)
	Publish32((*[4]byte)(b[countAt:]), uint32(count))
}

// A Lock is a mutex for short sections that are seldom contended.
type Lock struct{ sync.Mutex }

// Favours reports false: this twin favours nobody.
func (*Lock) Favours() bool { return false }

// Enter reports false.
func (*Lock) Enter(uintptr) bool { return false }

// Exit does nothing.
func (*Lock) Exit() {}

// Favour reports false.
func (*Lock) Favour() bool { return false }
