package labels

import "iter"

// A Spread describes a value per iteration over finished spans. A plain span is
// one iteration, and a batch of none is left out.
type Spread struct {
	Iterations int64
	Sum        float64 // never wraps, and is exact up to 104 days of nanoseconds
	Min, Max   float64 // meaningless while Iterations is 0
}

// Avg returns the mean per iteration. It is meaningless while Iterations is 0.
func (s Spread) Avg() float64 { return s.Sum / float64(s.Iterations) }

func (s *Spread) add(iterations int64, sum, each float64) {
	if each < s.Min || s.Iterations == 0 {
		s.Min = each
	}
	if each > s.Max {
		s.Max = each
	}
	s.Iterations += iterations
	s.Sum += sum
}

func (s *Spread) merge(o Spread) {
	if o.Iterations != 0 {
		s.add(o.Iterations, o.Sum, o.Min)
		s.Max = max(s.Max, o.Max)
	}
}

// keeping says what has become of the histogram of some Stats.
type keeping uint8

const (
	implied   keeping = iota // there is at most one iteration, so PerIteration says it all
	kept                     // it is in extra.values
	forgotten                // some values were not kept, so the rest say nothing
)

// onlyForgotten is shared by all Stats that have nothing else to put in an extra.
var onlyForgotten = &extra{keeping: forgotten}

func (s *Stats) keeping() keeping {
	switch {
	case s.extra != nil && s.extra.keeping != implied:
		return s.extra.keeping
	case s.PerIteration.Iterations > 1:
		return forgotten
	}
	return implied
}

// Quantile returns the wall time per iteration that a share q of the finished
// spans do not exceed, within 2%, and whether it is known.
func (s *Stats) Quantile(q float64) (float64, bool) {
	each := s.PerIteration
	if k := s.keeping(); k != kept {
		return each.Min, k == implied && each.Iterations == 1
	}
	v, ok := s.extra.values.quantile(q)
	return min(max(v, each.Min), each.Max), ok
}

// Histogram yields the wall times per iteration in rising order, each with its
// number of spans. A value is exact, or the middle of a bucket 3% wide. It is nil
// if they are not known.
func (s *Stats) Histogram() iter.Seq2[float64, int64] {
	switch s.keeping() {
	case kept:
		return s.extra.values.all
	case forgotten:
		return nil
	}
	return func(yield func(float64, int64) bool) {
		if s.PerIteration.Iterations == 1 {
			yield(s.PerIteration.Min, 1)
		}
	}
}

// SetHistogram changes what Histogram returns. After nil, s keeps no values and
// takes no memory for them, and neither it nor what it is merged into has quantiles.
func (s *Stats) SetHistogram(values iter.Seq2[float64, int64]) {
	if values == nil && s.readRare() == &noRare {
		s.extra = onlyForgotten
		return
	}
	x := s.ownExtra()
	x.values, x.keeping = histogram{}, forgotten
	if values != nil {
		x.keeping = kept
		for v, n := range values {
			x.values.add(v, n)
		}
	}
}

// bucket returns the count that a value adds to, if that is at hand.
func (s *Stats) bucket(v float64) *int64 {
	if s.extra == nil {
		return nil
	}
	return s.extra.values.pages.counter(v)
}

// addValue counts the wall time of a finished span.
func (s *Stats) addValue(iterations int64, sum, each float64) {
	if count := s.bucket(each); count != nil {
		*count++
	} else {
		s.keep(each, iterations)
	}
	s.PerIteration.add(iterations, sum, each)
}

// keep adds the value of a span that PerIteration is about to count.
func (s *Stats) keep(v float64, iterations int64) {
	switch s.keeping() {
	case forgotten:
	case implied:
		if s.PerIteration.Iterations+iterations > 1 {
			s.ownHistogram().add(v, 1)
		}
	default:
		s.extra.values.add(v, 1)
	}
}

// ownHistogram spells out a histogram that is only implied.
func (s *Stats) ownHistogram() *histogram {
	x := s.ownExtra()
	if x.keeping == implied {
		x.keeping = kept
		x.values.add(s.PerIteration.Min, s.PerIteration.Iterations)
	}
	return &x.values
}

// mergeHistogram comes before the merge of PerIteration.
func (s *Stats) mergeHistogram(o *Stats) {
	switch {
	case s.keeping() == forgotten:
	case o.keeping() == forgotten:
		s.SetHistogram(nil)
	case o.keeping() == kept:
		s.ownHistogram().merge(&o.extra.values)
	case o.PerIteration.Iterations == 1:
		s.keep(o.PerIteration.Min, 1)
	}
}
