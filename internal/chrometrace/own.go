package chrometrace

import (
	"bytes"
	"cmp"
	"math"
	"strconv"

	"github.com/timingview/timingview/internal/events"
	"github.com/timingview/timingview/internal/notes"
	"github.com/timingview/timingview/internal/report"
	"github.com/timingview/timingview/labels"
)

// This file reads what timingview's own export adds to the format, so that the
// same tree comes back: a "tv" object on events, args named "timingview.*", and
// metadata named "timingview_*".

// ownFields overrides what nesting and times would say of a span.
type ownFields struct {
	iterations, self, selfCPU optional
	// To be in order and have a length, its events may have been moved. It began this
	// much earlier than its B, and had this length.
	early, wall optional
	// values lists metrics as integer attributes, with the keys of metricKeys.
	values attrRef
}

// metricKeys gives each metric's arg a key of two bytes: the metric, and 1 for
// its self value or 0 for its total.
var metricKeys = func() map[string]string {
	keys := map[string]string{}
	for m := range (^labels.Clocks.Metrics()).All() {
		name := m.Column()
		keys["timingview."+name] = string([]byte{byte(m), 0})
		keys["timingview.self_"+name] = string([]byte{byte(m), 1})
	}
	return keys
}()

func (b *builder) addOwnFields(id eventID, th *thread, r *record) {
	var own ownFields
	s := scanner{buf: r.own}
	for key := range s.members() {
		switch string(key) {
		case "under":
			n, _ := integer(s.value())
			b.under.set(id, b.ownPaths[n])
		case "loose":
			s.value()
			th.loose = true
		case "flags":
			n, _ := integer(s.value())
			b.events.at(id).flags = labels.Flags(n) &^ provisional
		case "n":
			if n, ok := integer(s.value()); ok && n >= 0 {
				own.iterations = some(n)
			}
		case "early":
			own.early = parseTime(s.value())
		case "dur":
			own.wall = parseTime(s.value())
		case "self":
			own.self = parseTime(s.value())
		case "tself":
			own.selfCPU = parseTime(s.value())
		default:
			s.value()
		}
	}
	if b.events.at(id).kind == finish {
		own.values = b.addOwnArgs(id, r.args)
		r.args = r.args[:0]
	}
	b.own.set(id, own)
}

// addOwnArgs gives an E the user's attributes among its args, and returns the metrics.
func (b *builder) addOwnArgs(id eventID, args []byte) attrRef {
	b.list, b.metrics = b.list[:0], b.metrics[:0]
	s := scanner{buf: args}
	for name := range s.members() {
		if bytes.HasPrefix(name, []byte("timingview.")) {
			key := metricKeys[string(name)]
			if n, ok := integer(s.value()); ok && key != "" {
				b.metrics, _ = b.metrics.Append(labels.Int64(key, n))
			}
		} else if value := s.value(); len(value) > 0 && !b.options.SkipAttrs {
			b.list, _ = b.list.Append(attr(unescape(name), value))
		}
	}
	b.setArgs(id, b.list, true)
	return b.attrs.add(b.metrics)
}

func unpackMetrics(list labels.Attrs) (v labels.Values) {
	for a := range list.All() {
		if m := labels.Metric(a.Key[0]); a.Key[1] == 0 {
			v.Set(m, a.Int(), v.Self[m])
		} else {
			v.Self[m] = a.Int()
		}
	}
	return v
}

// apply overrides the fields of a span that has just ended.
func (own ownFields) apply(span *labels.Span) {
	span.Iterations = own.iterations.or(1)
	span.Self = max(own.self.or(span.Self), 0)
	span.SelfCPU = max(own.selfCPU.or(span.SelfCPU), labels.Unknown)
}

func (b *builder) addOwnMetadata(r *record, name string) {
	switch unquote(r.name) {
	case "timingview_start":
		b.exported, b.notes.Names = true, math.MaxInt
		b.setEpoch(field(r.args, "unix_ns"))
	case "timingview_state":
		b.info.State = labels.State(min(max(intField(r.args, "state", 0), 0), int64(labels.Died)))
	case "timingview_path":
		if path := intField(r.own, "path", 0); path != 0 {
			b.ownPaths[path] = b.ownPath(r, name)
		}
	case "timingview_note":
		text := func(key string) string { return unquote(field(r.args, key)) }
		b.notes.Add(notes.Recognize(labels.Note{
			Text: text("text"), Name: name, Count: intField(r.args, "count", 0), Singular: text("singular"), Kind: text("kind"),
		}))
	}
}

