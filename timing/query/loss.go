package query

import (
	"github.com/timingview/timingview/internal/events"
	"github.com/timingview/timingview/labels"
)

// A family is what an open span has heard from its children, for a pruner.
type family struct {
	dropped labels.Stats // whole children
	nested  labels.Stats // what was deducted from the children that are kept

	// The children of a span on a loose track may overlap, or run elsewhere, so they
	// need not add up to what they took from it.
	all                 labels.Stats
	anyCover, keptCover events.Cover
	loose, hasKeptChild bool
}

func newFamily(loose bool) *family {
	f := &family{loose: loose}
	f.dropped.SetHistogram(nil)
	f.nested, f.all = f.dropped, f.dropped
	return f
}

// addTotals adds a span's totals, whatever its flags say.
func addTotals(to *labels.Stats, s *labels.Span) {
	to.Add(&labels.Span{Wall: s.Wall, Self: s.Wall, CPU: s.CPU, SelfCPU: s.CPU, Values: s.Values, Iterations: 1})
}

// lostAny also counts the children that were dropped and outlive their parent.
func (f *family) lostAny() bool {
	return f.dropped.Count+f.nested.Count > 0 || f.anyCover.Open > f.keptCover.Open
}

// overlaps reports whether the children of s took less wall time than their sum.
func (f *family) overlaps(s *labels.Span) bool {
	return f.loose && (f.all.Wall != s.Wall-s.Self || f.anyCover.Open > 0)
}

// lost returns how much of a total of s went to what was dropped, or Unknown.
func (f *family) lost(s *labels.Span, m labels.Metric, total, self int64) int64 {
	sums := f.dropped.Measure(m)
	sums.Merge(f.nested.Measure(m))
	end := s.Start + s.Wall
	switch taken := total - self; {
	case total < 0 || m == labels.CPU && !f.loose && sums.Count < f.dropped.Count+f.nested.Count:
		return labels.Unknown
	case !f.loose:
		return sums.Total.Int64()
	case self < 0:
		return labels.Unknown
	case taken == 0 || !f.hasKeptChild && f.anyCover.Until(end) == s.Wall-s.Self:
		return taken
	case f.all.Measure(m).Total == labels.SumOf(taken) && !f.overlaps(s):
		return sums.Total.Int64()
	case m == labels.Wall && f.anyCover.Until(end) == taken:
		return taken - f.keptCover.Until(end)
	}
	return labels.Unknown
}

// A reduced span is one after what it lost, together with that loss.
type reduced struct {
	span, loss         labels.Span
	values, lostValues labels.Values
}

// reduce fills r, and reports whether the loss of wall time is known. The loss is
// deducted from the totals of s, or else added to their self parts.
func (r *reduced) reduce(s *labels.Span, f *family, deduct bool) bool {
	r.span, r.loss = *s, labels.Span{}
	shift := func(m labels.Metric, total, self *int64) (lost int64) {
		lost = f.lost(s, m, *total, *self)
		switch {
		case lost < 0 && deduct:
			*total = labels.Unknown
		case lost < 0:
			*self = labels.Unknown
		case deduct:
			*total = max(*total-lost, *self, 0)
		case *self >= 0:
			*self += min(lost, max(*total-*self, 0))
		}
		return lost
	}
	r.loss.Wall = shift(labels.Wall, &r.span.Wall, &r.span.Self)
	r.loss.CPU = shift(labels.CPU, &r.span.CPU, &r.span.SelfCPU)
	if s.Values != nil {
		r.values, r.lostValues = *s.Values, labels.Values{}
		r.span.Values, r.loss.Values = &r.values, &r.lostValues
		for m := range s.Values.Known.All() {
			lost := shift(m, &r.values.Total[m], &r.values.Self[m])
			if lost < 0 {
				r.values.Known &^= 1 << m
			} else {
				r.lostValues.Set(m, lost, lost)
			}
		}
	}
	return r.loss.Wall >= 0
}

// correction returns what to add to a path's sums, whole, for a loss.
func correction(whole, lost *labels.Stats, deduct bool) *labels.Stats {
	change := new(labels.Stats)
	for m := range (labels.Clocks.Metrics() | whole.Metrics()&lost.Metrics()).All() {
		all, part := whole.Measure(m), lost.Measure(m)
		// Children that overlap add up to more than they took from their parent.
		amount := part.Total.Sub(part.Concurrent)
		if taken := all.Total.Sub(all.Self); all.SelfCount == whole.Count && taken.Sub(amount).High < 0 {
			amount = taken
		}
		var sums labels.Measure
		switch {
		case !deduct:
			sums.Self = amount
		case m == labels.CPU && part.Count < lost.Count:
			sums.Count = -1 // one span lacks it, which makes the sum unknown
		default:
			sums.Total = labels.Sum{}.Sub(amount)
		}
		change.SetMeasure(m, sums)
	}
	if deduct {
		change.SetHistogram(nil)
	}
	return change
}

// deducted returns the loss that a correction passes on to the path above.
func deducted(change *labels.Stats) *labels.Stats {
	return restate(change, func(m *labels.Measure) { m.Total = labels.Sum{}.Sub(m.Total) })
}
