package clock

import (
	"math/rand/v2"
	"testing"

	"github.com/stretchr/testify/assert"
)

// A madeUpLabel has spans whose work and waits are drawn at random.
type madeUpLabel struct {
	name       string
	oneIn      int // of the spans of a run
	work, wait func(r *rand.Rand, progress float64) int64

	trust        Trust
	truth, shown int64
}

// A simulation plays the policy as a Clock does, on a thread whose waits it knows.
type simulation struct {
	window
	rand            *rand.Rand
	hidden, dueIn   int64
	calls, spans    int
	preemptionEvery int64
}

// gap lets a label work and wait, before a gap of the next.
func (s *simulation) gap(l, next *madeUpLabel, work, wait int64) {
	if s.preemptionEvery > 0 && s.rand.Int64N(s.preemptionEvery) < work {
		wait += 3_000_000
	}
	gap := work + wait
	l.truth, l.shown = l.truth+work, l.shown+gap
	s.hidden, s.dueIn = s.hidden+wait, s.dueIn-gap
	switch {
	case s.dueIn > 0 && gap < safeGap && (s.unaudited == 0 || next.trust.trusted()):
	case s.dueIn > 0 && s.takes(&l.trust, gap) && next.trust.trusted():
		s.add(&l.trust, gap)
	default:
		var waited int64
		waited, s.dueIn = s.close(gap, s.hidden+s.rand.Int64N(600)-300, &l.trust)
		next.trust.noteEntry()
		l.shown -= waited
		s.hidden = 0
		s.calls++
	}
}

func between(low, high int64) func(*rand.Rand, float64) int64 {
	return func(r *rand.Rand, _ float64) int64 { return low + r.Int64N(high-low+1) }
}

// sometimes blocks for 5 to 50 us in one span of n, from some way into the run.
func sometimes(n int, from float64) func(*rand.Rand, float64) int64 {
	return func(r *rand.Rand, progress float64) int64 {
		if progress < from || r.IntN(n) != 0 {
			return 0
		}
		return between(5000, 50_000)(r, 0)
	}
}

func simulate(seed uint64, preemptionEvery int64, labels ...*madeUpLabel) (callsPerSpan float64) {
	const spans = 200_000
	s := simulation{rand: rand.New(rand.NewPCG(seed, 0)), preemptionEvery: preemptionEvery}
	outer := new(madeUpLabel)
	for s.spans < spans {
		for _, l := range labels {
			if progress := float64(s.spans) / spans; s.rand.IntN(l.oneIn) == 0 {
				s.gap(outer, l, 40, 0)
				s.gap(l, outer, l.work(s.rand, progress), l.wait(s.rand, progress))
				s.spans++
			}
		}
	}
	return float64(s.calls) / spans
}

func TestEveryLabelStaysWithinTwoPercent(t *testing.T) {
	never := between(0, 0)
	for seed := range uint64(6) {
		labels := []*madeUpLabel{
			{name: "steady", oneIn: 1, work: between(3900, 4100), wait: never},
			{name: "uneven", oneIn: 8, work: between(1000, 80_000), wait: never},
			{name: "blocks always", oneIn: 200, work: between(3000, 5000), wait: sometimes(1, 0)},
			{name: "blocks one in fifty", oneIn: 4, work: between(3900, 4100), wait: sometimes(50, 0)},
			{name: "uneven, and blocks", oneIn: 8, work: between(1000, 60_000), wait: sometimes(10, 0)},
			{name: "blocks late", oneIn: 8, work: between(1000, 40_000), wait: sometimes(2, 0.8)},
			{name: "rare", oneIn: 20_000, work: between(20_000, 30_000), wait: sometimes(2, 0)},
		}
		simulate(seed, int64(seed%2)*3_000_000, labels...)
		for _, l := range labels {
			assert.InEpsilon(t, l.truth, l.shown, 0.02, "%s, seed %d", l.name, seed)
		}
	}
}

func TestLabelsThatDoNotBlockNeedFewCalls(t *testing.T) {
	never := between(0, 0)
	for _, preemptionEvery := range []int64{0, 3_000_000} {
		steady := &madeUpLabel{oneIn: 1, work: between(3900, 4100), wait: never}
		assert.Less(t, simulate(1, preemptionEvery, steady), 0.005)
		uneven := &madeUpLabel{oneIn: 1, work: between(1000, 7000), wait: never}
		assert.Less(t, simulate(1, preemptionEvery, uneven), 0.02)
	}
}

func TestWhatALabelCanHideFollowsItsAge(t *testing.T) {
	const gap = 20_000
	for _, age := range []int64{1e6, 20e6, 100e6, 2e9} {
		s := simulation{rand: rand.New(rand.NewPCG(1, 0))}
		outer, l := new(madeUpLabel), new(madeUpLabel)
		for l.truth < age {
			s.gap(outer, l, 40, 0)
			s.gap(l, outer, gap, 0)
		}
		// From here on it waits for as long as it used to work, which is the best hiding place.
		for range 1000 {
			s.gap(outer, l, 40, 0)
			s.gap(l, outer, 0, gap)
		}
		assert.LessOrEqual(t, l.shown-l.truth, min(minWindow+age/timePerWindow, maxWindow)+5*gap, "after %d ns", age)
	}
}