func (b *builder) ownPath(r *record, name string) labels.PathID {
	return b.info.Paths.Child(b.ownPaths[intField(r.own, "under", 0)], name)
}

// addOwnGauge keeps a C event. Other tools' counters have fractions and unknown
// units, which a gauge cannot hold.
func (b *builder) addOwnGauge(r *record) {
	l, ts := b.label(r), r.ts.or(0)
	b.gauges = append(b.gauges, events.Gauge(b.labels[l].name, ts, intField(r.args, "value", 0)))
	b.first = min(b.first, ts)
}

// addOwnTotals keeps the sums of spans that the exported trace no longer held one by one.
func (b *builder) addOwnTotals(r *record) {
	arg := func(name string) int64 { return intField(r.args, "timingview."+name, labels.Unknown) }
	count := func(name string) int64 { return max(arg(name), 0) }
	own := func(name string, usual int64) int64 { return max(intField(r.own, name, usual), 0) }
	s := &labels.Stats{Count: cmp.Or(count("count"), 1)}
	s.SetHistogram(nil)
	s.SetFlagged(labels.Open, count("open_count"))
	s.SetFlagged(labels.Forced, count("forced_count"))
	s.SetFlagged(labels.Concurrent, count("concurrent_count"))
	s.SetFlagged(labels.Joined, own("joined", 0))
	s.SetFlagged(labels.Clipped, own("clipped", 0))

	// A time that some spans lack is not among the args.
	time := func(name, lacking string) (labels.Sum, int64) {
		if text := field(r.args, "timingview."+name); len(text) > 0 {
			return sum(text), s.Count
		}
		return sum(field(r.own, name)), s.Count - own(lacking, s.Count)
	}
	var wall, cpu labels.Measure
	wall.Total, wall.Count = time("wall_ns", "no_wall")
	wall.Self, wall.SelfCount = time("self_ns", "no_self")
	cpu.Total, cpu.Count = time("cpu_ns", "no_cpu")
	cpu.Self, cpu.SelfCount = time("self_cpu_ns", "no_self_cpu")
	wall.Concurrent = sum(field(r.args, "timingview.concurrent_wall_ns"))
	cpu.Concurrent = sum(field(r.args, "timingview.concurrent_cpu_ns"))
	wall.PerIteration = labels.Spread{
		Iterations: count("iterations"), Sum: wall.Total.Float64(),
		Min: float64(count("min_ns")), Max: float64(count("max_ns")),
	}
	if text := field(r.own, "finished_ns"); len(text) > 0 {
		wall.PerIteration.Sum = sum(text).Float64()
	}
	s.SetMeasure(labels.Wall, wall)
	s.SetMeasure(labels.CPU, cpu)
	for m := range (^labels.Clocks.Metrics()).All() {
		if object := field(r.own, m.String()); len(object) > 0 {
			s.SetMeasure(m, measure(object))
		}
	}
	b.totals = append(b.totals, events.Totals(b.ownPath(r, unquote(r.name)), s))
}

func measure(object []byte) labels.Measure {
	get := func(name string) labels.Sum { return sum(field(object, name)) }
	count := get("count").Int64()
	return labels.Measure{
		Count: count, SelfCount: count, Total: get("total"), Self: get("self"), Concurrent: get("concurrent"),
		PerIteration: labels.Spread{
			Iterations: get("n").Int64(), Sum: get("finished").Float64(), Min: get("min").Float64(), Max: get("max").Float64(),
		},
	}
}

// sum reads a number that may be too large for an int64. One that is negative, or
// absurd, is 0.
func sum(text []byte) labels.Sum {
	if n, ok := integer(text); ok {
		return labels.SumOf(max(n, 0))
	}
	if v, err := strconv.ParseFloat(string(text), 64); err == nil && v > 0 && v < 1e30 {
		return report.Rounded(v)
	}
	return labels.Sum{}
}
