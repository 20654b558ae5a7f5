package pretty

import (
	"strconv"
	"strings"

	"github.com/timingview/timingview/internal/report"
	"github.com/timingview/timingview/labels"
)

// An entry is what a line of a dump says after the name, whether of one span
// or of all the spans of a path.
type entry struct {
	count, open, forced, concurrent int64

	cpu, wall  report.Figure
	iterations int64 // 0 unless there were batches
	track      string

	// The metrics are in one of these, as totals or self values.
	metrics labels.Metrics
	stats   *labels.Stats
	values  *[labels.NumMetrics]int64
	self    bool
}

func (e *entry) setStats(s *labels.Stats, self bool) {
	*e = entry{count: 1, metrics: s.Metrics(), stats: s, self: self}
	e.wall, e.cpu = e.figure(labels.Wall), report.OrRunning(e.figure(labels.CPU), e.figure(labels.Running))
	if !self {
		e.count, e.iterations = s.Count, batched(s)
		e.open, e.forced, e.concurrent = s.Flagged(labels.Open), s.Flagged(labels.Forced), s.Flagged(labels.Concurrent)
	}
}

// batched returns the iterations of some spans, or 0 if none was a batch.
func batched(s *labels.Stats) int64 {
	if s.PerIteration.Iterations > s.Count-s.Flagged(labels.Open) {
		return s.PerIteration.Iterations
	}
	return 0
}

func (e *entry) setSpan(s *labels.Span, self bool) {
	*e = entry{count: 1}
	wall, cpu := s.Wall, s.CPU
	if self {
		wall, cpu = s.Self, s.SelfCPU
	}
	open := s.Flags&labels.Open != 0
	e.wall = report.Figure{Sum: labels.SumOf(wall), Known: true, Bound: report.Bound{Open: open}}
	e.cpu = report.Figure{Sum: labels.SumOf(cpu), Known: cpu >= 0, Bound: report.Bound{Open: open}}
	if s.Values != nil {
		e.metrics, e.values = s.Values.Known, &s.Values.Total
		if self {
			e.values = &s.Values.Self
		}
		e.cpu = report.OrRunning(e.cpu, e.figure(labels.Running))
	}
	if self {
		return
	}
	if open {
		e.open = 1
	} else if s.Iterations > 1 {
		e.iterations = s.Iterations
	}
	if s.Flags&labels.Forced != 0 {
		e.forced = 1
	}
	if s.Flags&labels.Concurrent != 0 {
		e.concurrent = 1
		if s.Track != nil && !s.Track.Loose {
			e.track = s.Track.Name
		}
	}
}

func (e *entry) figure(m labels.Metric) report.Figure {
	switch {
	case m > labels.CPU && !e.metrics.Has(m):
		return report.Figure{}
	case e.stats == nil:
		return report.Figure{Sum: labels.SumOf(e.values[m]), Known: true, Bound: e.wall.Bound}
	case e.self:
		return report.Self(e.stats, m)
	}
	return report.Total(e.stats, m)
}

// appendTimes appends " cpu/wall".
func (s style) appendTimes(b []byte, cpu, wall report.Figure) []byte {
	b = s.appendFigure(s.paint(append(b, ' '), green), labels.Nanoseconds, cpu)
	b = append(s.paint(b, plain), '/')
	return s.paint(s.appendFigure(s.paint(b, cyan), labels.Nanoseconds, wall), plain)
}

// appendEntry appends " cpu/wall [remarks] xCOUNT".
func (s style) appendEntry(b []byte, e *entry) []byte {
	b = s.appendTimes(b, e.cpu, e.wall)
	if e.open|e.forced|e.concurrent|e.iterations == 0 && e.metrics == 0 && e.count <= 1 {
		return b
	}
	var room [8]string
	if remarks := s.remarks(room[:0], e); len(remarks) > 0 {
		b = append(s.paint(append(b, ' '), yellow), '[')
		for i, remark := range remarks {
			if i > 0 {
				b = append(b, ", "...)
			}
			b = append(b, remark...)
		}
		b = s.paint(append(b, ']'), plain)
	}
	if e.count > 1 {
		b = append(s.paint(append(b, ' '), faint), 'x')
		b = s.paint(strconv.AppendInt(b, e.count, 10), plain)
	}
	return b
}

func (s style) remarks(list []string, e *entry) []string {
	flag := func(n int64, word string) {
		switch n {
		case 0:
		case e.count:
			list = append(list, word)
		default:
			list = append(list, strconv.FormatInt(n, 10)+" "+word)
		}
	}
	if e.track != "" {
		flag(e.concurrent, "concurrent on "+Text(e.track))
	} else {
		flag(e.concurrent, "concurrent")
	}
	flag(e.open, "open")
	flag(e.forced, "forced")
	if e.iterations > 0 {
		list = append(list, "iterations "+strconv.FormatInt(e.iterations, 10))
	}
	for m := range e.metrics.All() {
		if e.shows(m) {
			list = append(list, m.String()+" "+s.figure(m.Unit(), e.figure(m)))
		}
	}
	return list
}

// shows leaves out the parts of the scheduler's split that say nothing new, or are under
// 1% of the wall time.
func (e *entry) shows(m labels.Metric) bool {
	switch {
	case m.Group() == labels.Counters:
		return true
	case m == labels.Running && e.cpu.Running:
		return false
	case m == labels.Blocked && e.metrics&labels.Reasons.Metrics() != 0:
		return false
	}
	part := e.figure(m).Float64()
	return part > 0 && 100*part >= e.wall.Float64()
}

func (s style) appendAttrs(b []byte, attrs labels.Attrs) []byte {
	if len(attrs) == 0 {
		return b
	}
	word := func(text string) {
		if text == "" || strings.ContainsAny(text, ` ="`) || Text(text) != text {
			b = strconv.AppendQuoteToGraphic(b, text)
		} else {
			b = append(b, text...)
		}
	}
	b = s.paint(b, faint)
	for a := range attrs.All() {
		b = append(b, ' ')
		word(a.Key)
		b = append(b, '=')
		if a.Kind() == labels.KindDuration {
			b = s.appendDuration(b, labels.SumOf(a.Int()))
		} else {
			word(a.Text())
		}
	}
	return s.paint(b, plain)
}
