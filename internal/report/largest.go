package report

import (
	"math"

	"github.com/timingview/timingview/internal/events"
	"github.com/timingview/timingview/labels"
	"github.com/timingview/timingview/timing/tree"
)

// Paths counts the nodes of a tree.
func Paths(t *tree.Tree) (count int) {
	for range t.All() {
		count++
	}
	return count
}

// Largest returns the n nodes that matter most by a metric, among which is the parent of
// each. A node matters as much as the largest at or below it, and most of all if the
// program stopped in it.
func Largest(t *tree.Tree, n int, m labels.Metric) map[*tree.Node]bool {
	type candidate struct {
		node  *tree.Node
		order int
	}
	best := events.Slowest[candidate]{Limit: n, Tie: func(a, b *candidate) int { return a.order - b.order }}
	order := 0
	var visit func(nodes []*tree.Node) int64
	visit = func(nodes []*tree.Node) (largest int64) {
		for _, node := range nodes {
			c := candidate{node, order}
			order++
			size := max(Total(&node.Stats, m).Int64(), visit(node.Children()))
			if t.Info.State == labels.Died && node.Flagged(labels.Open) > 0 {
				size = math.MaxInt64
			}
			best.Offer(size, &c)
			largest = max(largest, size)
		}
		return largest
	}
	visit(t.Roots)
	kept := map[*tree.Node]bool{}
	for _, c := range best.Sorted() {
		kept[c.node] = true
	}
	return kept
}
