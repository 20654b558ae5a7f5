// Package attrs lists the attributes that exported spans carry: the user's, and
// those that hold what the other format has no field for.
package attrs

import (
	"cmp"
	"math"
	"slices"
	"strings"

	"github.com/timingview/timingview/export/internal/text"
	"github.com/timingview/timingview/internal/report"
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
		name := m.Column()
		keys[m].total, keys[m].self = Prefix+name, Prefix+"self_"+name
	}
	return keys
}()

// Keys returns those of a metric's total and self value.
func Keys(m labels.Metric) (total, self string) { return metricKeys[m].total, metricKeys[m].self }

// A List builds one span's attributes, in valid UTF-8. The zero value is empty.
type List struct{ All []labels.Attr }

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
	first := len(l.All)
	for a := range attrs.All() {
		key := cmp.Or(text.Valid(a.Key), text.Unnamed)
		if key == ThreadID || key == ThreadName || strings.HasPrefix(key, Prefix) {
			key = "user." + key
		}
		a.Key = key
		if a.Kind() == labels.KindString {
			a = labels.String(key, text.Valid(a.Text()))
		}
		// Two keys may have come to be spelled alike.
		if i := slices.IndexFunc(l.All[first:], func(b labels.Attr) bool { return b.Key == key }); i >= 0 {
			l.All[first+i] = a
		} else {
			l.Add(a)
		}
	}
}

// Sum adds an integer or, if it is too large for one, a float.
func (l *List) Sum(key string, value labels.Sum) {
	if n := value.Int64(); labels.SumOf(n) == value {
		l.Int(key, n)
	} else {
		l.Add(labels.Float(key, value.Float64()))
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
	flag(labels.Summed, Prefix+"summed")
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
	both := func(m labels.Metric, totalKey, selfKey string) {
		total, self := report.Both(s, m)
		if total.Whole() {
			l.Sum(totalKey, total.Sum)
		}
		if self.Whole() {
			l.Sum(selfKey, self.Sum)
		}
	}
	if s.Count == 0 {
		l.Int(Wall, 0)
		l.Int(Self, 0)
	}
	both(labels.Wall, Wall, Self)
	both(labels.CPU, CPU, SelfCPU)
	if each := s.PerIteration; each.Iterations > 0 {
		l.Int(Iterations, each.Iterations)
		l.Int(Prefix+"min_ns", int64(math.Round(each.Min)))
		l.Int(Prefix+"max_ns", int64(math.Round(each.Max)))
	}
	unlessZero := func(key string, n labels.Sum) {
		if n != (labels.Sum{}) {
			l.Sum(Prefix+key, n)
		}
	}
	unlessZero("open_count", labels.SumOf(s.Flagged(labels.Open)))
	unlessZero("forced_count", labels.SumOf(s.Flagged(labels.Forced)))
	unlessZero("concurrent_count", labels.SumOf(s.Flagged(labels.Concurrent)))
	unlessZero("concurrent_wall_ns", s.Measure(labels.Wall).Concurrent)
	unlessZero("concurrent_cpu_ns", s.Measure(labels.CPU).Concurrent)
	for m := range s.Metrics().All() {
		both(m, metricKeys[m].total, metricKeys[m].self)
	}
}
