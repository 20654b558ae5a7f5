package wire

import (
	"encoding/binary"
	"math/bits"

	"github.com/timingview/timingview/labels"
)

// An events chunk is a [Preamble] and then events. Each starts with a varint: the
// nanoseconds since the previous event, shifted left by one. If its low bit is set,
// the event is an End. Otherwise a second varint follows:
//
//   - from firstPath up, the event is the Begin of that path less firstPath;
//   - below escape, it is a kind, and its fields follow;
//   - after escape come a kind, the length of its fields, and those. A reader skips
//     a kind that it does not know, and fields past those that it knows.
const (
	endBit    = 1
	escape    = 15
	firstPath = 16
)

// An EventKind is a row of the table of events. Its value is part of the format.
type EventKind uint8

// The kinds of event. A new one goes before End.
const (
	OffCPU EventKind = iota
	Attributes
	Mark
	EndWith
	Untimed
	SlotBegin
	SlotEnd
	SlotEndWith
	Added
	Goroutine
	NoCPU
	Gauge
	plainNote
	TrackEnd
	Allocated
	_ // escape
	Note
	NextTrack
	LateAttributes
	SpanCPU
	Unmeasured
	Apart
	Under

	// These two are written without their kind.
	End
	Begin
)

// A field is one value of an event.
type field struct {
	name string
	form form
}

type form uint8

const (
	uintForm    form = iota
	intForm          // a number that may be negative
	textForm         // a length and that many bytes
	linkForm         // a uint, then two more if it is LinkRemote
	metricsForm      // a set of metrics, then a uint for each
)

type eventRow struct {
	name    string
	fields  []field
	meaning string
}

// eventTable drives the encoder, the decoder and the table in docs/format.md.
var eventTable = [...]eventRow{
	OffCPU: {"off CPU", []field{{"time", uintForm}}, "adds to the track's time off the processor"},
	Attributes: {"attributes", []field{{"clipped", uintForm}, {"attributes", textForm}},
		"for the span that the next event begins or names"},
	Mark: {"mark", []field{{"path", uintForm}}, "a checkpoint, named by a child of path 0"},
	EndWith: {"end with", []field{{"flags", uintForm}, {"iterations", uintForm}, {"totals", metricsForm}},
		"an end with more to say; of the flags only Open and Forced count"},
	Untimed: {"untimed", []field{{"path", uintForm}}, "a span inside `(overflow)`: counted, not timed"},
	SlotBegin: {"slot begin", []field{{"slot", uintForm}, {"path", uintForm}, {"parent", linkForm}},
		"begins a span on a loose track"},
	SlotEnd:     {"slot end", []field{{"slot", uintForm}}, "ends it"},
	SlotEndWith: {"slot end with", []field{{"slot", uintForm}, {"flags", uintForm}, {"iterations", uintForm}}, "ends it"},
	Added: {"added", []field{{"path", uintForm}, {"time", uintForm}},
		"a concurrent span that ends now, under the innermost one; it takes an id, and lies on the loose track 2^62 + track"},
	Goroutine: {"goroutine", []field{{"id", uintForm}}, "of the events that follow"},
	NoCPU:     {"no CPU", nil, "the track's CPU time is unknown from here on"},
	Gauge:     {"gauge", []field{{"name", textForm}, {"value", intForm}}, "a reading of a process-wide value"},
	plainNote: {"plain note", []field{{"text", textForm}, {"name", textForm}, {"count", intForm}}, "a note of version 1"},
	TrackEnd:  {"track end", nil, "the track is closed, and its open spans are ended by force"},
	Note: {"note", []field{
		{"text", textForm}, {"name", textForm}, {"count", intForm}, {"text for one", textForm}, {"kind", textForm},
	}, "something was repaired, dropped or capped"},
	NextTrack: {"next track", []field{
		{"track", uintForm}, {"flags", uintForm}, {"thread", uintForm}, {"name", textForm},
		{"parent", uintForm}, {"root", uintForm},
	}, "after a track end: the rest of the chunk is a new track's first, and times and ids run on"},
	LateAttributes: {"late attributes", []field{{"depth or slot", uintForm}}, "adds the attributes before it to an open span"},
	SpanCPU:        {"span CPU", []field{{"time", uintForm}}, "the CPU time of the next span that ends, on a track that has none"},
	Allocated:      {"allocated", []field{{"objects", uintForm}, {"bytes", uintForm}}, "adds to the innermost span's own allocations"},
	Unmeasured:     {"unmeasured", nil, "the next span that ends has no CPU time and no allocations"},
	Apart:          {"apart", nil, "the next span that ends ran on another goroutine than its parent, whose own values it is no part of"},
	Under:          {"under", []field{{"parent", uintForm}, {"root", uintForm}}, "replaces the track's, for the spans that begin from here on"},
}

// The links of SlotBegin. FirstSlot or more names the parent's slot on the same track.
const (
	LinkNone   = iota
	LinkRemote // the parent's id and its root's follow
	FirstSlot
)

// MaxSlots is how many spans may be open on one loose track.
const MaxSlots = 1 << 20

