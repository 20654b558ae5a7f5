package tree

import (
	"github.com/timingview/timingview/internal/caps"
	"github.com/timingview/timingview/internal/notes"
	"github.com/timingview/timingview/labels"
)

var (
	noteOpen    = notes.Define("open", "span was still open", "spans were still open")
	noteForced  = notes.Define("forced", "span was ended by force", "spans were ended by force")
	noteClipped = notes.Define("clipped", "span had attributes cut or left out", "spans had attributes cut or left out")
	noteNameCut = notes.Define("name-cut", "span had its name cut", "spans had their name cut")

	noteOverflow = notes.Define(notes.Overflow,
		"span passed the cap on paths or depth, and counts as "+labels.Overflow,
		"spans passed the cap on paths or depth, and count as "+labels.Overflow)
	noteMarksLost = notes.Define("marks-lost",
		"mark was not kept, and is missing from reports", "marks were not kept, and are missing from reports")
	noteGaugesLost = notes.Define("gauges-lost",
		"reading of a gauge past the first 64 was left out", "readings of gauges past the first 64 were left out")
)

// Notes returns what was repaired, dropped or capped: the source's own notes,
// then the spans that were open, ended by force, or past a cap.
func (t *Tree) Notes() []labels.Note {
	var all notes.List
	all.Add(t.notes.All...)
	for n := range t.All() {
		all.Count(noteOpen, n.Name, n.Flagged(labels.Open))
		all.Count(noteForced, n.Name, n.Flagged(labels.Forced))
		all.Count(noteClipped, n.Name, n.Flagged(labels.Clipped))
		if len(n.Name) > caps.MaxName {
			all.Count(noteNameCut, string([]rune(n.Name)[:40])+"…", n.Count)
		}
		if n.Name == labels.Overflow {
			under := ""
			if n.Parent != nil {
				under = n.Parent.Name
			}
			all.Count(noteOverflow, under, n.Count)
		}
	}
	return all.All
}
