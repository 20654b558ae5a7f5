package wire

import (
	"io"
	"maps"
	"slices"

	"github.com/timingview/timingview/internal/caps"
	"github.com/timingview/timingview/labels"
)

// The records of a records chunk. The track, and the last id and start that
// others are relative to, begin afresh in each chunk.
const (
	recTrack    = iota // id, thread, loose, name: the track of what follows
	recBegin           // id, parent, root, start, path, depth, flags, goroutine, attributes
	recEnd             // id, wall, children's, CPU, children's, iterations, flags, goroutine, metrics, attributes
	recMark            // span, label, time
	recGauge           // name, time, value
	recNote            // the fields of a Note event
	recTotals          // path, sums
	recBuckets         // path, then counts and values: more of a histogram
	recState           // a preamble, floor, hidden: a track in a decoder
	recFrame           // a recBegin's fields and the sums so far: one of its open spans
	recReading         // track, whether CPU time is known, wall, time off the processor
	recUnlisted        // tracks without a recState have their open spans among the totals
	recGap             // events are missing here, and the totals that follow stand for them
)

// Records is a sink that spells events out as records, which can say anything
// that a source can.
type Records struct {
	// NoHistograms and NoAttrs make a checkpoint smaller.
	NoHistograms, NoAttrs bool
	// LateAttrs has each end repeat its span's attributes.
	LateAttrs bool

	paths *labels.Paths
	emit  func(payload []byte)
	buf   []byte
	last  int // where the fields of the last record start
	track *labels.Track
	id    labels.SpanID
	start int64
}

// NewRecords returns a sink that gives emit the payloads of records chunks, each
// valid during the call.
func NewRecords(paths *labels.Paths, emit func(payload []byte)) *Records {
	return &Records{paths: paths, emit: emit}
}

// EndChunk emits the records so far.
func (w *Records) EndChunk() {
	if len(w.buf) > 0 {
		w.emit(fillLength(w.buf, w.last))
		w.buf, w.track, w.id, w.start = w.buf[:0], nil, 0, 0
	}
}

// record ends the last record and starts one, on a track if it needs one. The
// caller appends its fields, and stores the result in w.buf.
func (w *Records) record(kind byte, t *labels.Track) []byte {
	if len(w.buf) > MaxChunk-MaxRecord {
		w.EndChunk()
	}
	if t != nil && t != w.track {
		w.buf = AppendText(AppendUints(w.startRecord(recTrack), t.ID, uint64(t.Thread), bit(t.Loose)), Short(t.Name))
		w.track = t
	}
	return w.startRecord(kind)
}

func (w *Records) startRecord(kind byte) []byte {
	b := w.buf
	if len(b) > 0 {
		b = fillLength(b, w.last)
	}
	w.last = len(b) + 2
	return append(b, kind, 0)
}

// Begin implements labels.Sink.
func (w *Records) Begin(s *labels.Span) { w.buf = w.appendBegin(w.record(recBegin, s.Track), s) }

func (w *Records) appendBegin(b []byte, s *labels.Span) []byte {
	attrs, flags := s.Attrs, s.Flags
	if w.NoAttrs && len(attrs) > 0 || len(attrs) > caps.MaxAttrBytes {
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
func (w *Records) End(s *labels.Span) {
	b := w.record(recEnd, nil)
	b = AppendInts(b, int64(s.ID-w.id), s.Wall, s.Wall-s.Self, s.CPU, s.CPU-s.SelfCPU, s.Iterations)
	b = AppendUints(b, uint64(s.Flags), s.Goroutine)
	if s.Values == nil {
		b = append(b, 0)
	} else {
		b = appendValues(b, s.Values.Known, s.Values)
	}
	if w.LateAttrs && len(s.Attrs) > 0 && len(s.Attrs) <= caps.MaxAttrBytes {
		b = AppendText(b, s.Attrs)
	}
	w.buf = b
}

// Event implements labels.Sink.
func (w *Records) Event(e labels.Event) {
	switch d := e.Detail.(type) {
	case *labels.Mark:
		b := AppendUints(w.record(recMark, e.Track), uint64(e.Span), uint64(w.paths.Child(labels.Root, d.Name)))
		w.buf = AppendInts(b, e.Time-w.start)
		w.start = e.Time
	case *labels.Gauge:
		w.buf = AppendInts(AppendText(w.record(recGauge, nil), Short(d.Name)), e.Time, d.Value)
	case *labels.Note:
		w.buf = NoteEvent(*d).appendFields(w.record(recNote, nil))
	case *labels.Stats:
		w.totals(e.Path, d)
	}
}

// Readings writes the times up to which the tracks' open spans have run.
func (w *Records) Readings(readings Readings) {
	for _, id := range slices.Sorted(maps.Keys(readings)) {
		r := readings[id]
		w.buf = AppendInts(AppendUints(w.record(recReading, nil), id, bit(r.HasCPU)), r.Wall, r.OffCPU)
	}
}

// Gap says that the events which follow those so far are missing. The totals
// after it must count every span that ended in them.
func (w *Records) Gap() { w.buf = w.record(recGap, nil) }

// A Writer writes a whole file, of records and of chunks as they are.
type Writer struct {
	*Records
	out *Output
}

// NewWriter starts a file that is closed once it is written.
func NewWriter(w io.Writer, info labels.Info) *Writer {
	out := NewOutput(w, info.Paths)
	out.Header(info, StateClosed)
	records := NewRecords(info.Paths, func(payload []byte) { out.Chunk(KindRecords, payload) })
	records.LateAttrs = info.LateAttrs
	return &Writer{records, out}
}

// Chunk writes a chunk, after the records so far.
func (w *Writer) Chunk(kind Kind, payload []byte) {
	w.EndChunk()
	w.out.Chunk(kind, payload)
}

// Close is [Output.Close], after the records so far.
func (w *Writer) Close() (int64, error) {
	w.EndChunk()
	return w.out.Close()
}