// An Event is a kind and its fields, which are the numbers and the texts in the
// order of its row.
type Event struct {
	Kind    EventKind
	Numbers []uint64
	Texts   [][]byte
}

// Append encodes e, some nanoseconds after the previous event.
func (e *Event) Append(b []byte, after uint64) []byte {
	if e.Kind == End {
		return binary.AppendUvarint(b, after<<1|endBit)
	}
	b = binary.AppendUvarint(b, after<<1)
	switch {
	case e.Kind == Begin:
		return binary.AppendUvarint(b, firstPath+e.Numbers[0])
	case e.Kind < escape:
		return e.appendFields(append(b, byte(e.Kind)))
	}
	b = append(b, escape, byte(e.Kind), 0)
	return fillLength(e.appendFields(b), len(b))
}

func (e *Event) appendFields(b []byte) []byte {
	numbers, texts := e.Numbers, e.Texts
	for _, f := range eventTable[e.Kind].fields {
		switch f.form {
		case uintForm:
			b, numbers = binary.AppendUvarint(b, numbers[0]), numbers[1:]
		case textForm:
			b, texts = AppendText(b, texts[0]), texts[1:]
		case intForm:
			b, numbers = AppendInts(b, int64(numbers[0])), numbers[1:]
		default:
			n := 1 + f.form.following(numbers[0])
			b, numbers = AppendUints(b, numbers[:n]...), numbers[n:]
		}
	}
	return b
}

// following returns how many uints follow a field's first.
func (f form) following(first uint64) int {
	switch {
	case f == linkForm && first == LinkRemote:
		return 2
	case f == metricsForm:
		return bits.OnesCount64(first)
	}
	return 0
}

// decode reads the event that starts with code, which is below firstPath. It
// reports false for one of a later release, which it has skipped.
func (e *Event) decode(code uint64, r *reader) (known bool) {
	if code != escape {
		e.decodeFields(EventKind(code), r)
		return true
	}
	code = r.uint()
	fields := reader{b: r.bytes()}
	if code >= uint64(len(eventTable)) || code <= escape {
		return false
	}
	e.decodeFields(EventKind(code), &fields)
	r.resume(fields, Version)
	return true
}

func (e *Event) decodeFields(kind EventKind, r *reader) {
	e.Kind, e.Numbers, e.Texts = kind, e.Numbers[:0], e.Texts[:0]
	for _, f := range eventTable[kind].fields {
		switch f.form {
		case textForm:
			e.Texts = append(e.Texts, r.bytes())
		case intForm:
			e.Numbers = append(e.Numbers, uint64(r.int()))
		default:
			first := r.uint()
			e.Numbers = append(e.Numbers, first)
			for range f.form.following(first) {
				e.Numbers = append(e.Numbers, r.uint())
			}
		}
	}
}

// AppendNumbers encodes an event without texts, at the time of the previous one.
func AppendNumbers(b []byte, kind EventKind, numbers ...uint64) []byte {
	return (&Event{Kind: kind, Numbers: numbers}).Append(b, 0)
}

// AppendAttributes encodes an Attributes event, at the time of the previous one.
func AppendAttributes(b []byte, attrs []labels.Attr) []byte {
	// They are packed past the room for what goes before them, and then moved down.
	const prefix = 8
	b = append(b, make([]byte, prefix)...)
	packed, whole := labels.Attrs(b[len(b):]).Append(attrs...)
	e := Event{Kind: Attributes, Numbers: []uint64{bit(!whole)}, Texts: [][]byte{packed}}
	return e.Append(b[:len(b)-prefix], 0)
}

// GaugeEvent returns the event for a reading.
func GaugeEvent(name string, value int64) *Event {
	return &Event{Kind: Gauge, Numbers: []uint64{uint64(value)}, Texts: [][]byte{[]byte(Short(name))}}
}

// NoteEvent returns the event for a note.
func NoteEvent(n labels.Note) *Event {
	n = clipNote(n)
	texts := [][]byte{[]byte(n.Text), []byte(n.Name), []byte(n.Singular), []byte(n.Kind)}
	return &Event{Kind: Note, Numbers: []uint64{uint64(n.Count)}, Texts: texts}
}

// NoteRoom bounds the bytes of a note's event.
func NoteRoom(n labels.Note) int {
	n = clipNote(n)
	return len(n.Text) + len(n.Name) + len(n.Singular) + len(n.Kind) + 4*binary.MaxVarintLen64
}

func clipNote(n labels.Note) labels.Note {
	const maxText = 4 << 10
	n.Text, n.Singular = n.Text[:min(len(n.Text), maxText)], n.Singular[:min(len(n.Singular), maxText)]
	n.Name, n.Kind = Short(n.Name), Short(n.Kind)
	return n
}

func (e *Event) note() labels.Note {
	n := labels.Note{Text: string(e.Texts[0]), Name: string(e.Texts[1]), Count: int64(e.Numbers[0])}
	if e.Kind == Note {
		n.Singular, n.Kind = string(e.Texts[2]), string(e.Texts[3])
	}
	return n
}
