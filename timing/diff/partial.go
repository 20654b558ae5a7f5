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
	for _, runs := range p.runs {
		for i, t := range runs {
			runs[i] = withoutFunctions(t, partial)
		}
	}
	return slices.Sorted(maps.Keys(partial))
}

// withoutFunctions returns a tree in which the partial functions count as their callers'
// self time, and their children are the callers'.
func withoutFunctions(t *tree.Tree, partial map[string]bool) *tree.Tree {
	var fold tree.Fold
	paths := labels.NewPaths()
	var visit func(nodes []*tree.Node, parent labels.PathID)
	visit = func(nodes []*tree.Node, parent labels.PathID) {
		for _, n := range nodes {
			name, path := strings.TrimSuffix(n.Name, notes.PartialSuffix), parent
			switch {
			case !partial[name]:
				path = paths.Child(parent, n.Name)
				fold.At(path).Merge(&n.Stats)
			case n.Parent == nil || n.Flagged(labels.Concurrent) > 0:
				// One that no span called has nowhere to put its time.
				path = paths.Child(parent, name+notes.PartialSuffix)
				fold.At(path).Merge(&n.Stats)
			default:
				addSelf(fold.At(parent), &n.Stats)
			}
			visit(n.Children(), path)
		}
	}
	visit(t.Roots, labels.Root)

	allButNodes := *t
	allButNodes.Roots = nil
	folded := fold.Finish(labels.Info{Paths: paths})
	folded.Merge(&allButNodes)
	return folded
}

func addSelf(outer, inner *labels.Stats) {
	for m := range (labels.Clocks.Metrics() | outer.Metrics()&inner.Metrics()).All() {
		sums := outer.Measure(m)
		sums.Self = sums.Self.Add(inner.Measure(m).Self)
		outer.SetMeasure(m, sums)
	}
}
