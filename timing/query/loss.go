package query

import "github.com/timingview/timingview/labels"

// A loss sums up dropped spans.
type loss struct {
	count     int64
	wall, cpu int64
	noCPU     bool
	metrics   *[labels.NumMetrics]int64 // nil until a span has one
}

func lossOfSpan(s *labels.Span) loss {
	l := loss{count: 1, wall: s.Wall, cpu: max(s.CPU, 0), noCPU: s.CPU < 0}
	if s.Values != nil {
		l.metrics = new([labels.NumMetrics]int64)
		for m := range s.Values.Known.All() {
			l.metrics[m] = s.Values.Total[m]
		}
	}
	return l
}

func lossOfStats(s *labels.Stats) loss {
	l := loss{count: s.Count, wall: s.Wall, cpu: s.CPU, noCPU: s.NoCPU > 0}
	if s.Metrics != nil {
		l.metrics = new([labels.NumMetrics]int64)
		for m := range labels.NumMetrics {
			l.metrics[m] = s.Metrics[m].Total
		}
	}
	return l
}

func (l *loss) add(o *loss) {
	l.noCPU = l.noCPU || o.noCPU
	l.count += o.count
	l.wall += o.wall
	l.cpu += o.cpu
	if o.metrics == nil {
		return
	}
	if l.metrics == nil {
		l.metrics = new([labels.NumMetrics]int64)
	}
	for m, v := range o.metrics {
		l.metrics[m] += v
	}
}

// shift takes lost off a total, or else adds it to the self part.
func shift(total, self *int64, lost int64, deduct bool) {
	if deduct {
		*total = max(*total-lost, *self, 0)
	} else {
		*self = min(*self+lost, *total)
	}
}

// fromSpan returns s after the loss, in out and values.
func (l *loss) fromSpan(s *labels.Span, deduct bool, out *labels.Span, values *labels.Values) *labels.Span {
	*out = *s
	shift(&out.Wall, &out.Self, l.wall, deduct)
	switch {
	case deduct && l.noCPU:
		out.CPU = labels.Unknown
	case out.CPU >= 0 && (deduct || out.SelfCPU >= 0):
		shift(&out.CPU, &out.SelfCPU, l.cpu, deduct)
	}
	if s.Values != nil && l.metrics != nil {
		*values, out.Values = *s.Values, values
		for m := range values.Known.All() {
			shift(&values.Total[m], &values.Self[m], l.metrics[m], deduct)
		}
	}
	return out
}

// correction returns what to add to a path's sums for the loss.
func (l *loss) correction(deduct bool) *labels.Stats {
	signed := func(lost int64) (total, self int64) {
		if deduct {
			return -lost, 0
		}
		return 0, lost
	}
	var s labels.Stats
	s.Wall, s.Self = signed(l.wall)
	s.CPU, s.SelfCPU = signed(l.cpu)
	if deduct {
		s.Histogram.Forget()
		if l.noCPU {
			s.NoCPU = 1
		}
	}
	if l.metrics != nil {
		s.Metrics = new([labels.NumMetrics]labels.MetricStats)
		for m, lost := range l.metrics {
			s.Metrics[m].Total, s.Metrics[m].Self = signed(lost)
		}
	}
	return &s
}
