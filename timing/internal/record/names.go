package record

import (
	"math/bits"
	"math/rand/v2"
	"sync/atomic"

	"github.com/timingview/timingview/labels"
	"github.com/timingview/timingview/timing/internal/arch"
	"github.com/timingview/timingview/timing/internal/clock"
	"github.com/timingview/timingview/timing/internal/store"
	"github.com/timingview/timingview/timing/internal/wire"
)

const (
	cacheBits = 14
	// So many paths are cached at their first use, and later ones at their second. If the
	// cache filled with labels that are never used again, every search would have to load one.
	cachedAtOnce = 1 << cacheBits / 8
)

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
	digest digest
	parent labels.PathID
	name   string
}

// A digest is a hash of a name. With the length, it is all of one up to wholeInDigest bytes.
type digest struct{ head, tail uint64 }

const wholeInDigest = 16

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

// find returns the label of name under parent. Past a cap that is an overflow
// node, and within one it is parent itself.
func (n *names) find(parent labels.PathID, name string) *label {
	l, d, hash := n.probe(parent, name)
	if l.confirms(name) {
		return l
	}
	l, isNew := n.lookUp(parent, name, d)
	if l.key == (key{d, parent, name}) && (!isNew || l.path < cachedAtOnce) {
		slot, other := n.slot(hash), n.slot(hash>>32)
		if slot.Load() != nil && (other.Load() == nil || rand.N(2) == 0) {
			slot = other
		}
		slot.Store(l)
	}
	return l
}

// follow is find for a stack. A tree too large for the cache tends to be walked
// again in the order in which it was made, so after a miss it tries the next path
// first, and returns the one to try after that.
func (n *names) follow(guess *label, parent labels.PathID, name string) (found, next *label) {
	if guess != nil && guess.isNamed(parent, name) {
		return guess, guess.next.Load()
	}
	if l, _, _ := n.probe(parent, name); l.confirms(name) {
		return l, nil
	}
	found = n.find(parent, name)
	return found, found.next.Load()
}

// probe looks in the cache for a label with a name's digest, which [label.confirms] must
// then check. A name has two slots, so that those which collide settle apart.
func (n *names) probe(parent labels.PathID, name string) (_ *label, d digest, hash uint64) {
	size := len(name)
	switch {
	case size >= 8:
		d = digest{word64(name), word64(name[size-8:])}
		for rest := name[8:]; len(rest) > 8; rest = rest[8:] {
			d.head = bits.RotateLeft64(d.head*0x9e3779b97f4a7c15, 29) + word64(rest)
		}
	case size >= 4:
		d = digest{word32(name), word32(name[size-4:])}
	case size > 0:
		d.head = uint64(name[0]) | uint64(name[size/2])<<8 | uint64(name[size-1])<<16
	}
	hi, lo := bits.Mul64(d.head^0xa0761d6478bd642f, d.tail+uint64(parent)<<20^0xe7037ed1a0b428db)
	hash = hi ^ lo
	if l := n.slot(hash).Load(); l != nil && l.digest == d && l.parent == parent && len(l.name) == size {
		return l, d, hash
	}
	if l := n.slot(hash >> 32).Load(); l != nil && l.digest == d && l.parent == parent && len(l.name) == size {
		return l, d, hash
	}
	return nil, d, hash
}

func (n *names) slot(hash uint64) *atomic.Pointer[label] { return &n.cache[hash%(1<<cacheBits)] }

func (l *label) isNamed(parent labels.PathID, name string) bool {
	return l.parent == parent && l.name == name
}

// confirms reports whether a label that probe returned has the name.
func (l *label) confirms(name string) bool {
	if l == nil {
		return false
	}
	if len(name) <= wholeInDigest {
		return true
	}
	return l.name == name
}

func (n *names) lookUp(parent labels.PathID, name string, d digest) (_ *label, isNew bool) {
	path := n.paths.Child(parent, name)
	if l := n.of(path); l != nil {
		return l, false
	}
	// This is outside the lock, since the collector may keep an allocation waiting.
	kept, above := n.paths.Name(path), n.paths.Parent(path)
	l := &label{
		key: key{d, above, kept}, path: path, begin: wire.BeginBody(path),
		outer: n.of(above), watch: n.watches[kept],
	}
	n.mu.LockSoon()
	defer n.mu.Unlock()
	for ; n.defined <= path; n.defined++ {
		n.record = wire.AppendPath(n.record[:0], n.paths, n.defined)
		n.store.Table(n.record)
	}
	if first := n.of(path); first != nil {
		return first, false
	}
	n.add(l)
	if before := n.of(path - 1); before != nil && before != &n.root {
		before.next.Store(l)
	}
	return l, true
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
