//go:build !amd64 || purego || race

package arch

import (
	"encoding/binary"
	"sync/atomic"
)

func storeRelease(p *uint32, v uint32) { atomic.StoreUint32(p, v) }

// Append stores w at b[at:] and then publishes count at b[countAt:].
func Append(b []byte, at int, w uint64, countAt, count int) {
	binary.LittleEndian.PutUint64(b[at:], w)
	Publish32((*[4]byte)(b[countAt:]), uint32(count))
}
