package record

import (
	"math/bits"
	"sync/atomic"

	"github.com/timingview/timingview/timing/internal/arch"
)

// Where a goroutine's exit cannot be seen, those that left a span open are never
// dropped, but for this cap.
const maxGoroutines = 1 << 20

// goroutines is a hash table by key, which is searched without a lock.
type goroutines struct {
	table atomic.Pointer[[]atomic.Pointer[goroutine]] // a power of two, at most half full
	mu    arch.Lock
	count int
}

func slotOf(key uintptr, size int) uint {
	hash, _ := bits.Mul64(uint64(key)*0x9e3779b97f4a7c15, uint64(size))
	return uint(hash)
}

// find returns nil if no goroutine has the key.
func (gs *goroutines) find(key uintptr) *goroutine {
	table := *gs.table.Load()
	for i := slotOf(key, len(table)); ; i++ {
		if g := table[i&uint(len(table)-1)].Load(); g == nil || g.key == key && !g.dropped.Load() {
			return g
		}
	}
}

// lockCaller returns the state of the calling goroutine, locked.
func (gs *goroutines) lockCaller(r *Recorder) *goroutine {
	self := arch.Current()
	g := gs.find(self.Key())
	for {
		if g == nil {
			g = gs.add(r, self.Key())
		}
		g.mu.Lock()
		if !g.dropped.Load() {
			break
		}
		g.mu.Unlock()
		g = nil
	}
	if g.self != self {
		g.clear()
		g.self = self
	}
	return g
}

func (g *goroutine) clear() {
	g.dropTarget()
	clear(g.entries)
	clear(g.homes)
	g.entries, g.homes, g.lent, g.pruneAt = g.entries[:0], g.homes[:0], nil, 0
}

func (gs *goroutines) add(r *Recorder, key uintptr) *goroutine {
	gs.mu.LockSoon()
	defer gs.mu.Unlock()
	if g := gs.find(key); g != nil {
		return g
	}
	if 2*gs.count >= len(*gs.table.Load()) {
		gs.rebuild(gs.all())
	}
	g := &goroutine{key: key}
	insert(*gs.table.Load(), g)
	gs.count++
	r.sweepIfOver(gs.count)
	return g
}

func insert(table []atomic.Pointer[goroutine], g *goroutine) {
	i := slotOf(g.key, len(table))
	for table[i&uint(len(table)-1)].Load() != nil {
		i++
	}
	table[i&uint(len(table)-1)].Store(g)
}

// all leaves out those that were dropped, and needs no lock.
func (gs *goroutines) all() []*goroutine {
	table := *gs.table.Load()
	all := make([]*goroutine, 0, len(table)/2)
	for i := range table {
		if g := table[i].Load(); g != nil && !g.dropped.Load() {
			all = append(all, g)
		}
	}
	return all
}

func (gs *goroutines) rebuild(all []*goroutine) {
	table := make([]atomic.Pointer[goroutine], 4<<bits.Len(uint(len(all))))
	for _, g := range all {
		insert(table, g)
	}
	gs.table.Store(&table)
	gs.count = len(all)
}

// sweep drops the goroutines that have exited, or have nothing open. It returns
// how many are left.
func (gs *goroutines) sweep() int {
	// This may wait for tracks, so it is done without the lock, which new goroutines need.
	kept := 0
	for _, g := range gs.all() {
		if !g.dropIfIdle(kept >= maxGoroutines && !arch.CheapIDs()) {
			kept++
		}
	}
	gs.mu.LockSoon()
	defer gs.mu.Unlock()
	if all := gs.all(); len(all) < gs.count {
		gs.rebuild(all)
	}
	return gs.count
}

// dropIfIdle does not wait for a goroutine that is busy, and may wait for room.
func (g *goroutine) dropIfIdle(anyway bool) bool {
	if !g.mu.TryLock() {
		return false
	}
	defer g.mu.Unlock()
	if anyway || g.self.Exited() || g.innermost() == nil && g.home() == nil {
		g.clear()
		g.dropped.Store(true)
	}
	return g.dropped.Load()
}
