package diff

import (
	"math"
	"slices"

	"github.com/aclements/go-moremath/stats"
)

// Noise is reckoned in logarithms: a slow machine multiplies times, and a path that
// takes a hundred times as long also varies a hundred times as much.

// A pair holds a figure's logarithm in each run of each side, in rising order.
type pair [2][]float64

func logOf(v float64) float64 { return math.Log(v + tiny) }

// tiny stands in for zero, which has no logarithm.
const tiny = 1e-3

// logs returns a figure of c, in room if that is large enough.
func (c *Change) logs(room []float64, f figure) pair {
	room = c.values(room[:0], oldSide, f)
	split := len(room)
	room = c.values(room, newSide, f)
	for i, v := range room {
		room[i] = logOf(v)
	}
	return pair{room[:split], room[split:]}
}

func (p pair) growth() float64 { return median(p[newSide]) - median(p[oldSide]) }

// rising returns p with the sides in such an order that it grows.
func (p pair) rising() pair {
	if p.growth() < 0 {
		return pair{p[newSide], p[oldSide]}
	}
	return p
}

// gap returns how far the fastest new run is above the slowest old one.
func (p pair) gap() float64 { return p[newSide][0] - p[oldSide][len(p[oldSide])-1] }

// An estimate is what a t-test knows of growth.
type estimate struct {
	growth, stdErr float64
	freedom        int // 0 if no side has two runs, and stdErr is then 0
}

// estimate compares the means of the sides. If trim is set it leaves out the slower
// half of each, as in Yuen's test: a stall only ever adds time.
func (p pair) estimate(trim bool) (e estimate) {
	var means [2]float64
	var squares, weight float64
	for side, values := range p {
		kept := len(values)
		if trim {
			kept = kept/2 + 1
		}
		means[side] = stats.Mean(values[:kept])
		squares += clippedSquares(values, kept)
		weight, e.freedom = weight+1/float64(kept), e.freedom+kept-1
	}
	e.growth = means[newSide] - means[oldSide]
	if e.freedom > 0 {
		e.stdErr = math.Sqrt(squares / float64(e.freedom) * weight)
	}
	return e
}

// clippedSquares sums the squared deviations, with all values past the first kept
// lowered to the last of those.
func clippedSquares(values []float64, kept int) (squares float64) {
	highest := values[kept-1]
	if highest == values[0] {
		// A coarse clock makes ties, which do not show that there is no noise.
		next := max(slices.IndexFunc(values, func(v float64) bool { return v > highest }), 0)
		return (values[next] - highest) * (values[next] - highest) / 2
	}
	var mean float64
	for _, v := range values {
		mean += min(v, highest) / float64(len(values))
	}
	for _, v := range values {
		squares += (min(v, highest) - mean) * (min(v, highest) - mean)
	}
	return squares
}

// chance returns how likely noise alone is to give as much growth, times factor, and
// at most 1. It takes the better of two tests, and pays for that: one is not upset by
// stalls, and the other needs fewer runs.
func (p pair) chance(factor float64) float64 {
	least := 1.0
	for _, trim := range [2]bool{false, true} {
		switch e := p.estimate(trim); {
		case e.freedom == 0 || !(e.growth > 0):
		case e.stdErr == 0:
			return 0
		// The normal tail is thinner, and far quicker to rule a path out with.
		case factor*math.Erfc(e.growth/e.stdErr/math.Sqrt2) < 1:
			least = min(least, 2*factor*stats.TDist{V: float64(e.freedom)}.CDF(-e.growth/e.stdErr))
		}
	}
	return least
}

// ruledOut is how many standard errors away some growth must be, to be ruled out.
const ruledOut = 3.5

// mayReach reports whether the true growth may be as large as some. It may if the
// estimate is nearer to that than to none, whatever the noise seems to be.
func (p pair) mayReach(growth float64, usual scatter) bool {
	const enoughFreedom = 6 // for a path's own runs to tell its noise
	for _, trim := range [2]bool{false, true} {
		e := p.estimate(trim)
		if e.freedom < enoughFreedom {
			e.stdErr = max(e.stdErr, usual.stdErr)
		}
		if e.growth+max(ruledOut*e.stdErr, growth/2) <= growth {
			return false
		}
	}
	return true
}

// A budget shares out the chance of a false alarm. Among a hundred paths five would
// pass a plain test by chance, so each gets only a part (a weighted Bonferroni
// correction). Half goes evenly and half by size, so that thousands of tiny paths
// cannot hide a change in a large one.
type budget struct{ paths, size float64 }

func (b *budget) add(size float64) {
	if size > 0 {
		b.paths, b.size = b.paths+1, b.size+size
	}
}

// factor returns what to multiply the p-value of a path by.
func (b *budget) factor(size float64) float64 { return 2 / (1/b.paths + size/b.size) }

// size sums a figure's metric over all runs. It is the same however the runs are
// dealt to the sides, and so biases no test.
func (c *Change) size(f figure) (sum float64) {
	for _, n := range c.row() {
		if c.onBothSides() && hasSpans(n) {
			sum += c.sum(&n.Stats, f.metric, f.part)
		}
	}
	return sum
}

// fewestWitnesses is how many paths it takes to say what is typical of them.
const fewestWitnesses = 4

// A scatter is how much the growth of a typical large path owes to noise. It speaks
// for a path that has too few runs to speak for itself.
type scatter struct {
	stdErr    float64
	witnesses int
}

// newScatter looks at the cost of a call, which a loop's length does not change. With
// several runs it takes the paths' median standard error. With one run a side, it
// takes how far their self values moved apart: noise moves them all, and an edit a few.
func newScatter(large []*Change, f figure) scatter {
	own := figure{f.metric, self, Avg}
	if f.stat == Sum {
		f = f.perCall()
	}
	var errs, growths []float64
	for _, c := range large {
		if c.program.width() == 2 {
			growths = append(growths, c.logs(nil, own).growth())
		} else if e := c.logs(nil, f).estimate(true); e.freedom > 0 {
			errs = append(errs, e.stdErr)
		}
	}
	errs, growths = slices.DeleteFunc(errs, math.IsNaN), slices.DeleteFunc(growths, math.IsNaN)
	if len(errs) >= len(growths) || len(growths) < fewestWitnesses {
		slices.Sort(errs)
		return scatter{median(errs), len(errs)}
	}
	if slices.Max(growths) <= 0 {
		return scatter{} // noise would have moved some the other way
	}
	growths = growths[:min(len(growths), 300)]
	var distances, sizes []float64
	for i, a := range growths {
		sizes = append(sizes, math.Abs(a))
		for _, b := range growths[:i] {
			distances = append(distances, math.Abs(a-b))
		}
	}
	// The lower quartile of the distances between normal values is 0.45 deviations. But if
	// many paths hardly moved, then what moved the others was no noise.
	return scatter{min(lowerQuartile(distances)/0.45, 10*lowerQuartile(sizes)), len(growths)}
}

func lowerQuartile(values []float64) float64 {
	slices.Sort(values)
	return values[len(values)/4]
}

// margin returns the growth that noise does not reach on any path. It is wide, since
// few paths give only a rough scatter, and small ones are noisier than most.
func (s scatter) margin() float64 {
	if s.witnesses < fewestWitnesses {
		return 0
	}
	return min(7*s.stdErr, math.Log(3))
}
