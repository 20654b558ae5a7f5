package diff

import (
	"golang.org/x/perf/benchmath"
)

// alpha is the chance of a false alarm, on any path, that each tested quantity
// is allowed.
const alpha = 0.05

// The quantities that are tested.
const (
	selfWall = iota
	selfCPU
	totalWall
	numTested
)

func (c *Change) tested(which int) quantity {
	return [numTested]quantity{self, c.selfCPU, wall}[which]
}

// test sets the p-values of the paths that both sides have.
//
// Among a hundred paths, five would pass a plain test by chance, so the paths
// share alpha (a weighted Bonferroni correction). Half goes evenly and half by
// time, so that thousands of tiny paths cannot hide a change in a large one. A
// weight is the same however the runs are dealt to the sides, and so does not
// bias the test.
func test(changes []*Change) {
	sizes := make([]float64, len(changes))
	for which := range numTested {
		var paths, sum float64
		for i, c := range changes {
			c.p[which], sizes[i] = 1, 0
			if size := c.pooled(c.tested(which)); c.Old.Runs > 0 && c.New.Runs > 0 && size > 0 {
				sizes[i], sum, paths = size, sum+size, paths+1
			}
		}
		for i, c := range changes {
			if sizes[i] > 0 {
				c.p[which] = c.pValue(c.tested(which), (1/paths+sizes[i]/sum)/2)
			}
		}
	}
}

// pooled sums a quantity over all runs.
func (c *Change) pooled(q quantity) (sum float64) {
	for _, nodes := range c.nodes {
		for _, n := range nodes {
			if hasSpans(n) {
				sum += q(&n.Stats)
			}
		}
	}
	return sum
}

// pValue tests a quantity that has the given share of alpha. It takes the better
// of two tests, and pays for that with a factor of two: Mann-Whitney's is not
// upset by a stray slow run, but only Welch's can be sure from a few runs.
func (c *Change) pValue(q quantity, share float64) float64 {
	before := benchmath.NewSample(c.values(nil, 0, q), &benchmath.DefaultThresholds)
	after := benchmath.NewSample(c.values(nil, 1, q), &benchmath.DefaultThresholds)
	if constant(before) && constant(after) {
		if before.Values[0] == after.Values[0] {
			return 1
		}
		return 0
	}
	factor := 2 / share
	p := benchmath.AssumeNormal.Compare(before, after).P
	// Ranking is the slow test, and among very many paths it cannot succeed.
	if leastRankP(len(before.Values), len(after.Values))*factor <= alpha {
		p = min(p, benchmath.AssumeNothing.Compare(before, after).P)
	}
	return min(p*factor, 1)
}

func constant(s *benchmath.Sample) bool { return s.Values[0] == s.Values[len(s.Values)-1] }

// leastRankP returns Mann-Whitney's p-value for samples that do not overlap.
func leastRankP(m, n int) float64 {
	p := 2.0
	for i := 1; i <= m; i++ {
		p *= float64(i) / float64(n+i)
	}
	return min(p, 1)
}
