package query

import "github.com/timingview/timingview/labels"

func limitDepth(src labels.Source, limit int) *stage {
	depths := newPathMap(src.Info().Paths, 0, func(parent int, _ labels.PathID, _ string) int {
		return parent + 1
	})
	return &stage{src: src, replay: func(sink labels.Sink) error {
		return src.Replay(&depthSink{Sink: sink, depths: depths, limit: limit})
	}}
}

// A depthSink needs no sums: a span at the limit loses all its children, so all
// its time is its own.
type depthSink struct {
	labels.Sink
	depths *pathMap[int]
	limit  int
	open   openSpans[struct{}]
	span   labels.Span
	values labels.Values
}

func (d *depthSink) Begin(s *labels.Span) {
	if d.depths.at(s.Path) <= d.limit {
		d.open.push(s, struct{}{})
		d.Sink.Begin(s)
	}
}

func (d *depthSink) End(s *labels.Span) {
	depth := d.depths.at(s.Path)
	if depth > d.limit {
		return
	}
	d.open.pop(s)
	if depth == d.limit {
		d.span = *s
		s = &d.span
		s.Self, s.SelfCPU = s.Wall, s.CPU
		if s.Values != nil {
			d.values = labels.Values{Known: s.Values.Known, Total: s.Values.Total, Self: s.Values.Total}
			s.Values = &d.values
		}
	}
	d.Sink.End(s)
}

func (d *depthSink) Mark(m *labels.Mark) { d.Sink.Mark(d.open.place(m)) }

func (d *depthSink) Totals(path labels.PathID, s *labels.Stats) {
	switch depth := d.depths.at(path); {
	case depth < d.limit:
		d.Sink.Totals(path, s)
	case depth == d.limit:
		var leaf labels.Stats
		leaf.Merge(s)
		allSelf(&leaf)
		d.Sink.Totals(path, &leaf)
	}
}

// allSelf makes the whole of each total self time.
func allSelf(s *labels.Stats) {
	s.Self, s.SelfCPU, s.NoSelfCPU = s.Wall, s.CPU, s.NoCPU
	for m := labels.Metric(0); s.Metrics != nil && m < labels.NumMetrics; m++ {
		s.Metrics[m].Self = s.Metrics[m].Total
	}
}
