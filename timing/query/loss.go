package query

import (
	"github.com/timingview/timingview/internal/events"
	"github.com/timingview/timingview/labels"
)

// parts adds up some parts of one span: its children, or what they lost.
type parts struct {
	count, wall, cpu int64                     // cpu is Unknown if any part's is
	metrics          *[labels.NumMetrics]int64 // nil until a part has one
}

func (p *parts) add(s *labels.Span) {
	p.count++
	p.wall += s.Wall
	if p.cpu < 0 || s.CPU < 0 {
		p.cpu = labels.Unknown
	} else {
		p.cpu += s.CPU
	}
	if s.Values == nil {
		return
	}
	if p.metrics == nil {
		p.metrics = new([labels.NumMetrics]int64)
	}
	for m := range s.Values.Known.All() {
		p.metrics[m] += s.Values.Total[m]
	}
}

func (p *parts) total(m labels.Metric) int64 {
	switch {
	case m == labels.Wall:
		return p.wall
	case m == labels.CPU:
		return p.cpu
	case p.metrics == nil:
		return 0
	}
	return p.metrics[m]
}

// A family is what an open span has heard from its children, for a pruner.
type family struct {
	lost    parts        // children that were dropped, and what was deducted from the others
	loose   *looseFamily // nil unless the span is on a loose track and has children
	summed  bool
	onLoose bool
}

// The children of a span on a loose track may overlap, or run elsewhere, so they
// need not add up to what they took from it.
type looseFamily struct {
	all                 parts
	anyCover, keptCover events.Cover
	hasKeptChild        bool
	deducted            int64 // how many of the children that are kept lost something
}

// lostAny also counts the children that were dropped and outlive their parent.
func (f *family) lostAny() bool {
	return f.lost.count > 0 || f.loose != nil && f.loose.anyCover.Open > f.loose.keptCover.Open
}

// overlap reports whether the children of s took less wall time than their sum.
func (l *looseFamily) overlap(s *labels.Span) bool {
	return l.all.wall != s.Wall-s.Self || l.anyCover.Open > 0
}

// loss returns how much of a total of s went to what was dropped, or Unknown.
func (f *family) loss(s *labels.Span, m labels.Metric, total, self int64) int64 {
	l, end := f.loose, s.Start+s.Wall
	switch taken := total - self; {
	case l == nil:
		return f.lost.total(m)
	case self < 0:
		return labels.Unknown
	case taken == 0 || !l.hasKeptChild && l.anyCover.Until(end) == s.Wall-s.Self:
		return taken
	case l.all.total(m) == taken && !l.overlap(s):
		return f.lost.total(m)
	case m == labels.Wall && l.anyCover.Until(end) == taken:
		return taken - l.keptCover.Until(end)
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
	r.span, r.loss.Values = *s, nil
	shift := func(m labels.Metric, total, self *int64) (lost int64) {
		lost = f.loss(s, m, *total, *self)
		switch {
		case *total < 0:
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
