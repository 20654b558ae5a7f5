package wire

import (
	"io"
	"maps"
	"slices"

	"github.com/timingview/timingview/labels"
)

// The records of a records chunk. The track, and the last id and start that
// others are relative to, begin afresh in each chunk.
const (
	recTrack    = iota // id, thread, loose, name: the track of what follows
	recBegin           // id, parent, root, start, path, depth, flags, goroutine, attributes
	recEnd             // id, wall, children's, CPU, children's, iterations, flags, goroutine, metrics
	recMark            // span, label, time
	recGauge           // name, time, value
	recNote            // text, name, count
	recTotals          // path, sums
	recBuckets         // path, then counts and values: more of a histogram
	recState           // a preamble, floor, hidden: a track in a decoder
	recFrame           // a recBegin's fields and the sums so far: one of its open spans
	recReading         // track, whether CPU time is known, wall, off
	recUnlisted        // tracks without a recState have their open spans among the totals
)

// A Writer is a sink that spells events out as records, which can say anything
// that a source can.
type Writer struct {
	*Output

	// NoHistograms and NoAttrs make a checkpoint smaller.
	NoHistograms, NoAttrs bool

	records []byte
	track   *labels.Track
	id      labels.SpanID
	start   int64
}

// NewWriter returns a writer to a [NewOutput].
func NewWriter(w io.Writer, paths *labels.Paths) *Writer { return &Writer{Output: NewOutput(w, paths)} }

// Chunk writes a chunk, after the records so far.
func (w *Writer) Chunk(kind Kind, payload []byte) {
	w.endRecords()
	w.Output.Chunk(kind, payload)
}

// Flush is [Output.Flush], after the records so far.
func (w *Writer) Flush() (int64, error) {
	w.endRecords()
	return w.Output.Flush()
}

// Close is [Output.Close], after the records so far.
func (w *Writer) Close() (int64, error) {
	w.endRecords()
	return w.Output.Close()
}

func (w *Writer) endRecords() {
	if len(w.records) > 0 {
		w.Output.Chunk(KindRecords, w.records)
		w.records, w.track, w.id, w.start = w.records[:0], nil, 0, 0
	}
}

// record starts a record, on a track if it needs one.
func (w *Writer) record(kind uint64, t *labels.Track) []byte {
	if len(w.records) > MaxChunk-MaxRecord {
		w.endRecords()
	}
	b := w.records
	if t != nil && t != w.track {
		b = AppendText(AppendUints(b, recTrack, t.ID, uint64(t.Thread), bit(t.Loose)), Short(t.Name))
		w.track = t
	}
	return AppendUints(b, kind)
}

// Begin implements labels.Sink.
func (w *Writer) Begin(s *labels.Span) { w.records = w.appendBegin(w.record(recBegin, s.Track), s) }

func (w *Writer) appendBegin(b []byte, s *labels.Span) []byte {
	attrs, flags := s.Attrs, s.Flags
	if w.NoAttrs && len(attrs) > 0 || len(attrs) > labels.MaxAttrBytes {
		attrs, flags = nil, flags|labels.Clipped
	}
	parent := s.ID - s.Parent
	if s.Parent == 0 {
		parent = 0
	}
	b = AppendInts(b, int64(s.ID-w.id), int64(parent), int64(s.ID-s.Root), s.Start-w.start)
	w.id, w.start = s.ID, s.Start
	return AppendText(AppendUints(b, uint64(s.Path), uint64(min(s.Depth, maxDepth)), uint64(flags), s.Goroutine), attrs)
}

// End implements labels.Sink.
func (w *Writer) End(s *labels.Span) {
	b := w.record(recEnd, nil)
	b = AppendInts(b, int64(s.ID-w.id), s.Wall, s.Wall-s.Self, s.CPU, s.CPU-s.SelfCPU, s.Iterations)
	b = AppendUints(b, uint64(s.Flags), s.Goroutine)
	if s.Values == nil {
		w.records = AppendUints(b, 0)
	} else {
		w.records = appendValues(b, s.Values.Known, s.Values)
	}
}

func appendValues(b []byte, set labels.Metrics, v *labels.Values) []byte {
	b = AppendUints(b, MetricBits(set))
	for m := range stored(set).All() {
		b = AppendInts(b, v.Total[m], v.Self[m])
	}
	return b
}

// Event implements labels.Sink.
func (w *Writer) Event(e labels.Event) {
	switch d := e.Detail.(type) {
	case *labels.Mark:
		b := AppendUints(w.record(recMark, e.Track), uint64(e.Span), uint64(w.paths.Child(labels.Root, d.Name)))
		w.records = AppendInts(b, e.Time-w.start)
		w.start = e.Time
	case *labels.Gauge:
		w.records = AppendInts(AppendText(w.record(recGauge, nil), Short(d.Name)), e.Time, d.Value)
	case *labels.Note:
		w.records = AppendNote(w.record(recNote, nil), *d)
	case *labels.Stats:
		w.totals(e.Path, d)
	}
}

// Readings writes the times up to which the tracks' open spans have run.
func (w *Writer) Readings(readings Readings) {
	for _, id := range slices.Sorted(maps.Keys(readings)) {
		r := readings[id]
		w.records = AppendInts(AppendUints(w.record(recReading, nil), id, bit(r.CPU)), r.Wall, r.Off)
	}
}
