package labels

import "math/bits"

// Add counts a span as passed to a sink's End, unless it is [Summed].
//
// Reading a trace is a third this function, so the usual span calls no other.
func (s *Stats) Add(sp *Span) {
	if sp.Flags != 0 || sp.Values != nil || sp.Iterations != 1 {
		s.addUnusual(sp)
		return
	}
	switch {
	case !addable((s.Wall - 1) | s.Self | sp.Wall | sp.Self):
		s.addPart(sp, sp)
		return
	case addable(s.CPU | s.SelfCPU | sp.CPU | sp.SelfCPU):
		s.CPU += sp.CPU
		s.SelfCPU += sp.SelfCPU
	case s.CPU&s.SelfCPU&sp.CPU&sp.SelfCPU >= 0: // some are known, and some are not
		s.addPart(sp, sp)
		return
	}
	s.Count++
	s.Wall += sp.Wall
	s.Self += sp.Self
	each := float64(sp.Wall)
	if each > s.PerIteration.Max || each < s.PerIteration.Min || s.extra == nil {
		s.addValue(1, each, each)
		return
	}
	if x := s.extra; x != onlyForgotten {
		b := bucket(each)
		i := b>>pageBits - firstPage
		if x.values.pages == nil || i >= numPages || x.values.pages[i] == nil {
			s.addValue(1, each, each)
			return
		}
		x.values.pages[i][b%pageSize]++
	}
	s.PerIteration.Iterations++
	s.PerIteration.Sum += each
}

// addable reports whether the times that were or-ed together are all known, and too
// small for a sum of two to wrap.
func addable(times int64) bool { return times>>62 == 0 }

// addUnusual is Add for a span with flags, metrics or iterations.
func (s *Stats) addUnusual(sp *Span) {
	noCPU := s.CPU&s.SelfCPU&sp.CPU&sp.SelfCPU < 0
	if sp.Flags&(Within|Summed) != 0 || !addable((s.Wall-1)|s.Self|sp.Wall|sp.Self) ||
		!noCPU && !addable(s.CPU|s.SelfCPU|sp.CPU|sp.SelfCPU) {
		s.addPart(sp, sp)
		return
	}
	s.Count, s.Wall, s.Self = s.Count+1, s.Wall+sp.Wall, s.Self+sp.Self
	if !noCPU {
		s.CPU, s.SelfCPU = s.CPU+sp.CPU, s.SelfCPU+sp.SelfCPU
	}
	s.addDetails(sp, sp)
}

// AddRest counts a span of which an earlier part, counted, is in other Stats. The
// sums get only the rest. Minimum, maximum and percentiles get the whole span.
func (s *Stats) AddRest(sp, counted *Span) {
	rest := func(whole, part int64) int64 {
		if whole == Unknown || part == Unknown {
			return Unknown
		}
		return max(whole-part, 0)
	}
	part := *sp
	part.Wall, part.Self = rest(sp.Wall, counted.Wall), rest(sp.Self, counted.Self)
	part.CPU, part.SelfCPU = rest(sp.CPU, counted.CPU), rest(sp.SelfCPU, counted.SelfCPU)
	// A metric that the earlier part lacked has not been counted at all.
	if v, before := sp.Values, counted.Values; v != nil && before != nil {
		part.Values = new(*v)
		for m := range (v.Known & before.Known).All() {
			part.Values.Set(m, rest(v.Total[m], before.Total[m]), rest(v.Self[m], before.Self[m]))
		}
	}
	s.addPart(&part, sp)
}

// addPart is Add for any span, with the sums taken from part.
func (s *Stats) addPart(part, whole *Span) {
	if part.Flags&Summed != 0 {
		return
	}
	if s.isEmpty() && part.Flags&Within == 0 {
		s.Count, s.Wall, s.Self, s.CPU, s.SelfCPU = 1, part.Wall, part.Self, part.CPU, part.SelfCPU
		s.addDetails(part, whole)
		return
	}
	var times [4]tally
	for i, v := range [...]int64{part.Wall, part.Self, part.CPU, part.SelfCPU} {
		switch isTotal := i%2 == 0; {
		case v < 0:
		case isTotal && part.Flags&Within != 0:
			times[i].count = 1
		default:
			times[i] = tally{1, SumOf(v)}
		}
	}
	s.addTimes(1, &times)
	s.addDetails(part, whole)
}

func (s *Stats) addTimes(count int64, times *[4]tally) {
	for i := range times {
		times[i] = times[i].add(s.time(i))
	}
	s.Count += count
	for i := range times {
		s.setTime(i, times[i])
	}
}

// addDetails adds all but the count and the four fields of times.
func (s *Stats) addDetails(part, whole *Span) {
	n := max(whole.Iterations, 0)
	if whole.Flags&Open != 0 {
		n = 0
	}
	for rest := uint8(part.Flags) % (1 << flagsCounted); rest != 0; rest &= rest - 1 {
		s.ownRare().flagged[bits.TrailingZeros8(rest)]++
	}
	if part.Flags&Concurrent != 0 {
		sums := &s.ownRare().concurrent
		sums[Wall] = sums[Wall].Add(SumOf(max(part.Wall, 0)))
		sums[CPU] = sums[CPU].Add(SumOf(max(part.CPU, 0)))
	}
	if part.Values != nil && part.Values.Known != 0 {
		s.ownMetrics().add(part.Values, whole.Values, part.Flags, n)
	}
	if n > 0 {
		s.addValue(n, float64(whole.Wall), perIteration(whole.Wall, n))
	}
}

func (s *Stats) isEmpty() bool {
	return s.Count|s.Wall|s.Self|s.CPU|s.SelfCPU == 0 && s.readRare() == &noRare
}

// perIteration spares a plain span the division.
func perIteration(sum, iterations int64) float64 {
	if iterations == 1 {
		return float64(sum)
	}
	return float64(sum) / float64(iterations)
}

// Merge adds the spans that o sums up.
func (s *Stats) Merge(o *Stats) {
	s.mergeHistogram(o)
	s.PerIteration.merge(o.PerIteration)
	from := o.readRare()
	if from == &noRare && s.isEmpty() {
		s.Count, s.Wall, s.Self, s.CPU, s.SelfCPU = o.Count, o.Wall, o.Self, o.CPU, o.SelfCPU
		return
	}
	wall, self, cpu, selfCPU := s.Wall+o.Wall, s.Self+o.Self, s.CPU+o.CPU, s.SelfCPU+o.SelfCPU
	signs := s.Wall | s.CPU | s.SelfCPU | o.Wall | o.CPU | o.SelfCPU | wall | self | cpu | selfCPU
	if from == &noRare && s.Wall > 0 && signs >= 0 {
		s.Count, s.Wall, s.Self, s.CPU, s.SelfCPU = s.Count+o.Count, wall, self, cpu, selfCPU
		return
	}
	s.addTimes(o.Count, &[4]tally{o.time(0), o.time(1), o.time(2), o.time(3)})
	if from == &noRare {
		return
	}
	r := s.ownRare()
	for i, n := range from.flagged {
		r.flagged[i] += n
	}
	for i, sum := range from.concurrent {
		r.concurrent[i] = r.concurrent[i].Add(sum)
	}
	if from.metrics != nil {
		s.ownMetrics().merge(from.metrics)
	}
	if from.second != nil {
		s.ownValues(from.second.metric).Merge(&from.second.values)
	}
}
