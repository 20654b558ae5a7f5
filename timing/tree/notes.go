package tree

import "github.com/timingview/timingview/labels"

// namesPerNote is how many names are listed for one kind of note. The rest are
// counted together, under no name.
const namesPerNote = 20

// notes adds up notes by text and name, in order of first appearance.
type notes struct {
	list  []labels.Note
	index map[[2]string]int
	names map[string]int
}

func (ns *notes) add(n labels.Note) {
	if ns.index == nil {
		ns.index, ns.names = map[[2]string]int{}, map[string]int{}
	}
	i, ok := ns.index[[2]string{n.Text, n.Name}]
	if !ok && ns.names[n.Text] >= namesPerNote {
		n.Name = ""
		i, ok = ns.index[[2]string{n.Text, ""}]
	}
	if ok {
		ns.list[i].Count += n.Count
		return
	}
	ns.index[[2]string{n.Text, n.Name}] = len(ns.list)
	ns.names[n.Text]++
	ns.list = append(ns.list, n)
}

// Notes returns what was repaired, dropped or capped: the source's own notes,
// then the spans that were open, ended by force, or past a cap.
func (t *Tree) Notes() []labels.Note {
	var all notes
	for _, n := range t.notes.list {
		all.add(n)
	}
	note := func(text, name string, count int64) {
		if count > 0 {
			all.add(labels.Note{Text: text, Name: name, Count: count})
		}
	}
	for n := range t.All() {
		note("spans were still open", n.Name, n.Open)
		note("spans were ended by force", n.Name, n.Forced)
		note("spans had attributes cut or left out", n.Name, n.Clipped)
		if len(n.Name) > labels.MaxName {
			note("spans had their name cut", string([]rune(n.Name)[:40])+"…", n.Count)
		}
		if n.Name == labels.Overflow {
			under := ""
			if n.Parent != nil {
				under = n.Parent.Name
			}
			note("spans passed the cap on paths or depth, and count as "+labels.Overflow, under, n.Count)
		}
	}
	return all.list
}
