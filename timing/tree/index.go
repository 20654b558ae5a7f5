package tree

import (
	"hash/maphash"
	"math/bits"
	"slices"
)

// A nameIndex numbers names in order of first appearance. A tree may have a million, for
// which a map takes four times the memory and much of a report's time.
type nameIndex struct {
	seed  maphash.Seed
	nodes []*Node // the first of each name
	// slots are a power of two, and are probed in turn. One is 0, or half a hash above one
	// more than a number.
	slots []uint64
}

// newNameIndex returns an index with room for so many names. It grows past that.
func newNameIndex(room int) *nameIndex {
	return &nameIndex{maphash.MakeSeed(), make([]*Node, 0, room), make([]uint64, 2<<bits.Len(uint(room*2/3)))}
}

// number returns that of a name. If it is new, first gives the node to keep for it.
func (x *nameIndex) number(name string, first func() *Node) int {
	hash := maphash.String(x.seed, name) >> 32
	for i := hash; ; i++ {
		slot := &x.slots[i&uint64(len(x.slots)-1)]
		if *slot == 0 {
			x.nodes = append(x.nodes, first())
			*slot = hash<<32 | uint64(len(x.nodes))
			if 4*len(x.nodes) > 3*len(x.slots) {
				x.grow()
			}
			return len(x.nodes) - 1
		}
		if number := int(uint32(*slot)) - 1; *slot>>32 == hash && x.nodes[number].Name == name {
			return number
		}
	}
}

func (x *nameIndex) grow() {
	old := x.slots
	x.nodes = slices.Grow(x.nodes, len(x.nodes))
	x.slots = make([]uint64, 2*len(old))
	mask := uint64(len(x.slots) - 1)
	for _, slot := range old {
		if slot == 0 {
			continue
		}
		i := slot >> 32
		for x.slots[i&mask] != 0 {
			i++
		}
		x.slots[i&mask] = slot
	}
}
