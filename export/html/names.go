package html

import (
	"cmp"
	"hash/maphash"

	"github.com/timingview/timingview/labels"
	"github.com/timingview/timingview/pretty"
)

// listNames numbers the names of marks and nodes. pathOf is by node.
func (p *page) listNames(pathOf []labels.PathID) {
	// A table of numbers, since a map of a million names would take 50 MB.
	slots, seed := make([]int32, 2*(len(pathOf)+len(p.markOf))), maphash.MakeSeed()
	p.names = make([]labels.PathID, 0, len(pathOf))
	number := func(path labels.PathID) int32 {
		text := p.paths.Name(path)
		i := int(maphash.String(seed, text) % uint64(len(slots)))
		for slots[i] != 0 && p.recorded(slots[i]-1) != text {
			i = (i + 1) % len(slots)
		}
		if slots[i] == 0 {
			p.names = append(p.names, path)
			slots[i] = int32(len(p.names))
		}
		return slots[i] - 1
	}
	for path, used := range p.markOf {
		if used != 0 {
			p.markOf[path] = number(labels.PathID(path)) + 1
		}
	}
	p.overview.Nodes.Name = make([]int32, len(pathOf))
	for node, path := range pathOf {
		p.overview.Nodes.Name[node] = number(path)
	}
	p.overview.Names = make([]string, len(p.names))
	for i, path := range p.names {
		p.overview.Names[i] = shown(p.paths.Name(path))
	}
}

// recorded returns a name as the trace has it.
func (p *page) recorded(name int32) string { return p.paths.Name(p.names[name]) }

// shown makes a name visible, whatever it holds. The page sets it as text.
func shown(name string) string { return cmp.Or(pretty.Text(name), `""`) }
