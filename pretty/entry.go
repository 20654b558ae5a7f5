package pretty

import (
	"strconv"

	"github.com/timingview/timingview/labels"
)

// reasons are the metrics that add up to labels.Blocked.
var reasons = labels.Reasons.Metrics()

// An entry is what a line of a dump says after the name, whether of one span
// or of all the spans of a path.
type entry struct {
	count, open, forced, concurrent int64

	cpu, wall  int64 // or labels.Unknown
	running    bool  // cpu is the scheduler's running time
	iterations int64 // 0 unless there were batches
	track      string

	known, partial labels.Metrics
	totals         *[labels.NumMetrics]int64
}

func entryOfStats(s *labels.Stats, self bool) entry {
	e := entry{count: s.Count, cpu: labels.Unknown, wall: labels.Unknown}
	switch {
	case s.Count == 0:
	case self:
		e.count, e.wall = 1, s.Self
		if s.HasSelfCPU() {
			e.cpu = s.SelfCPU
		}
	default:
		e.open, e.forced, e.concurrent, e.wall = s.Flagged(labels.Open), s.Flagged(labels.Forced), s.Flagged(labels.Concurrent), s.Wall
		if s.HasCPU() {
			e.cpu = s.CPU
		}
		if s.PerIteration.Iterations > s.Count-s.Flagged(labels.Open) {
			e.iterations = s.PerIteration.Iterations
		}
	}
	if s.Metrics() == 0 {
		return e
	}
	e.totals = new([labels.NumMetrics]int64)
	for m := range s.Metrics().All() {
		ms := s.Measure(m)
		e.known |= 1 << m
		if ms.Count < s.Count {
			e.partial |= 1 << m
		}
		e.totals[m] = ms.Total.Int64()
		if self {
			e.totals[m] = ms.Self.Int64()
		}
	}
	return e.withRunning()
}

func entryOfSpan(s *labels.Span, self bool) entry {
	e := entry{count: 1, cpu: s.SelfCPU, wall: s.Self}
	if s.Values != nil {
		e.known, e.totals = s.Values.Known, &s.Values.Self
	}
	if self {
		return e.withRunning()
	}
	e.cpu, e.wall = s.CPU, s.Wall
	if s.Values != nil {
		e.totals = &s.Values.Total
	}
	if s.Flags&labels.Open != 0 {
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
	return e.withRunning()
}

// withRunning lets the scheduler's figure stand in for an unknown CPU time.
func (e entry) withRunning() entry {
	if e.cpu < 0 && (e.known &^ e.partial).Has(labels.Running) {
		e.cpu, e.running = e.totals[labels.Running], true
	}
	return e
}

func (s style) appendCPU(b []byte, e *entry) []byte {
	if e.running {
		b = append(b, '~')
	}
	return s.appendKnown(b, e.cpu)
}

func (s style) appendKnown(b []byte, ns int64) []byte {
	if ns < 0 {
		return append(b, unknown...)
	}
	return s.appendDuration(b, ns)
}

// appendEntry appends " cpu/wall [remarks] xCOUNT".
func (s style) appendEntry(b []byte, e *entry) []byte {
	b = s.appendCPU(s.paint(append(b, ' '), green), e)
	b = append(s.paint(b, plain), '/')
	b = s.paint(s.appendKnown(s.paint(b, cyan), e.wall), plain)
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
	for m := range e.known.All() {
		if e.shows(m) {
			list = append(list, m.String()+" "+s.total(m, e.totals[m], e.partial.Has(m)))
		}
	}
	return list
}

// shows leaves out the parts of the scheduler's split that say nothing new.
func (e *entry) shows(m labels.Metric) bool {
	switch {
	case m.Unit() != labels.Nanoseconds:
		return true
	case m == labels.Running:
		return !e.running
	case m == labels.Blocked && e.known&reasons != 0:
		return false
	}
	return e.totals[m] != 0
}
