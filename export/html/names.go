package html

import (
	"cmp"
	"hash/maphash"
	"maps"
	"slices"

	"github.com/timingview/timingview/pretty"
	"github.com/timingview/timingview/timing/tree"
)

// listNames numbers the names of marks and nodes.
func (p *page) listNames(t *tree.Tree, nodes int) {
	// A table of numbers, since a map of a million names would take 50 MB.
	slots, seed := make([]int32, 2*(nodes+len(p.marks))), maphash.MakeSeed()
	number := func(text string) int32 {
		i := int(maphash.String(seed, text) % uint64(len(slots)))
		for slots[i] != 0 && p.names[slots[i]-1] != text {
			i = (i + 1) % len(slots)
		}
		if slots[i] == 0 {
			p.names = append(p.names, text)
			slots[i] = int32(len(p.names))
		}
		return slots[i] - 1
	}
	p.markOf = make([]int32, len(p.marks))
	for _, name := range slices.Sorted(maps.Keys(p.marks)) {
		p.markOf[p.marks[name]] = number(name)
	}
	p.overview.Nodes.Name = make([]int32, 0, nodes)
	for n := range t.All() {
		p.overview.Nodes.Name = append(p.overview.Nodes.Name, number(n.Name))
	}
	p.overview.Names = make([]string, len(p.names))
	for i, name := range p.names {
		p.overview.Names[i] = shown(name)
	}
}

// shown makes a name visible, whatever it holds. The page sets it as text.
func shown(name string) string { return cmp.Or(pretty.Text(name), `""`) }
