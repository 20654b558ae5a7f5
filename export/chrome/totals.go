package chrome

import (
	"fmt"

	"github.com/timingview/timingview/internal/report"
	"github.com/timingview/timingview/labels"
)

// Totals have no times, so each is an instant at the start, with the sums as arguments.
func (w *writer) totals(path labels.PathID, s *labels.Stats) {
	if s.Count == 0 {
		return
	}
	under := w.paths.Parent(path)
	w.event('i', w.paths.Name(path), 0, w.origin)
	w.raw(`,"s":"p"`)
	w.args.Reset()
	w.args.Sums(s)
	w.object("args", w.args.All...)
	w.enter("tv")
	w.int("under", int64(under))
	w.int("totals", 1)
	w.restOfSums(s)
	w.leave()
	w.done()
}

// restOfSums writes what a reader could not work out from the arguments.
func (w *writer) restOfSums(s *labels.Stats) {
	sum := func(key string, n, usual labels.Sum) {
		if n != usual {
			w.key(key)
			w.buf = n.Append(w.buf)
		}
	}
	sum("joined", labels.SumOf(s.Flagged(labels.Joined)), labels.Sum{})
	sum("clipped", labels.SumOf(s.Flagged(labels.Clipped)), labels.Sum{})
	wall, cpu := s.Measure(labels.Wall), s.Measure(labels.CPU)
	sum("finished_ns", report.Rounded(s.PerIteration.Sum), wall.Total)
	partial := func(key, lackingKey string, n labels.Sum, count int64) {
		if count < s.Count {
			sum(lackingKey, labels.SumOf(s.Count-count), labels.SumOf(s.Count))
			sum(key, n, labels.Sum{})
		}
	}
	partial("wall_ns", "no_wall", wall.Total, wall.Count)
	partial("self_ns", "no_self", wall.Self, wall.SelfCount)
	partial("cpu_ns", "no_cpu", cpu.Total, cpu.Count)
	partial("self_cpu_ns", "no_self_cpu", cpu.Self, cpu.SelfCount)
	for m := range s.Metrics().All() {
		sums := s.Measure(m)
		each := sums.PerIteration
		w.key(m.String())
		w.buf = fmt.Appendf(w.buf,
			`{"count":%d,"total":%v,"self":%v,"concurrent":%v,"n":%d,"finished":%.0f,"min":%.0f,"max":%.0f}`,
			sums.Count, sums.Total, sums.Self, sums.Concurrent, each.Iterations, each.Sum, each.Min, each.Max)
	}
}
