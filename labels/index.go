package labels

import (
	"hash/maphash"
	"math/bits"
	"sync/atomic"
)

// An index is split into shards that each grow on their own, so that no
// insertion moves more than a few thousand slots.
const (
	numShards  = 128
	firstSlots = 8
)

// An index is a hash table of path ids. Any goroutine may search it while one
// at a time inserts.
type index struct {
	seed   maphash.Seed
	shards [numShards]atomic.Pointer[shard]
}

// A shard has a power of two of slots, probed in turn. A slot is 0, or the high
// half of a hash above an id; once set it never changes.
type shard struct {
	slots []uint64
	used  int
}

func (x *index) hash(parent PathID, name string) uint64 {
	hi, lo := bits.Mul64(maphash.String(x.seed, name)+uint64(parent), 0x9e3779b97f4a7c15)
	return hi ^ lo
}

// search returns the id of that hash for which is holds, or Root.
func (x *index) search(hash uint64, is func(PathID) bool) PathID {
	s := x.shards[hash%numShards].Load()
	for i := hash >> 32; s != nil; i++ {
		slot := atomic.LoadUint64(&s.slots[i&uint64(len(s.slots)-1)])
		if slot == 0 || slot>>32 == hash>>32 && is(PathID(slot)) {
			return PathID(slot)
		}
	}
	return Root
}

func (x *index) insert(hash uint64, id PathID) {
	place := &x.shards[hash%numShards]
	s := place.Load()
	if s == nil || s.used*4 >= len(s.slots)*3 {
		s = s.grown()
		place.Store(s)
	}
	slot := hash>>32<<32 | uint64(id)
	atomic.StoreUint64(s.free(slot), slot)
	s.used++
}

func (s *shard) grown() *shard {
	if s == nil {
		return &shard{slots: make([]uint64, firstSlots)}
	}
	larger := &shard{make([]uint64, 2*len(s.slots)), s.used}
	for _, slot := range s.slots {
		if slot != 0 {
			*larger.free(slot) = slot
		}
	}
	return larger
}

// free returns the place for a new slot.
func (s *shard) free(slot uint64) *uint64 {
	for i := slot >> 32; ; i++ {
		if place := &s.slots[i&uint64(len(s.slots)-1)]; *place == 0 {
			return place
		}
	}
}
