package wire

import (
	"github.com/timingview/timingview/internal/notes"
	"github.com/timingview/timingview/labels"
)

// AppendPartial encodes the record which says that a path's name, wherever that is, was
// recorded for only a part of the run.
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
			name += notes.PartialSuffix
		}
		renamed[id] = paths.Child(renamed[old.Parent(id)], name)
	}
	for i, id := range t.ids {
		t.ids[i] = renamed[id]
	}
	t.Info.Paths = paths
}
