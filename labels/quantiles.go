package labels

// A secondDistribution is that of one metric beside wall time. Its values stand in
// the place of wall time, in Stats that hold nothing else.
type secondDistribution struct {
	metric Metric
	values Stats
}

// KeepValue keeps a span's value of a metric for [Stats.QuantileOf]. Call it with
// each span that is added. Beside wall time, s keeps the values of one metric.
func (s *Stats) KeepValue(sp *Span, m Metric) {
	total := sp.Total(m)
	if m != Wall && total >= 0 && sp.Iterations > 0 && sp.Flags&(Open|Summed) == 0 {
		s.ownValues(m).addValue(sp.Iterations, float64(total), perIteration(total, sp.Iterations))
	}
}

// QuantileOf is [Stats.Quantile] for any metric. It is known only if the value of
// every finished span was kept.
func (s *Stats) QuantileOf(m Metric, q float64) (float64, bool) {
	if m == Wall {
		return s.Quantile(q)
	}
	if values := s.valuesOf(m); values != nil {
		return values.Quantile(q)
	}
	return 0, false
}

// valuesOf returns the values that were kept of a metric, or nil if some are missing.
func (s *Stats) valuesOf(m Metric) *Stats {
	d := s.readRare().second
	if d == nil || d.metric != m || d.values.PerIteration.Iterations != s.PerIteration.Iterations {
		return nil
	}
	return &d.values
}

func (s *Stats) ownValues(m Metric) *Stats {
	r := s.ownRare()
	if r.second == nil || r.second.metric != m {
		r.second = &secondDistribution{metric: m}
	}
	return &r.second.values
}
