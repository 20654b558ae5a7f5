package labels

import "math/bits"

// Stats sums up spans. The zero value is empty. Assignment makes a copy that is
// only for reading: one that may change is made with Merge.
//
// A wide tree has a million of these, so what most paths have no use for is
// behind one pointer.
type Stats struct {
	Count int64 // all spans, open ones included

	// Each of these sums the spans that have it, and is [Unknown] if none has. It
	// stops at the largest int64. [Stats.Measure] has the exact sums, and tells how
	// many spans they cover.
	Wall, Self, CPU, SelfCPU int64

	// PerIteration describes the wall time of finished spans.
	PerIteration Spread

	extra *extra
}

// A Measure sums one metric.
type Measure struct {
	// Count spans have a total, and SelfCount a self value. The others add nothing.
	Count, SelfCount int64
	Total, Self      Sum
	Concurrent       Sum    // the part of Total that concurrent spans took
	PerIteration     Spread // for CPU time, empty without [Stats.KeepValue]
}

type extra struct {
	values  histogram
	keeping keeping
	rare    *rare
}

type rare struct {
	flagged [flagsCounted]int64

	// What the four fields of times leave out, in their order.
	lacking [4]int64 // spans that do not have it, unless the field is Unknown
	excess  [4]Sum

	concurrent [2]Sum    // by clock
	metrics    *measures // nil until a span has one
	second     *secondDistribution
}

// flagsCounted covers the flags below Summed.
const flagsCounted = 6

var noRare rare

// readRare returns s's rare part for reading.
func (s *Stats) readRare() *rare {
	if s.extra == nil || s.extra.rare == nil {
		return &noRare
	}
	return s.extra.rare
}

// ownRare returns s's rare part for writing.
func (s *Stats) ownRare() *rare {
	x := s.ownExtra()
	if x.rare == nil {
		x.rare = new(rare)
	}
	return x.rare
}

func (s *Stats) ownExtra() *extra {
	switch s.extra {
	case nil:
		s.extra = new(extra)
	case onlyForgotten:
		s.extra = new(*onlyForgotten)
	}
	return s.extra
}

// HasCPU reports whether CPU is whole: there are spans, and all have it.
func (s *Stats) HasCPU() bool { return s.Count > 0 && s.time(2).count == s.Count }

// HasSelfCPU reports whether SelfCPU is whole.
func (s *Stats) HasSelfCPU() bool { return s.Count > 0 && s.time(3).count == s.Count }

// Flagged returns how many of the spans had one flag.
func (s *Stats) Flagged(f Flags) int64 {
	if i := bits.TrailingZeros8(uint8(f)); i < flagsCounted {
		return s.readRare().flagged[i]
	}
	return 0
}

// SetFlagged changes what Flagged returns.
func (s *Stats) SetFlagged(f Flags, n int64) {
	if i := bits.TrailingZeros8(uint8(f)); i < flagsCounted && n != s.Flagged(f) {
		s.ownRare().flagged[i] = n
	}
}

// Metrics returns the metrics that s has, but for the [Clocks].
func (s *Stats) Metrics() Metrics {
	if ms := s.readRare().metrics; ms != nil {
		return ms.all()
	}
	return 0
}

// Measure returns the sums of any metric. They cover every span only if their
// counts equal s.Count.
func (s *Stats) Measure(m Metric) (sums Measure) {
	r := s.readRare()
	var total, self tally
	switch m {
	case Wall:
		total, self, sums.PerIteration = s.exact(s.Wall, r, 0), s.exact(s.Self, r, 1), s.PerIteration
	case CPU:
		total, self = s.exact(s.CPU, r, 2), s.exact(s.SelfCPU, r, 3)
		if values := s.valuesOf(CPU); values != nil {
			sums.PerIteration = values.PerIteration
		}
	default:
		if r.metrics != nil {
			sums = r.metrics.get(m)
		}
		return sums
	}
	sums.Count, sums.Total, sums.SelfCount, sums.Self = total.count, total.sum, self.count, self.sum
	sums.Concurrent = r.concurrent[m]
	return sums
}

// SetMeasure changes what Measure returns. Set Count first.
func (s *Stats) SetMeasure(m Metric, sums Measure) {
	if m > CPU {
		*s.ownMetrics().at(m) = sums
		return
	}
	s.setTime(2*int(m), tally{sums.Count, sums.Total})
	s.setTime(2*int(m)+1, tally{sums.SelfCount, sums.Self})
	if sums.Concurrent != s.readRare().concurrent[m] {
		s.ownRare().concurrent[m] = sums.Concurrent
	}
	if m == Wall {
		s.PerIteration = sums.PerIteration
	}
}

func (s *Stats) ownMetrics() *measures {
	r := s.ownRare()
	if r.metrics == nil {
		r.metrics = new(measures)
	}
	return r.metrics
}

// A tally is the exact value of one of the four fields of times.
type tally struct {
	count int64
	sum   Sum
}

func (t tally) add(o tally) tally { return tally{t.count + o.count, t.sum.Add(o.sum)} }

func (s *Stats) field(i int) *int64 {
	switch i {
	case 0:
		return &s.Wall
	case 1:
		return &s.Self
	case 2:
		return &s.CPU
	}
	return &s.SelfCPU
}

func (s *Stats) time(i int) tally { return s.exact(*s.field(i), s.readRare(), i) }

func (s *Stats) exact(field int64, r *rare, i int) tally {
	if field < 0 {
		return tally{}
	}
	return tally{s.Count - r.lacking[i], SumOf(field).Add(r.excess[i])}
}

func (s *Stats) setTime(i int, t tally) {
	field := max(t.sum.Int64(), 0)
	lacking, excess := s.Count-t.count, t.sum.Sub(SumOf(field))
	if s.Count > 0 && t.count <= 0 {
		field, lacking, excess = Unknown, 0, Sum{}
	}
	*s.field(i) = field
	if r := s.readRare(); r.lacking[i] != lacking || r.excess[i] != excess {
		r = s.ownRare()
		r.lacking[i], r.excess[i] = lacking, excess
	}
}
