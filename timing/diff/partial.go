package diff

import (
	"maps"
	"slices"
	"strings"

	"github.com/timingview/timingview/internal/notes"
	"github.com/timingview/timingview/labels"
	"github.com/timingview/timingview/timing/tree"
)

// foldPartial makes runs alike that switched off different functions, or at different
// moments: a function that any of them did counts as its callers' own time in all. It
// returns those functions.
func (p *program) foldPartial() []string {
	partial := map[string]bool{}
	for _, t := range slices.Concat(p.runs[:]...) {
		for n := range t.All() {
			if name, marked := strings.CutSuffix(n.Name, notes.PartialSuffix); marked {
				partial[name] = true
			}
		}
	}
	if len(partial) == 0 {
		return nil
	}
	rename := func(n *tree.Node) (string, bool) {
		name := strings.TrimSuffix(n.Name, notes.PartialSuffix)
		if !partial[name] {
			return n.Name, true
		}
		// One that no span called has nowhere to put its time.
		return name + notes.PartialSuffix, n.Parent == nil || n.Flagged(labels.Concurrent) > 0
	}
	for _, runs := range p.runs {
		for i, t := range runs {
			runs[i] = t.Rename(rename)
		}
	}
	return slices.Sorted(maps.Keys(partial))
}
