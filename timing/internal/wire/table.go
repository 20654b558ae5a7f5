package wire

import (
	"time"

	"github.com/timingview/timingview/internal/caps"
	"github.com/timingview/timingview/labels"
)

// The records of a table chunk.
const (
	tablePath    = iota // id, parent, name
	tableInfo           // pid, two costs, program, wall clock, CPU clock, late attributes; the last one holds
	tableDropped        // the spans and the chunks dropped so far because a writer was slow
	tableClose          // how many chunks of events and records there are
	tableMetric         // bit, name
	tablePartial        // path
	tableOpening        // the header of an execution trace, and its clock at the start
)

// appendRecord encodes a record: its kind, its length, and the fields that add appends.
func appendRecord(b []byte, kind byte, add func([]byte) []byte) []byte {
	b = append(b, kind, 0)
	return fillLength(add(b), len(b))
}

// UnknownName stands for a name that was in a part of the file that is missing.
const UnknownName = "(unknown)"

// AppendPath encodes the definition of a path.
func AppendPath(b []byte, paths *labels.Paths, id labels.PathID) []byte {
	return appendRecord(b, tablePath, func(b []byte) []byte {
		return AppendText(AppendUints(b, uint64(id), uint64(paths.Parent(id))), paths.Name(id))
	})
}

// AppendInfo encodes what the header does not hold of info.
func AppendInfo(b []byte, info labels.Info) []byte {
	return appendRecord(b, tableInfo, func(b []byte) []byte {
		b = AppendUints(b, uint64(info.PID), uint64(info.SpanCost), uint64(info.LongSpanCost))
		for _, text := range []string{info.Program, info.WallClock, info.CPUClock} {
			b = AppendText(b, Short(text))
		}
		return AppendUints(b, bit(info.LateAttrs))
	})
}

// AppendMetrics encodes the names of the bits in a set of metrics.
func AppendMetrics(b []byte) []byte {
	for m := range labels.NumMetrics {
		b = appendRecord(b, tableMetric, func(b []byte) []byte { return AppendText(append(b, byte(m)), m.String()) })
	}
	return b
}

// AppendClose encodes the record that ends a whole file.
func AppendClose(b []byte, chunks int64) []byte {
	return appendRecord(b, tableClose, func(b []byte) []byte { return AppendUints(b, uint64(chunks)) })
}

func appendDropped(b []byte, d Dropped) []byte {
	return appendRecord(b, tableDropped, func(b []byte) []byte { return AppendUints(b, uint64(d.Spans), uint64(d.Chunks)) })
}

// MaxShort is the longest name of a track, a gauge or a program, in bytes.
const MaxShort = 256

// Short cuts text to MaxShort bytes, between characters.
func Short(text string) string {
	if len(text) <= MaxShort {
		return text
	}
	end := 0
	for i := range text {
		if i > MaxShort-len("…") {
			break
		}
		end = i
	}
	return text[:end] + "…"
}

// Dropped counts what was never written, because a writer was slow.
type Dropped struct{ Spans, Chunks int64 }

// A Table is what a file's table chunks say.
type Table struct {
	Info labels.Info

	Dropped Dropped
	Closed  bool  // the file has its last record
	Chunks  int64 // of events and records, if Closed
	Skipped int64 // records of a later release
	Opening Opening

	version uint32
	metrics metricBits
	partial []uint64        // ids in the file
	ids     []labels.PathID // by the id in the file; Root where that is undefined
}

// maxPathID allows each path its overflow child.
const maxPathID = 2*caps.MaxPaths + 1

// NewTable returns an empty table for a file of some version.
func NewTable(version uint32) *Table {
	t := &Table{Info: labels.Info{Paths: labels.NewPaths()}, version: version, metrics: ownMetrics}
	if version == 1 {
		t.metrics = v1Metrics
	}
	return t
}

// Decode reads one table chunk, and reports whether all of it made sense.
func (t *Table) Decode(payload []byte) bool {
	r := reader{b: payload}
	for len(r.b) > 0 {
		kind := r.uint()
		record := r.sized(t.version)
		t.decodeRecord(kind, &record)
		r.resume(record, t.version)
	}
	return !r.bad
}

func (t *Table) decodeRecord(kind uint64, r *reader) {
	if t.version == 1 && kind > tableClose {
		r.fail()
		return
	}
	switch kind {
	case tablePath:
		id, parent, name := r.upTo(maxPathID), r.uint(), r.text()
		if !r.bad && parent < id {
			t.define(id, parent, name)
		}
	case tableInfo:
		info := t.Info
		info.PID = int(r.size())
		info.SpanCost, info.LongSpanCost = time.Duration(r.size()), time.Duration(r.size())
		info.Program, info.WallClock, info.CPUClock = r.text(), r.text(), r.text()
		info.LateAttrs = t.version > 1 && r.uint() != 0
		if !r.bad {
			t.Info = info
		}
	case tableDropped:
		t.Dropped = Dropped{max(t.Dropped.Spans, r.size()), max(t.Dropped.Chunks, r.size())}
	case tableClose:
		t.Chunks = r.size()
		t.Closed = !r.bad
	case tableMetric:
		if at, name := r.upTo(63), r.text(); !r.bad {
			t.metrics[at] = metricNamed(name)
		}
	case tablePartial:
		if id := r.uint(); !r.bad {
			t.partial = append(t.partial, id)
		}
	case tableOpening:
		t.Opening = Opening{[]byte(r.text()), int64(r.uint())}
	default:
		t.Skipped++
	}
}

func (t *Table) define(id, parent uint64, name string) {
	if missing := int(id) + 1 - len(t.ids); missing > 0 {
		t.ids = append(t.ids, make([]labels.PathID, missing)...)
	}
	under := t.ids[parent]
	if under == labels.Root && parent != 0 {
		under = t.Info.Paths.Child(labels.Root, UnknownName)
	}
	t.ids[id] = t.Info.Paths.Child(under, name)
}

// Decoder returns a decoder for the file that t describes.
func (t *Table) Decoder() *Decoder {
	d := NewDecoder(t.Info.Paths)
	d.ids, d.ofFile, d.version, d.metrics, d.Skipped = t.ids, true, t.version, &t.metrics, t.Skipped
	for d.known+1 < uint64(len(t.ids)) && uint64(t.ids[d.known+1]) == d.known+1 {
		d.known++
	}
	return d
}
