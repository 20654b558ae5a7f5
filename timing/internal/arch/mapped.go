//go:build !race

package arch

import "sync/atomic"

func storeMapped32(p *uint32, v uint32) { storeRelease(p, v) }

func storeMapped64(p *uint64, v uint64) { atomic.StoreUint64(p, v) }
