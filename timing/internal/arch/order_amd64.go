//go:build !purego && !race

package arch

import "unsafe"

// Stores are not reordered with earlier accesses on amd64, by the processor or by
// the compiler, so a plain store releases. An atomic one is a full barrier as
// well, and the four in a span would add a half to its cost.

func storeRelease(p *uint32, v uint32) { *p = v }

// Append stores w at b[at:] and then publishes count at b[countAt:]. The caller
// has checked that both fit.
func Append(b []byte, at int, w uint64, countAt, count int) {
	base := unsafe.Pointer(unsafe.SliceData(b))
	*(*uint64)(unsafe.Add(base, at)) = w
	*(*uint32)(unsafe.Add(base, countAt)) = uint32(count)
}
