package arch

import (
	"encoding/binary"
	"unsafe"
)

// Publish32 stores v, little-endian, in the aligned b after all earlier stores.
func Publish32(b *[4]byte, v uint32) {
	var little [4]byte
	binary.LittleEndian.PutUint32(little[:], v)
	storeMapped32((*uint32)(unsafe.Pointer(b)), binary.NativeEndian.Uint32(little[:]))
}

// Publish64 stores v, little-endian, in the aligned b after all earlier stores.
func Publish64(b *[8]byte, v uint64) {
	var little [8]byte
	binary.LittleEndian.PutUint64(little[:], v)
	storeMapped64((*uint64)(unsafe.Pointer(b)), binary.NativeEndian.Uint64(little[:]))
}
