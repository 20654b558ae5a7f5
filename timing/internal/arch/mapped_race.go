//go:build race

package arch

import "sync/atomic"

// The race detector makes atomic stores in C, where a fault ends the program whatever
// guards it. So in this build a store to a mapped file is a plain one, after a barrier.

func barrier() { new(atomic.Uint32).Add(1) }

//go:norace
func storeMapped32(p *uint32, v uint32) {
	barrier()
	*p = v
}

//go:norace
func storeMapped64(p *uint64, v uint64) {
	barrier()
	*p = v
}
