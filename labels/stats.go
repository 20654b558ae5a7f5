package labels

import "math/bits"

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
	Open, Forced, Concurrent, Clipped, Joined int64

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
	Concurrent         int64 // the part of Total that concurrent spans took
}

// Avg returns the mean per iteration. It is meaningless while Iterations is 0.
func (s Spread) Avg() float64 { return float64(s.Sum) / float64(s.Iterations) }

func (s *Spread) add(iterations, sum int64, each float64) {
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
	wall := sp.Wall
	s.Count++
	s.Wall += wall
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
	if sp.Flags != 0 || sp.Values != nil || sp.Iterations != 1 {
		s.addRare(sp)
		return
	}
	each := float64(wall)
	s.PerIteration.add(1, wall, each)
	if count := s.Histogram.pages.counter(each); count != nil {
		*count++
	} else if s.Histogram.pages != blind {
		s.Histogram.Add(each, 1)
	}
}

// addRare is the rest of Add for a span with flags, metrics or iterations.
func (s *Stats) addRare(sp *Span) {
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
	if sp.Flags&Joined != 0 {
		s.Joined++
	}
	if sp.Values != nil && sp.Values.Known != 0 {
		s.addMetrics(sp.Values, sp.Flags, n)
	}
	if n == 0 {
		return
	}
	each := perIteration(sp.Wall, n)
	s.PerIteration.add(n, sp.Wall, each)
	if count := s.Histogram.pages.counter(each); count != nil {
		*count++
	} else {
		s.Histogram.Add(each, 1)
	}
}

// perIteration spares a plain span the division.
func perIteration(sum, iterations int64) float64 {
	if iterations == 1 {
		return float64(sum)
	}
	return float64(sum) / float64(iterations)
}

func (s *Stats) addMetrics(v *Values, flags Flags, iterations int64) {
	all := s.metrics()
	for known := uint32(v.Known) & (1<<NumMetrics - 1); known != 0; known &= known - 1 {
		m := bits.TrailingZeros32(known)
		ms, total := &all[m], v.Total[m]
		ms.Count++
		ms.Self += v.Self[m]
		if flags&Within == 0 {
			ms.Total += total
		}
		if flags&Concurrent != 0 {
			ms.Concurrent += total
		}
		if iterations > 0 {
			ms.PerIteration.add(iterations, total, perIteration(total, iterations))
		}
	}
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
	s.Joined += o.Joined
	s.ConcurrentWall += o.ConcurrentWall
	s.ConcurrentCPU += o.ConcurrentCPU
	s.PerIteration.merge(o.PerIteration)
	s.Histogram.merge(&o.Histogram)
	for m := 0; o.Metrics != nil && m < len(o.Metrics); m++ {
		ms, from := &s.metrics()[m], &o.Metrics[m]
		ms.Count += from.Count
		ms.Total += from.Total
		ms.Self += from.Self
		ms.Concurrent += from.Concurrent
		ms.PerIteration.merge(from.PerIteration)
	}
}

func (s *Stats) metrics() *[NumMetrics]MetricStats {
	if s.Metrics == nil {
		s.Metrics = new([NumMetrics]MetricStats)
	}
	return s.Metrics
}
