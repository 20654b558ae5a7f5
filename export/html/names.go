package html

import (
	"cmp"
	"hash/maphash"

	"github.com/timingview/timingview/pretty"
	"github.com/timingview/timingview/timing/tree"
)

// listNames numbers the names of nodes.
func (p *page) listNames(t *tree.Tree, nodes int) {
	// A table of numbers, since a map of a million names would take 50 MB.
	slots, seed := make([]int32, 2*nodes), maphash.MakeSeed()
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
	p.overview.Nodes.Name = make([]int32, 0, nodes)
	for n := range t.All() {
		p.overview.Nodes.Name = append(p.overview.Nodes.Name, number(n.Name))
	}
	p.overview.Names = make([]string, len(p.names))
	for i, name := range p.names {
		p.overview.Names[i] = shown(name)
	}
}

// listMarks numbers the names of marks, after those of nodes.
func (p *page) listMarks() {
	first := int32(len(p.names))
	p.overview.Names = append(p.overview.Names, make([]string, len(p.marks))...)
	for name, number := range p.marks {
		p.overview.Names[first+number] = shown(name)
	}
}

// shown makes a name visible, whatever it holds. The page sets it as text.
func shown(name string) string { return cmp.Or(pretty.Text(name), `""`) }
