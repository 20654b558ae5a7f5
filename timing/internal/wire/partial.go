package wire

import "github.com/timingview/timingview/labels"

// PartialSuffix ends the name of a label that was recorded for only a part of the run.
// Being in the name, it reaches every output.
const PartialSuffix = " (partial)"

// AppendPartial encodes the record which says that of a path's name, wherever that is.
func AppendPartial(b []byte, path labels.PathID) []byte {
	return appendRecord(b, tablePartial, func(b []byte) []byte { return AppendUints(b, uint64(path)) })
}

// MarkPartial renames the paths of such labels. Call it once, after the last Decode.
func (t *Table) MarkPartial() {
	if len(t.partial) == 0 {
		return
	}
	old, paths := t.Info.Paths, labels.NewPaths()
	partial := map[string]bool{}
	for _, id := range t.partial {
		if id < uint64(len(t.ids)) && t.ids[id] != labels.Root {
			partial[old.Name(t.ids[id])] = true
		}
	}
	renamed := make([]labels.PathID, old.Len())
	for id := labels.PathID(1); int(id) < len(renamed); id++ {
		name := old.Name(id)
		if partial[name] {
			name += PartialSuffix
		}
		renamed[id] = paths.Child(renamed[old.Parent(id)], name)
	}
	for i, id := range t.ids {
		t.ids[i] = renamed[id]
	}
	t.Info.Paths = paths
}
