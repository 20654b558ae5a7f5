package wire

import (
	"iter"

	"github.com/timingview/timingview/labels"
)

// bucketsPerRecord keeps a piece of a histogram within MaxRecord.
const bucketsPerRecord = 256

// counted lists the flags whose counts are among the sums.
var counted = [...]labels.Flags{labels.Open, labels.Forced, labels.Concurrent, labels.Clipped, labels.Joined}

func (w *Writer) totals(path labels.PathID, s *labels.Stats) {
	histogram := s.Histogram()
	blind := s.PerIteration.Iterations > 0 && (w.NoHistograms || histogram == nil)
	b := AppendUints(w.record(recTotals, nil), uint64(path), bit(blind))
	wall, cpu := s.Measure(labels.Wall), s.Measure(labels.CPU)
	b = AppendInts(b, s.Count, wall.Total.Int64(), wall.Self.Int64(), cpu.Total.Int64(), cpu.Self.Int64(),
		s.Count-cpu.Count, s.Count-cpu.SelfCount)
	for _, f := range counted {
		b = AppendInts(b, s.Flagged(f))
	}
	b = appendSpread(AppendInts(b, wall.Concurrent.Int64(), cpu.Concurrent.Int64()), s.PerIteration)
	b = AppendUints(b, MetricBits(s.Metrics()))
	for m := range stored(s.Metrics()).All() {
		ms := s.Measure(m)
		b = appendSpread(AppendInts(b, ms.Count, ms.Total.Int64(), ms.Self.Int64(), ms.Concurrent.Int64()), ms.PerIteration)
	}
	w.records = b
	if !blind && histogram != nil {
		w.buckets(path, histogram)
	}
}

// buckets writes counts and values, each record's ended by a count of 0.
func (w *Writer) buckets(path labels.PathID, h iter.Seq2[float64, int64]) {
	n := 0
	for value, count := range h {
		if n%bucketsPerRecord == 0 {
			w.records = AppendUints(w.record(recBuckets, nil), uint64(path), 0)
		}
		b := AppendUints(w.records[:len(w.records)-1], uint64(count))
		w.records = AppendUints(appendFloat(b, value), 0)
		n++
	}
}

func appendSpread(b []byte, s labels.Spread) []byte {
	if b = AppendUints(b, uint64(s.Iterations)); s.Iterations == 0 {
		return b
	}
	return appendFloat(appendFloat(AppendInts(b, int64(min(s.Sum, 1<<63-1024))), s.Min), s.Max)
}

func (r *reader) spread() (s labels.Spread) {
	if s.Iterations = r.size(); s.Iterations != 0 {
		s.Sum, s.Min, s.Max = float64(r.int()), r.float(), r.float()
	}
	return s
}

func (r *reader) totals(s *labels.Stats) {
	// The values follow in records of their own.
	s.SetHistogram(func(func(float64, int64) bool) {})
	if r.uint() != 0 {
		s.SetHistogram(nil)
	}
	count := func() int64 { return max(r.int(), 0) }
	sum := func() labels.Sum { return labels.SumOf(count()) }
	s.Count = count()
	wall := labels.Measure{Count: s.Count, SelfCount: s.Count, Total: sum(), Self: sum()}
	cpu := labels.Measure{Total: sum(), Self: sum(), Count: s.Count - count(), SelfCount: s.Count - count()}
	for _, f := range counted {
		s.SetFlagged(f, count())
	}
	wall.Concurrent, cpu.Concurrent, wall.PerIteration = sum(), sum(), r.spread()
	s.SetMeasure(labels.Wall, wall)
	s.SetMeasure(labels.CPU, cpu)
	for m := range r.metrics().All() {
		n := count()
		s.SetMeasure(m, labels.Measure{
			Count: n, SelfCount: n, Total: sum(), Self: sum(), Concurrent: sum(), PerIteration: r.spread(),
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
