package wire

import (
	"github.com/timingview/timingview/internal/notes"
	"github.com/timingview/timingview/labels"
)

// An events chunk is a [Preamble] and then events. Each starts with a varint:
// the nanoseconds since the previous event, shifted left by one. If its low bit
// is set, the event is the END of the innermost span. Otherwise a second varint
// follows: FirstPath or more for the BEGIN of that path less FirstPath, or one
// of these, followed by its fields.
const (
	OpOff       = iota // nanoseconds off the processor, before the next event
	OpAttrs            // clipped, attributes: for the next span
	OpMark             // label
	OpEnd              // flags, iterations, metrics, each one's total: the innermost span
	OpCount            // path: a span past a cap, counted and not timed
	OpOpen             // slot, path, link: a span on a loose track
	OpShut             // slot: its end
	OpShutWith         // slot, flags, iterations
	OpAdd              // path, nanoseconds: a duration measured elsewhere
	OpGoroutine        // the goroutine of the events that follow
	OpNoCPU            // CPU time is unknown from here on
	OpGauge            // name, signed value
	OpNote             // text, name, count
	OpLast             // the track is closed

	FirstPath = 16
)

// The links of OpOpen. FirstSlot or more names the parent's slot on the same track.
const (
	LinkNone   = iota
	LinkRemote // the parent's id and its root's follow
	FirstSlot
)

// MaxSlots is how many spans may be open on one loose track.
const MaxSlots = 1 << 20

// MaxRestated is how many open spans a preamble lists.
const MaxRestated = 16

// MaxPreamble bounds the size of a preamble.
const MaxPreamble = MaxShort + (16+4*MaxRestated)*10

// A Preamble lets a chunk be decoded when those before it are gone.
type Preamble struct {
	Track        labels.Track
	CPU          bool
	Parent, Root labels.SpanID

	Chunk     uint64        // how many of the track's chunks came before
	Begun     uint64        // how many of its spans
	NextID    labels.SpanID // of the next span; those after it count up
	Goroutine uint64
	Wall, Off int64

	Depth    int     // how many spans are open, on a track that nests
	Restated []Frame // the outermost of them
}

// A Frame is an open span as a recorder knows it.
type Frame struct {
	ID         labels.SpanID
	Start, Off int64
	Path       labels.PathID
}

// Append encodes p.
func (p *Preamble) Append(b []byte) []byte {
	b = AppendUints(b, p.Track.ID, bit(p.Track.Loose)|bit(p.CPU)<<1, uint64(p.Track.Thread))
	b = AppendUints(AppendText(b, p.Track.Name), uint64(p.Parent), uint64(p.Root),
		p.Chunk, p.Begun, uint64(p.NextID), p.Goroutine)
	b = AppendUints(AppendInts(b, p.Wall, p.Off), uint64(p.Depth), uint64(len(p.Restated)))
	for _, f := range p.Restated {
		b = AppendInts(AppendUints(b, uint64(f.ID), uint64(f.Path)), p.Wall-f.Start, p.Off-f.Off)
	}
	return b
}

func (p *Preamble) decode(r *reader) {
	p.Track.ID = r.upTo(addedTrack - 1)
	flags := r.uint()
	p.Track.Loose, p.CPU = flags&1 != 0, flags&2 != 0
	p.Track.Thread = r.size()
	if name := r.bytes(); string(name) != p.Track.Name {
		p.Track.Name = string(name)
	}
	p.Parent, p.Root = labels.SpanID(r.uint()), labels.SpanID(r.uint())
	p.Chunk, p.Begun, p.NextID, p.Goroutine = r.uint(), r.uint(), labels.SpanID(r.uint()), r.uint()
	p.Wall, p.Off = r.int(), r.int()
	p.Depth = int(r.upTo(maxDepth))
	p.Restated = p.Restated[:0]
	for range r.upTo(uint64(min(p.Depth, MaxRestated))) {
		id, path := labels.SpanID(r.uint()), labels.PathID(r.uint())
		p.Restated = append(p.Restated, Frame{id, p.Wall - r.int(), p.Off - r.int(), path})
	}
}

// maxDepth allows the deepest path its overflow child.
const maxDepth = labels.MaxDepth + 1

// AppendNote encodes the fields of a note.
func AppendNote(b []byte, n labels.Note) []byte {
	text := n.Text[:min(len(n.Text), MaxRecord/2)]
	return AppendInts(AppendText(AppendText(b, text), Short(n.Name)), n.Count)
}

func (r *reader) note() labels.Note {
	return notes.Recognize(labels.Note{Text: r.text(), Name: r.text(), Count: r.int()})
}
