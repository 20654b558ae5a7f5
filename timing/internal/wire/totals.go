package wire

import (
	"math"

	"github.com/timingview/timingview/labels"
)

// bucketsPerRecord keeps a piece of a histogram within MaxRecord.
const bucketsPerRecord = 256

// The bits that say which parts a measure has in a totals record.
const (
	hasCounts     = 1 << iota // some spans lack it
	hasConcurrent             // some are concurrent
	hasSpread
	hasHighWords // a sum is past 64 bits
)

func (w *Records) totals(path labels.PathID, s *labels.Stats) {
	histogram := s.Histogram()
	noHistogram := s.PerIteration.Iterations > 0 && (w.NoHistograms || histogram == nil)
	b := AppendInts(AppendUints(w.record(recTotals, nil), uint64(path), bit(noHistogram)), s.Count)
	var flags labels.Flags
	for f := labels.Open; f < labels.Summed; f <<= 1 {
		if s.Flagged(f) != 0 {
			flags |= f
		}
	}
	b = append(b, byte(flags))
	for ; flags != 0; flags &= flags - 1 {
		b = AppendInts(b, s.Flagged(flags&-flags))
	}
	metrics := labels.Clocks.Metrics() | s.Metrics()
	b = AppendUints(b, uint64(metrics))
	for m := range metrics.All() {
		b = appendMeasure(b, s.Measure(m), s.Count)
	}
	w.buf = b
	if noHistogram || histogram == nil {
		return
	}
	// Each record of counts and values ends in a count of 0.
	n := 0
	for value, count := range histogram {
		if n%bucketsPerRecord == 0 {
			w.buf = AppendUints(w.record(recBuckets, nil), uint64(path), 0)
		}
		w.buf = AppendUints(appendFloat(AppendUints(w.buf[:len(w.buf)-1], uint64(count)), value), 0)
		n++
	}
}

func appendMeasure(b []byte, m labels.Measure, spans int64) []byte {
	sums := []labels.Sum{m.Total, m.Self, m.Concurrent}
	parts := bit(m.Count != spans || m.SelfCount != spans)*hasCounts |
		bit(m.Concurrent != labels.Sum{})*hasConcurrent | bit(m.PerIteration.Iterations > 0)*hasSpread
	for _, sum := range sums {
		parts |= bit(sum != labels.SumOf(int64(sum.Low))) * hasHighWords
	}
	b = append(b, byte(parts))
	if parts&hasCounts != 0 {
		b = AppendInts(b, m.Count, m.SelfCount)
	}
	for _, sum := range sums[:2+bit(parts&hasConcurrent != 0)] {
		b = AppendInts(b, int64(sum.Low))
		if parts&hasHighWords != 0 {
			b = AppendInts(b, sum.High)
		}
	}
	if s := m.PerIteration; parts&hasSpread != 0 {
		b = appendFloat(appendFloat(appendFloat(AppendUints(b, uint64(s.Iterations)), s.Sum), s.Min), s.Max)
	}
	return b
}

func (r *reader) measure(spans int64) labels.Measure {
	parts := r.uint()
	m := labels.Measure{Count: spans, SelfCount: spans}
	if parts&hasCounts != 0 {
		m.Count, m.SelfCount = r.int(), r.int()
	}
	for _, sum := range []*labels.Sum{&m.Total, &m.Self, &m.Concurrent}[:2+bit(parts&hasConcurrent != 0)] {
		*sum = labels.SumOf(r.int())
		if parts&hasHighWords != 0 {
			sum.High = r.int()
		}
	}
	if s := &m.PerIteration; parts&hasSpread != 0 {
		s.Iterations, s.Sum, s.Min, s.Max = r.size(), r.floatUpTo(math.MaxFloat64), r.float(), r.float()
	}
	return m
}

func (d *Decoder) totals(r *reader, s *labels.Stats) {
	// The values follow in records of their own.
	s.SetHistogram(func(func(float64, int64) bool) {})
	if r.uint() != 0 {
		s.SetHistogram(nil)
	}
	if d.version == 1 {
		d.totalsOfVersion1(r, s)
		return
	}
	s.Count = r.int()
	for flags := r.uint(); flags != 0; flags &= flags - 1 {
		s.SetFlagged(labels.Flags(flags&-flags), r.int())
	}
	for m := range d.metricsOf(r.uint()) {
		if measure := r.measure(s.Count); m != noMetric {
			s.SetMeasure(m, measure)
		}
	}
}

// totalsOfVersion1 reads a totals record as version 1 has it.
func (d *Decoder) totalsOfVersion1(r *reader, s *labels.Stats) {
	count := func() int64 { return max(r.int(), 0) }
	sum := func() labels.Sum { return labels.SumOf(count()) }
	spread := func() (s labels.Spread) {
		s.Iterations = r.size()
		if s.Iterations != 0 {
			s.Sum, s.Min, s.Max = float64(r.int()), r.float(), r.float()
		}
		return s
	}
	s.Count = count()
	wall := labels.Measure{Count: s.Count, SelfCount: s.Count, Total: sum(), Self: sum()}
	cpu := labels.Measure{Total: sum(), Self: sum(), Count: s.Count - count(), SelfCount: s.Count - count()}
	for _, f := range [...]labels.Flags{labels.Open, labels.Forced, labels.Concurrent, labels.Clipped, labels.Joined} {
		s.SetFlagged(f, count())
	}
	wall.Concurrent, cpu.Concurrent, wall.PerIteration = sum(), sum(), spread()
	s.SetMeasure(labels.Wall, wall)
	s.SetMeasure(labels.CPU, cpu)
	for m := range d.metricsOf(r.upTo(1<<18 - 1)) {
		n := count()
		s.SetMeasure(m, labels.Measure{
			Count: n, SelfCount: n, Total: sum(), Self: sum(), Concurrent: sum(), PerIteration: spread(),
		})
	}
}

func (r *reader) buckets(s *labels.Stats) {
	s.SetHistogram(func(yield func(float64, int64) bool) {
		for count := r.size(); count != 0 && yield(r.float(), count); {
			count = r.size()
		}
	})
}
