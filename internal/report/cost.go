package report

import (
	"fmt"
	"hash/maphash"
	"math"
	"strings"

	"github.com/timingview/timingview/internal/events"
	"github.com/timingview/timingview/labels"
	"github.com/timingview/timingview/timing/tree"
)

// Cost estimates what recording some spans cost, in nanoseconds, from the
// recorder's own calibration. It is 0 for a trace from another tool.
func Cost(info *labels.Info, s *labels.Stats) float64 {
	each := info.SpanCost
	if s.Wall > 1000*s.Count {
		each = max(each, info.LongSpanCost)
	}
	return float64(each) * float64(s.Count-s.Flagged(labels.Joined))
}

// A load is what recording some spans cost, beside the time that they took.
type load struct {
	name      string
	cost      float64
	wall, cpu float64 // cpu is infinite if it is unknown
}

// loadOf leaves out the cost of spans that are open or were not timed, since their
// time may have been any.
func loadOf(info *labels.Info, s *labels.Stats) load {
	wall := s.Measure(labels.Wall)
	l := load{wall: wall.Total.Float64(), cpu: math.Inf(1)}
	if timed := wall.Count - s.Flagged(labels.Open); timed > 0 {
		l.cost = Cost(info, s) * float64(timed) / float64(s.Count)
	}
	// A clock that read no time at all did not see the recording either.
	if cpu, _ := CPU(s); cpu.Float64() > 0 {
		l.cpu = cpu.Float64()
	} else if s.Count == 0 {
		l.cpu = 0
	}
	return l
}

func (l load) heavy() bool { return 10*l.cost > min(l.wall, l.cpu) }

// Heavy reports whether recording some spans cost over 10% of their wall time or
// of their CPU time.
func Heavy(info *labels.Info, s *labels.Stats) bool {
	return info.SpanCost > 0 && loadOf(info, s).heavy()
}

// runTime returns the time that recording is a part of: the CPU time of all spans, or
// their wall time where that is unknown.
func runTime(t *tree.Tree) (sum float64) {
	for n := range t.All() {
		if n.HasSelfCPU() {
			sum += float64(n.SelfCPU)
		} else {
			sum += float64(max(n.Self, 0))
		}
	}
	return sum
}

// leastHarm bounds the product of two shares that recording has: of a label's time, and of
// the run's. Under it the label is too nearly right, or too small, to warn of.
const leastHarm = 1e-4

// heavyLoads returns the costliest labels that are heavy and matter, and how many there are.
func heavyLoads(t *tree.Tree, shown func(name string) bool) (costliest []load, count int) {
	// Of a million labels few can matter. Sums by a hash of the name find the candidates.
	least, seed, costs := leastHarm*runTime(t), maphash.MakeSeed(), make([]float64, min(Paths(t)+1, 1<<16))
	costOf := func(name string) *float64 { return &costs[maphash.String(seed, name)%uint64(len(costs))] }
	for n := range t.All() {
		*costOf(n.Name) += Cost(&t.Info, &n.Stats)
	}
	var loads []load
	index := map[string]int{}
	for n := range t.All() {
		if *costOf(n.Name) < least {
			continue
		}
		i, ok := index[n.Name]
		if !ok {
			i, index[n.Name], loads = len(loads), len(loads), append(loads, load{name: n.Name})
		}
		loads[i].add(loadOf(&t.Info, &n.Stats))
	}
	best := events.Slowest[load]{Limit: maxNamed}
	for i, l := range loads {
		if l.heavy() && l.cost*min(l.cost/min(l.wall, l.cpu), 1) >= least && (shown == nil || shown(l.name)) {
			best.Offer(Rounded(l.cost).Int64(), &loads[i])
			count++
		}
	}
	return best.Sorted(), count
}

func (l *load) add(o load) { l.cost, l.wall, l.cpu = l.cost+o.cost, l.wall+o.wall, l.cpu+o.cpu }

// costNote says what recording cost, if that is known and over 1% of the run.
func costNote(t *tree.Tree) []string {
	if t.Info.SpanCost == 0 {
		return nil
	}
	var all float64
	for n := range t.All() {
		all += Cost(&t.Info, &n.Stats)
	}
	if 100*all <= runTime(t) {
		return nil
	}
	cost := fmt.Sprintf("recording cost about %dns a span", t.Info.SpanCost.Nanoseconds())
	if t.Info.LongSpanCost > t.Info.SpanCost {
		cost += fmt.Sprintf(" (%dns over 1us)", t.Info.LongSpanCost.Nanoseconds())
	}
	return []string{cost + ", " + Amount(labels.Nanoseconds, Rounded(all)) + " in all; nothing is subtracted"}
}

// HeavyNote names the labels where recording cost over 10% of the time, if there are any,
// but for those that are a negligible part of the run. shown is nil, or says which
// labels the reader sees.
func HeavyNote(t *tree.Tree, shown func(name string) bool) []string {
	if t.Info.SpanCost == 0 {
		return nil
	}
	loads, count := heavyLoads(t, shown)
	if count == 0 {
		return nil
	}
	var list []string
	for _, l := range loads {
		share := Percent(l.cost, max(l.wall, l.cost))
		if 10*l.cost <= l.wall || 2*l.cpu < l.wall {
			share = Percent(l.cost, max(l.cpu, l.cost)) + " of CPU"
		}
		list = append(list, Label(l.name)+" ("+share+")")
	}
	if rest := count - len(list); rest > 0 {
		list = append(list, fmt.Sprintf("and %d more", rest))
	}
	return []string{"recording is over 10% of the time of: " + strings.Join(list, ", ")}
}
