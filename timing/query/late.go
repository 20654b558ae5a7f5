package query

import (
	"strings"

	"github.com/timingview/timingview/internal/events"
	"github.com/timingview/timingview/labels"
)

// lateValues is a sink that finds the values to split by that were set after Begin,
// which is when a span's path must be known. It keeps four bytes for each span that
// has a key, by their order: that is the same in every replay.
type lateValues struct {
	labels.Discard
	keyOf func(labels.PathID) string // "" for a path that is not split

	spans   []uint32 // 0, or one more than an index of values
	values  []string
	numbers map[string]uint32
	open    events.OpenSpans[begun]
	taken   int
}

type begun struct{ index, attrBytes int }

func (l *lateValues) Begin(s *labels.Span) {
	if l.keyOf(s.Path) != "" {
		l.open.Push(s, begun{len(l.spans), len(s.Attrs)})
		l.spans = append(l.spans, 0)
	}
}

func (l *lateValues) End(s *labels.Span) {
	key := l.keyOf(s.Path)
	if key == "" {
		return
	}
	b := l.open.Pop(s)
	if b == nil || len(s.Attrs) <= b.attrBytes {
		return
	}
	if a, ok := s.Attrs[b.attrBytes:].Get(key); ok {
		text := a.Text()
		if l.numbers[text] == 0 {
			l.values = append(l.values, strings.Clone(text))
			l.numbers[l.values[len(l.values)-1]] = uint32(len(l.values))
		}
		l.spans[b.index] = l.numbers[text]
	}
}

// valueOf returns what to split a span by, if anything. A later replay calls it once
// for each span that has a key, as it begins.
func (l *lateValues) valueOf(s *labels.Span, key string) (string, bool) {
	if len(l.spans) > 0 {
		number := l.spans[l.taken%len(l.spans)]
		l.taken++
		if number > 0 {
			return l.values[number-1], true
		}
	}
	if len(s.Attrs) == 0 {
		return "", false
	}
	a, ok := s.Attrs.Get(key)
	return a.Text(), ok
}
