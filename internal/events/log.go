package events

import "github.com/timingview/timingview/labels"

// A Log keeps events in memory: it is a Sink that can be replayed as a Source.
// It takes about 300 bytes a span, so it suits subtrees and not whole traces.
type Log struct {
	info   labels.Info
	events []func(labels.Sink)
}

// NewLog returns an empty log. It makes a table of paths if info has none.
func NewLog(info labels.Info) *Log {
	if info.Paths == nil {
		info.Paths = labels.NewPaths()
	}
	return &Log{info: info}
}

// Info implements labels.Source.
func (l *Log) Info() labels.Info { return l.info }

// Replay implements labels.Source. It never fails.
func (l *Log) Replay(sink labels.Sink) error {
	for _, event := range l.events {
		event(sink)
	}
	return nil
}

// Begin implements labels.Sink.
func (l *Log) Begin(s *labels.Span) {
	c := s.Clone()
	l.events = append(l.events, func(sink labels.Sink) { sink.Begin(&c) })
}

// End implements labels.Sink.
func (l *Log) End(s *labels.Span) {
	c := s.Clone()
	l.events = append(l.events, func(sink labels.Sink) { sink.End(&c) })
}

// Event implements labels.Sink.
func (l *Log) Event(e labels.Event) {
	c := e.Clone()
	l.events = append(l.events, func(sink labels.Sink) { sink.Event(c) })
}
