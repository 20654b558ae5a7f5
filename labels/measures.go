package labels

// measures holds a Measure for each of some metrics. Most parts of the scheduler's
// split are zero in every span of a path, so such metrics share one.
type measures struct {
	own   Metrics
	list  []Measure // one for each of own, in order
	zeros Metrics
	zero  Measure // of each of zeros
}

func (ms *measures) all() Metrics { return ms.own | ms.zeros }

func (ms *measures) get(m Metric) Measure {
	switch {
	case ms.own.Has(m):
		return ms.list[ms.own.below(m)]
	case ms.zeros.Has(m):
		return ms.zero
	}
	return Measure{}
}

// at returns a metric's measure for writing.
func (ms *measures) at(m Metric) *Measure {
	ms.separate(1 << m)
	return &ms.list[ms.own.below(m)]
}

// separate gives each of a set of metrics a measure of its own.
func (ms *measures) separate(set Metrics) {
	set &= allMetrics &^ ms.own
	if set == 0 {
		return
	}
	list := make([]Measure, 0, (ms.own | set).below(NumMetrics))
	for m := range (ms.own | set).All() {
		list = append(list, ms.get(m))
	}
	ms.own, ms.list, ms.zeros = ms.own|set, list, ms.zeros&^set
}

// prepare makes ready to add to some metrics, of which zeros get nothing but counts.
// It reports whether the shared measure is among them.
func (ms *measures) prepare(set, zeros Metrics) bool {
	if ms.all() == 0 {
		ms.zeros = zeros
	}
	if ms.zeros&set == 0 {
		ms.separate(set)
		return false
	}
	ms.separate(set&^ms.zeros | ms.zeros&^zeros)
	return true
}

// add adds one span, with the sums taken from part.
func (ms *measures) add(part, whole *Values, flags Flags, iterations int64) {
	zeros := whole.Known
	for m := range NumMetrics {
		if whole.Total[m]|whole.Self[m] != 0 {
			zeros &^= 1 << m
		}
	}
	shared := ms.prepare(whole.Known, zeros)
	if shared {
		ms.zero.add(0, 0, 0, flags, iterations)
	}
	for m := range (ms.own & whole.Known).All() {
		ms.list[ms.own.below(m)].add(part.Total[m], part.Self[m], whole.Total[m], flags, iterations)
	}
}

func (m *Measure) add(total, self, whole int64, flags Flags, iterations int64) {
	m.Count++
	m.SelfCount++
	m.Self = m.Self.Add(SumOf(self))
	if flags&Within == 0 {
		m.Total = m.Total.Add(SumOf(total))
	}
	if flags&Concurrent != 0 {
		m.Concurrent = m.Concurrent.Add(SumOf(total))
	}
	if iterations > 0 {
		m.PerIteration.add(iterations, float64(whole), perIteration(whole, iterations))
	}
}

func (ms *measures) merge(o *measures) {
	shared := ms.prepare(o.all(), o.zeros)
	if shared {
		ms.zero.Merge(o.zero)
	}
	for m := range (ms.own & o.all()).All() {
		ms.at(m).Merge(o.get(m))
	}
}

// Merge adds the spans that o sums up.
func (m *Measure) Merge(o Measure) {
	m.Count += o.Count
	m.SelfCount += o.SelfCount
	m.Total, m.Self, m.Concurrent = m.Total.Add(o.Total), m.Self.Add(o.Self), m.Concurrent.Add(o.Concurrent)
	m.PerIteration.merge(o.PerIteration)
}
