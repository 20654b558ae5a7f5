package chrometrace

import (
	"cmp"

	"github.com/timingview/timingview/labels"
)

// This file reads what timingview's own export adds to the format, so that the
// same tree comes back: a "tv" object on events, args named "timingview.*", and
// metadata named "timingview_*".

// ownFields overrides what nesting and times would say of a span.
type ownFields struct {
	iterations, self, selfCPU optional
	// values lists metrics as integer attributes, with the keys of metricKeys.
	values attrRef
}

// metricKeys gives each metric's arg a key of two bytes: the metric, and 1 for
// its self value or 0 for its total.
var metricKeys = func() map[string]string {
	keys := map[string]string{}
	for m := range labels.NumMetrics {
		name := m.String()
		if m.IsTime() {
			name += "_ns"
		}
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
		case "self":
			own.self = parseTime(s.value())
		case "tself":
			own.selfCPU = parseTime(s.value())
		default:
			s.value()
		}
	}
	if b.events.at(id).kind == finish {
		own.values = b.attrs.add(b.metrics(r.args))
		r.args = r.args[:0] // the user's are on the B
	}
	b.own.set(id, own)
}

// metrics lists those in args, in b's scratch space.
func (b *builder) metrics(args []byte) labels.Attrs {
	b.list = b.list[:0]
	s := scanner{buf: args}
	for name := range s.members() {
		key := metricKeys[string(name)]
		if n, ok := integer(s.value()); ok && key != "" {
			b.list, _ = b.list.Append(labels.Int64(key, n))
		}
	}
	return b.list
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
		b.exported = true
		b.setEpoch(field(r.args, "unix_ns"))
	case "timingview_path":
		if path := intField(r.own, "path", 0); path != 0 {
			b.ownPaths[path] = b.ownPath(r, name)
		}
	case "timingview_note":
		b.note(unquote(field(r.args, "text")), name, intField(r.args, "count", 0))
	}
}

func (b *builder) ownPath(r *record, name string) labels.PathID {
	return b.info.Paths.Child(b.ownPaths[intField(r.own, "under", 0)], name)
}

// addOwnGauge keeps a C event. Other tools' counters have fractions and unknown
// units, which a gauge cannot hold.
func (b *builder) addOwnGauge(r *record) {
	l, ts := b.label(r), r.ts.or(0)
	b.gauges = append(b.gauges, labels.Gauge{Name: b.labels[l].name, Time: ts, Value: intField(r.args, "value", 0)})
	b.first = min(b.first, ts)
}

// totals sums up spans that the exported trace no longer held one by one.
type totals struct {
	path  labels.PathID
	stats labels.Stats
}

func (b *builder) addOwnTotals(r *record) {
	arg := func(name string) int64 { return intField(r.args, "timingview."+name, labels.Unknown) }
	count := func(name string) int64 { return max(arg(name), 0) }
	s := labels.Stats{
		Count: cmp.Or(count("count"), 1), Wall: count("wall_ns"), Self: count("self_ns"),
		CPU: count("cpu_ns"), SelfCPU: count("self_cpu_ns"),
		Open: count("open_count"), Forced: count("forced_count"), Concurrent: count("concurrent_count"),
		ConcurrentWall: count("concurrent_wall_ns"), ConcurrentCPU: count("concurrent_cpu_ns"),
	}
	own := func(name string, usual int64) int64 { return max(intField(r.own, name, usual), 0) }
	s.Joined, s.Clipped = own("joined", 0), own("clipped", 0)
	if arg("cpu_ns") < 0 {
		s.CPU, s.NoCPU = own("cpu_ns", 0), own("no_cpu", s.Count)
	}
	if arg("self_cpu_ns") < 0 {
		s.SelfCPU, s.NoSelfCPU = own("self_cpu_ns", 0), own("no_self_cpu", s.Count)
	}
	s.PerIteration = labels.Spread{
		Iterations: count("iterations"), Sum: own("finished_ns", s.Wall),
		Min: float64(count("min_ns")), Max: float64(count("max_ns")),
	}
	s.Histogram.Forget()
	for m := range labels.NumMetrics {
		if object := field(r.own, m.String()); len(object) > 0 {
			if s.Metrics == nil {
				s.Metrics = new([labels.NumMetrics]labels.MetricStats)
			}
			s.Metrics[m] = metricStats(object)
		}
	}
	b.totals = append(b.totals, totals{b.ownPath(r, unquote(r.name)), s})
}

func metricStats(object []byte) labels.MetricStats {
	get := func(name string) int64 { return max(intField(object, name, 0), 0) }
	return labels.MetricStats{
		Count: get("count"), Total: get("total"), Self: get("self"), Concurrent: get("concurrent"),
		PerIteration: labels.Spread{
			Iterations: get("n"), Sum: get("finished"), Min: float64(get("min")), Max: float64(get("max")),
		},
	}
}
