// Package attrs lists the attributes that exported spans carry: the user's, and
// those that hold what the other format has no field for.
package attrs

import (
	"cmp"
	"math"
	"strings"

	"github.com/timingview/timingview/export/internal/text"
	"github.com/timingview/timingview/labels"
)

// Keys that more than one place writes.
const (
	Prefix     = "timingview."
	Wall       = Prefix + "wall_ns"
	Self       = Prefix + "self_ns"
	CPU        = Prefix + "cpu_ns"
	SelfCPU    = Prefix + "self_cpu_ns"
	Iterations = Prefix + "iterations"
	ThreadID   = "thread.id"
	ThreadName = "thread.name"
)

var metricKeys = func() (keys [labels.NumMetrics]struct{ total, self string }) {
	for m := range labels.NumMetrics {
		name := m.String()
		if m.Unit() == labels.Nanoseconds {
			name += "_ns"
		}
		keys[m].total, keys[m].self = Prefix+name, Prefix+"self_"+name
	}
	return keys
}()

// A List builds one span's attributes, in valid UTF-8. The zero value is empty.
type List struct {
	All   []labels.Attr
	index map[string]int
}

// Reset empties the list.
func (l *List) Reset() { l.All = l.All[:0] }

// Add adds an attribute as it is.
func (l *List) Add(a labels.Attr) { l.All = append(l.All, a) }

// Int adds an integer.
func (l *List) Int(key string, value int64) { l.Add(labels.Int64(key, value)) }

// Time adds nanoseconds, unless they are unknown.
func (l *List) Time(key string, ns int64) {
	if ns >= 0 {
		l.Int(key, ns)
	}
}

// User adds a span's own attributes. The last value of a key wins, as in
// [labels.Attrs.Get], and a key that could be one of ours gets the prefix "user.".
func (l *List) User(attrs labels.Attrs) {
	if len(attrs) == 0 {
		return
	}
	// Clearing costs as much as the map has ever held.
	if l.index == nil || len(l.index) > 8 {
		l.index = map[string]int{}
	}
	clear(l.index)
	for a := range attrs.All() {
		key := cmp.Or(text.Valid(a.Key), text.Unnamed)
		if key == ThreadID || key == ThreadName || strings.HasPrefix(key, Prefix) {
			key = "user." + key
		}
		if a.Key = key; a.Kind() == labels.KindString {
			a = labels.String(key, text.Valid(a.Text()))
		}
		if i, ok := l.index[key]; ok {
			l.All[i] = a
		} else {
			l.index[key] = len(l.All)
			l.Add(a)
		}
	}
}

// Unusual adds what most finished spans lack: iterations, flags and metrics.
func (l *List) Unusual(s *labels.Span) {
	if s.Iterations != 1 {
		l.Int(Iterations, s.Iterations)
	}
	flag := func(f labels.Flags, key string) {
		if s.Flags&f != 0 {
			l.Add(labels.Bool(key, true))
		}
	}
	flag(labels.Open, Prefix+"open")
	flag(labels.Forced, Prefix+"forced")
	flag(labels.Clipped, Prefix+"clipped")
	if v := s.Values; v != nil {
		for m := range v.Known.All() {
			l.Int(metricKeys[m].total, v.Total[m])
			l.Int(metricKeys[m].self, v.Self[m])
		}
	}
}

// Sums adds the sums of several spans, less those that some of them lack.
func (l *List) Sums(s *labels.Stats) {
	l.Int(Prefix+"count", s.Count)
	l.Time(Wall, s.Wall)
	l.Time(Self, s.Self)
	if s.HasCPU() {
		l.Int(CPU, s.CPU)
	}
	if s.HasSelfCPU() {
		l.Int(SelfCPU, s.SelfCPU)
	}
	if each := s.PerIteration; each.Iterations > 0 {
		l.Int(Iterations, each.Iterations)
		l.Int(Prefix+"min_ns", int64(math.Round(each.Min)))
		l.Int(Prefix+"max_ns", int64(math.Round(each.Max)))
	}
	count := func(key string, n int64) {
		if n > 0 {
			l.Int(key, n)
		}
	}
	count(Prefix+"open_count", s.Flagged(labels.Open))
	count(Prefix+"forced_count", s.Flagged(labels.Forced))
	count(Prefix+"concurrent_count", s.Flagged(labels.Concurrent))
	count(Prefix+"concurrent_wall_ns", s.Measure(labels.Wall).Concurrent.Int64())
	count(Prefix+"concurrent_cpu_ns", s.Measure(labels.CPU).Concurrent.Int64())
	for m := range s.Metrics().All() {
		if ms := s.Measure(m); ms.Count == s.Count {
			l.Int(metricKeys[m].total, ms.Total.Int64())
			l.Int(metricKeys[m].self, ms.Self.Int64())
		}
	}
}
