package chrometrace

import "github.com/timingview/timingview/labels"

// ownFields is the "tv" object of an event that timingview exported. It holds
// what the format has no place for, so that the same tree can be read back.
type ownFields struct {
	iterations    optional
	self, selfCPU optional // only on spans of a loose track
	under         labels.PathID
	present       bool
}

func (b *builder) addOwnFields(id eventID, object []byte) {
	s := scanner{buf: object}
	if s.peek() != '{' {
		return
	}
	own := ownFields{present: true}
	for key := range s.members() {
		switch string(key) {
		case "under":
			n, _ := integer(s.value())
			own.under = b.ownPaths[n]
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
	b.own.set(id, own)
}

// loose reports whether the span came from a loose track.
func (o ownFields) loose() bool { return o.self != optional{} }

func (b *builder) addOwnPath(object []byte, name string) {
	if path, ok := integer(field(object, "path")); ok && path != 0 {
		under, _ := integer(field(object, "under"))
		b.ownPaths[path] = b.info.Paths.Child(b.ownPaths[under], name)
	}
}

// addOwnGauge reports whether r is an exported gauge, and keeps it if so. Other
// tools' counters have fractions and unknown units, which a gauge cannot hold.
func (b *builder) addOwnGauge(r *record) bool {
	if r.phase != 'C' || len(r.own) == 0 {
		return false
	}
	ts, hasTime := r.ts.get()
	value, hasValue := integer(field(r.args, "value"))
	if hasTime && hasValue {
		l := b.label(r)
		b.gauges = append(b.gauges, labels.Gauge{Name: b.labels[l].name, Time: ts, Value: value})
		b.first = min(b.first, ts)
	}
	return hasTime && hasValue
}
