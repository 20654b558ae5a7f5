package wire

import "github.com/timingview/timingview/labels"

// bucketsPerRecord keeps a piece of a histogram within MaxRecord.
const bucketsPerRecord = 256

func sums(s *labels.Stats) [14]*int64 {
	return [...]*int64{
		&s.Count, &s.Wall, &s.Self, &s.CPU, &s.SelfCPU, &s.NoCPU, &s.NoSelfCPU,
		&s.Open, &s.Forced, &s.Concurrent, &s.Clipped, &s.Joined, &s.ConcurrentWall, &s.ConcurrentCPU,
	}
}

// Totals implements labels.Sink.
func (w *Writer) Totals(path labels.PathID, s *labels.Stats) {
	_, histogram := s.Quantile(1)
	blind := s.PerIteration.Iterations > 0 && (w.NoHistograms || !histogram)
	b := AppendUints(w.record(recTotals, nil), uint64(path), bit(blind))
	for _, sum := range sums(s) {
		b = AppendInts(b, *sum)
	}
	b = appendSpread(b, s.PerIteration)
	var set labels.Metrics
	for m := range labels.NumMetrics {
		if _, ok := s.Metric(m); ok {
			set |= 1 << m
		}
	}
	b = AppendUints(b, uint64(set))
	for m := range set.All() {
		ms := s.Metrics[m]
		b = appendSpread(AppendInts(b, ms.Count, ms.Total, ms.Self, ms.Concurrent), ms.PerIteration)
	}
	w.records = b
	if !blind {
		w.buckets(path, &s.Histogram)
	}
}

// buckets writes counts and values, each record's ended by a count of 0.
func (w *Writer) buckets(path labels.PathID, h *labels.Histogram) {
	n := 0
	for value, count := range h.All() {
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
	return appendFloat(appendFloat(AppendInts(b, s.Sum), s.Min), s.Max)
}

func (r *reader) spread() (s labels.Spread) {
	if s.Iterations = r.size(); s.Iterations != 0 {
		s.Sum, s.Min, s.Max = r.int(), r.float(), r.float()
	}
	return s
}

func (r *reader) totals(s *labels.Stats) {
	if r.uint() != 0 {
		s.Histogram.Forget()
	}
	for _, sum := range sums(s) {
		*sum = max(r.int(), 0)
	}
	s.PerIteration = r.spread()
	for m := range r.metrics().All() {
		if s.Metrics == nil {
			s.Metrics = new([labels.NumMetrics]labels.MetricStats)
		}
		s.Metrics[m] = labels.MetricStats{
			Count: r.int(), Total: r.int(), Self: r.int(), Concurrent: r.int(), PerIteration: r.spread(),
		}
	}
}

func (r *reader) buckets(s *labels.Stats) {
	for count := r.size(); count != 0; count = r.size() {
		s.Histogram.Add(r.float(), count)
	}
}
