package labels

// A Log keeps events in memory: it is a Sink that can be replayed as a Source.
// It takes about 300 bytes a span, so it suits subtrees and not whole traces.
type Log struct {
	info   Info
	events []func(Sink)
}

// NewLog returns an empty log. It makes a table of paths if info has none.
func NewLog(info Info) *Log {
	if info.Paths == nil {
		info.Paths = NewPaths()
	}
	return &Log{info: info}
}

// Info implements Source.
func (l *Log) Info() Info { return l.info }

// Replay implements Source. It never fails.
func (l *Log) Replay(sink Sink) error {
	for _, event := range l.events {
		event(sink)
	}
	return nil
}

// Begin implements Sink.
func (l *Log) Begin(s *Span) {
	c := s.Clone()
	l.events = append(l.events, func(sink Sink) { sink.Begin(&c) })
}

// End implements Sink.
func (l *Log) End(s *Span) {
	c := s.Clone()
	l.events = append(l.events, func(sink Sink) { sink.End(&c) })
}

// Mark implements Sink.
func (l *Log) Mark(m *Mark) {
	c := *m
	l.events = append(l.events, func(sink Sink) { sink.Mark(&c) })
}

// Gauge implements Sink.
func (l *Log) Gauge(g Gauge) {
	l.events = append(l.events, func(sink Sink) { sink.Gauge(g) })
}

// Totals implements Sink.
func (l *Log) Totals(path PathID, s *Stats) {
	var c Stats
	c.Merge(s)
	l.events = append(l.events, func(sink Sink) { sink.Totals(path, &c) })
}

// Note implements Sink.
func (l *Log) Note(n Note) {
	l.events = append(l.events, func(sink Sink) { sink.Note(n) })
}
