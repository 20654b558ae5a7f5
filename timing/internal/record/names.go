package record

import (
	"math/bits"
	"sync/atomic"

	"github.com/timingview/timingview/labels"
	"github.com/timingview/timingview/timing/internal/arch"
	"github.com/timingview/timingview/timing/internal/clock"
	"github.com/timingview/timingview/timing/internal/store"
	"github.com/timingview/timingview/timing/internal/wire"
)

const cacheBits = 14

// names turns a parent and a name into a path. A cache that all tracks read
// without a lock stands before the table. It goes by content, so that names
// built at run time hit it too.
type names struct {
	cache [1 << cacheBits]atomic.Pointer[label]

	paths   *labels.Paths
	store   *store.Store
	watches map[string]*watch
	root    label
	byPath  atomic.Pointer[[]atomic.Pointer[label]] // a path is in the file before it is here

	mu      arch.Lock
	defined labels.PathID // those below it are in the file
	record  []byte
}

// A label is a path, with what tells it from others quickly.
type label struct {
	key
	path  labels.PathID
	begin wire.Body // the event that begins a span of it
	outer *label    // of the path above
	watch *watch
	trust clock.Trust
	next  atomic.Pointer[label] // the path that was made after it
}

type key struct {
	head, tail uint64 // of name: with its length, all of a name up to 16 bytes
	parent     labels.PathID
	name       string
}

func (n *names) init(paths *labels.Paths, s *store.Store, watches map[string]*watch) {
	n.paths, n.store, n.watches, n.defined = paths, s, watches, labels.Root+1
	n.byPath.Store(new([]atomic.Pointer[label]))
	n.add(&n.root)
}

// of returns the label of a path, or nil if it has not been found before.
func (n *names) of(path labels.PathID) *label {
	if byPath := *n.byPath.Load(); int(path) < len(byPath) {
		return byPath[path].Load()
	}
	return nil
}

func word64(s string) uint64 {
	_ = s[7]
	return uint64(s[0]) | uint64(s[1])<<8 | uint64(s[2])<<16 | uint64(s[3])<<24 |
		uint64(s[4])<<32 | uint64(s[5])<<40 | uint64(s[6])<<48 | uint64(s[7])<<56
}

func word32(s string) uint64 {
	_ = s[3]
	return uint64(uint32(s[0]) | uint32(s[1])<<8 | uint32(s[2])<<16 | uint32(s[3])<<24)
}

// cached returns the label of name under parent, or nil if the cache lacks it.
func (n *names) cached(parent labels.PathID, name string) *label {
	return n.search(parent, name, false)
}

// find returns the label of name under parent. Past a cap that is an overflow
// node, and within one it is parent itself.
func (n *names) find(parent labels.PathID, name string) *label { return n.search(parent, name, true) }

// follow is find for a stack. A tree too large for the cache tends to be walked
// again in the order in which it was made, so after a miss it tries the next path
// first, and returns the one to try after that.
func (n *names) follow(guess *label, parent labels.PathID, name string) (found, next *label) {
	if guess != nil && guess.isNamed(parent, name) {
		return guess, guess.next.Load()
	}
	if l := n.cached(parent, name); l != nil {
		return l, nil
	}
	found = n.find(parent, name)
	return found, found.next.Load()
}

func (n *names) search(parent labels.PathID, name string, fill bool) *label {
	var head, tail, middle uint64
	switch size := len(name); {
	case size >= 8:
		head, tail, middle = word64(name), word64(name[size-8:]), word64(name[size/2-4:])
	case size >= 4:
		head, tail = word32(name), word32(name[size-4:])
	case size > 0:
		head = uint64(name[0]) | uint64(name[size/2])<<8 | uint64(name[size-1])<<16
	}
	hi, lo := bits.Mul64(head+middle*3^0xa0761d6478bd642f, tail+uint64(parent)<<20^0xe7037ed1a0b428db)
	slot := (hi ^ lo) % (1 << cacheBits)
	l := n.cache[slot].Load()
	if !l.hasKey(parent, head, tail, len(name)) || len(name) > 16 {
		return n.searchOn(key{head, tail, parent, name}, slot, fill)
	}
	return l
}

func (l *label) isNamed(parent labels.PathID, name string) bool {
	return l.parent == parent && l.name == name
}

func (l *label) hasKey(parent labels.PathID, head, tail uint64, size int) bool {
	return l != nil && l.head == head && l.tail == tail && l.parent == parent && len(l.name) == size
}

// searchOn looks in both of a name's slots, and then in the table. Two slots
// keep a few names that collide from evicting each other.
func (n *names) searchOn(k key, slot uint64, fill bool) *label {
	for way := range uint64(2) {
		if l := n.cache[slot^way].Load(); l.hasKey(k.parent, k.head, k.tail, len(k.name)) && l.name == k.name {
			return l
		}
	}
	if !fill {
		return nil
	}
	l := n.lookUp(k.parent, k.name, k.head, k.tail)
	if l.key == k {
		if n.cache[slot].Load() != nil && (n.cache[slot^1].Load() == nil || l.path%2 == 0) {
			slot ^= 1
		}
		n.cache[slot].Store(l)
	}
	return l
}

func (n *names) lookUp(parent labels.PathID, name string, head, tail uint64) *label {
	path := n.paths.Child(parent, name)
	if l := n.of(path); l != nil {
		return l
	}
	// This is outside the lock, since the collector may keep an allocation waiting.
	kept, above := n.paths.Name(path), n.paths.Parent(path)
	l := &label{
		key: key{head, tail, above, kept}, path: path, begin: wire.BeginBody(path),
		outer: n.of(above), watch: n.watches[kept],
	}
	n.mu.LockSoon()
	defer n.mu.Unlock()
	for ; n.defined <= path; n.defined++ {
		n.record = wire.AppendPath(n.record[:0], n.paths, n.defined)
		n.store.Table(n.record)
	}
	if first := n.of(path); first != nil {
		return first
	}
	n.add(l)
	if before := n.of(path - 1); before != nil && before != &n.root {
		before.next.Store(l)
	}
	return l
}

// add needs the lock.
func (n *names) add(l *label) {
	byPath := *n.byPath.Load()
	if int(l.path) >= len(byPath) {
		old := byPath
		byPath = make([]atomic.Pointer[label], max(2*int(l.path), 16))
		for i := range old {
			byPath[i].Store(old[i].Load())
		}
		n.byPath.Store(new(byPath))
	}
	byPath[l.path].Store(l)
}
