package labels

// Stats sums up spans. The zero value is empty. Copy one with Merge, since
// assignment shares its histogram.
type Stats struct {
	Count int64 // all spans, open ones included
	Wall  int64
	Self  int64

	// CPU and SelfCPU sum the spans that have them, and NoCPU and NoSelfCPU
	// count those that do not. Show a sum only if HasCPU or HasSelfCPU says so.
	CPU, SelfCPU     int64
	NoCPU, NoSelfCPU int64

	// PerIteration and Histogram describe the wall time of finished spans.
	PerIteration Spread
	Histogram    Histogram

	// How many of the spans had each flag.
	Open, Forced, Concurrent, Clipped int64

	// The parts of Wall and CPU that concurrent spans took.
	ConcurrentWall, ConcurrentCPU int64

	// Metrics is nil until a span has one.
	Metrics *[NumMetrics]MetricStats
}

// A Spread describes a value per iteration over finished spans. A plain span is
// one iteration, and a batch of none is left out.
type Spread struct {
	Iterations int64
	Sum        int64
	Min, Max   float64 // meaningless while Iterations is 0
}

// MetricStats sums one metric over the Count spans that have it.
type MetricStats struct {
	Count, Total, Self int64
	PerIteration       Spread
}

// Avg returns the mean per iteration. It is meaningless while Iterations is 0.
func (s Spread) Avg() float64 { return float64(s.Sum) / float64(s.Iterations) }

func (s *Spread) merge(o Spread) {
	if o.Iterations == 0 {
		return
	}
	if o.Min < s.Min || s.Iterations == 0 {
		s.Min = o.Min
	}
	if o.Max > s.Max {
		s.Max = o.Max
	}
	s.Iterations += o.Iterations
	s.Sum += o.Sum
}

// HasCPU reports whether CPU is known: there are spans, and all have it.
func (s *Stats) HasCPU() bool { return s.Count > 0 && s.NoCPU == 0 }

// HasSelfCPU reports whether SelfCPU is known.
func (s *Stats) HasSelfCPU() bool { return s.Count > 0 && s.NoSelfCPU == 0 }

// Metric returns the sums of m, and whether any span has it. They cover every
// span only if their Count equals s.Count.
func (s *Stats) Metric(m Metric) (MetricStats, bool) {
	if s.Metrics == nil {
		return MetricStats{}, false
	}
	return s.Metrics[m], s.Metrics[m].Count > 0
}

// Quantile returns the wall time per iteration that a share q of the finished
// spans do not exceed, within 2%, and whether it is known.
func (s *Stats) Quantile(q float64) (float64, bool) {
	v, ok := s.Histogram.quantile(q)
	return min(max(v, s.PerIteration.Min), s.PerIteration.Max), ok
}

// Add counts a span as passed to a sink's End.
func (s *Stats) Add(sp *Span) {
	s.Count++
	s.Wall += sp.Wall
	s.Self += sp.Self
	if sp.CPU >= 0 {
		s.CPU += sp.CPU
	} else {
		s.NoCPU++
	}
	if sp.SelfCPU >= 0 {
		s.SelfCPU += sp.SelfCPU
	} else {
		s.NoSelfCPU++
	}
	n := sp.Iterations
	if sp.Flags != 0 || sp.Values != nil {
		n = s.addRare(sp)
	}
	if n <= 0 {
		return
	}
	each := float64(sp.Wall)
	if n > 1 {
		each /= float64(n)
	}
	s.PerIteration.merge(Spread{n, sp.Wall, each, each})
	if count := s.Histogram.counter(each); count != nil {
		*count++
	} else {
		s.Histogram.Add(each, 1)
	}
}

// addRare counts flags and metrics, and returns the span's finished iterations.
func (s *Stats) addRare(sp *Span) int64 {
	n := max(sp.Iterations, 0)
	if sp.Flags&Open != 0 {
		s.Open++
		n = 0
	}
	if sp.Flags&Forced != 0 {
		s.Forced++
	}
	if sp.Flags&Concurrent != 0 {
		s.Concurrent++
		s.ConcurrentWall += sp.Wall
		s.ConcurrentCPU += max(sp.CPU, 0)
	}
	if sp.Flags&Within != 0 {
		s.Wall -= sp.Wall
		s.CPU -= max(sp.CPU, 0)
	}
	if sp.Flags&Clipped != 0 {
		s.Clipped++
	}
	if v := sp.Values; v != nil {
		for m := range v.Known.All() {
			each := float64(v.Total[m]) / float64(max(n, 1))
			one := MetricStats{1, v.Total[m], v.Self[m], Spread{n, v.Total[m], each, each}}
			if sp.Flags&Within != 0 {
				one.Total = 0
			}
			s.mergeMetric(m, one)
		}
	}
	return n
}

// Merge adds the spans that o sums up.
func (s *Stats) Merge(o *Stats) {
	s.Count += o.Count
	s.Wall += o.Wall
	s.Self += o.Self
	s.CPU += o.CPU
	s.SelfCPU += o.SelfCPU
	s.NoCPU += o.NoCPU
	s.NoSelfCPU += o.NoSelfCPU
	s.Open += o.Open
	s.Forced += o.Forced
	s.Concurrent += o.Concurrent
	s.Clipped += o.Clipped
	s.ConcurrentWall += o.ConcurrentWall
	s.ConcurrentCPU += o.ConcurrentCPU
	s.PerIteration.merge(o.PerIteration)
	s.Histogram.merge(&o.Histogram)
	if o.Metrics != nil {
		for m := range NumMetrics {
			s.mergeMetric(m, o.Metrics[m])
		}
	}
}

func (s *Stats) mergeMetric(m Metric, o MetricStats) {
	if s.Metrics == nil {
		s.Metrics = new([NumMetrics]MetricStats)
	}
	ms := &s.Metrics[m]
	ms.Count += o.Count
	ms.Total += o.Total
	ms.Self += o.Self
	ms.PerIteration.merge(o.PerIteration)
}
