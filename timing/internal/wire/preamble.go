package wire

import (
	"time"

	"github.com/timingview/timingview/internal/caps"
	"github.com/timingview/timingview/labels"
)

// MaxRestated is how many open spans a preamble lists.
const MaxRestated = 16

// MaxPreamble bounds the size of a preamble.
const MaxPreamble = MaxShort + (18+4*MaxRestated)*10

// maxDepth allows the deepest path its overflow child.
const maxDepth = caps.MaxDepth + 1

// MinCoarseSpan is the shortest span whose CPU time a coarse clock can tell. Its
// tick is at most 10 ms, which is 2% of that.
const MinCoarseSpan = 500 * time.Millisecond

// A TrackHeader is what holds for all of a track.
type TrackHeader struct {
	labels.Track
	HasCPU         bool
	CoarseCPU      bool
	HasAllocations bool
	Parent, Root   labels.SpanID // of its outermost spans
}

// numbers returns those of the NextTrack event for h. Its one text is the name.
func (h *TrackHeader) numbers() []uint64 {
	flags := bit(h.Loose) | bit(h.HasCPU)<<1 | bit(h.CoarseCPU)<<2 | bit(h.HasAllocations)<<3
	return []uint64{h.ID, flags, uint64(h.Thread), uint64(h.Parent), uint64(h.Root)}
}

// AppendEvent encodes the NextTrack event for h.
func (h *TrackHeader) AppendEvent(b []byte) []byte {
	var e Event // filled in place, since a copy would wait for these stores
	e.Kind, e.Numbers, e.Texts = NextTrack, h.numbers(), [][]byte{[]byte(h.Name)}
	return e.Append(b, 0)
}

// set takes the fields of a NextTrack event, and reports whether they make sense.
func (h *TrackHeader) set(numbers []uint64, name []byte) bool {
	flags := numbers[1]
	h.ID, h.Loose, h.HasCPU, h.CoarseCPU = numbers[0], flags&1 != 0, flags&2 != 0, flags&4 != 0
	h.HasAllocations = flags&8 != 0
	h.Thread, h.Parent, h.Root = int64(numbers[2]), labels.SpanID(numbers[3]), labels.SpanID(numbers[4])
	if string(name) != h.Name {
		h.Name = string(name)
	}
	return h.ID < addedTrack && h.Thread >= 0
}

// A Preamble lets a chunk be decoded when those before it are gone.
type Preamble struct {
	TrackHeader

	Chunk        uint64        // how many of the track's chunks came before
	Begun        uint64        // how many of its spans
	NextID       labels.SpanID // of the next span; those after it count up
	Goroutine    uint64
	Wall, OffCPU int64

	Depth    int                // how many spans are open, on a track that nests
	Restated [MaxRestated]Frame // the outermost of them
	restated int                // how many a decoded preamble has
}

// A Frame is an open span as a recorder knows it.
type Frame struct {
	ID            labels.SpanID
	Start, OffCPU int64
	Path          labels.PathID
}

// Append encodes p, after its length.
func (p *Preamble) Append(b []byte) []byte {
	b = append(b, 0)
	start := len(b)
	header := Event{Kind: NextTrack, Numbers: p.numbers(), Texts: [][]byte{[]byte(p.Name)}}
	b = AppendUints(header.appendFields(b), p.Chunk, p.Begun, uint64(p.NextID), p.Goroutine)
	restated := p.Restated[:min(p.Depth, MaxRestated)]
	b = AppendUints(AppendInts(b, p.Wall, p.OffCPU), uint64(p.Depth), uint64(len(restated)))
	for _, f := range restated {
		b = AppendInts(AppendUints(b, uint64(f.ID), uint64(f.Path)), p.Wall-f.Start, p.OffCPU-f.OffCPU)
	}
	return fillLength(b, start)
}

func (p *Preamble) decode(outer *reader, version uint32) {
	r := outer.sized(version)
	id, flags, thread, name := r.uint(), r.uint(), r.uint(), r.bytes()
	if !p.set([]uint64{id, flags, thread, r.uint(), r.uint()}, name) {
		r.fail()
	}
	p.Chunk, p.Begun, p.NextID, p.Goroutine = r.uint(), r.uint(), labels.SpanID(r.uint()), r.uint()
	p.Wall, p.OffCPU = r.int(), r.int()
	p.Depth = int(r.upTo(maxDepth))
	p.restated = int(r.upTo(uint64(min(p.Depth, MaxRestated))))
	for i := range p.restated {
		id, path := labels.SpanID(r.uint()), labels.PathID(r.uint())
		p.Restated[i] = Frame{id, p.Wall - r.int(), p.OffCPU - r.int(), path}
	}
	outer.resume(r, version)
}

// A Place says where a chunk of events belongs.
type Place struct {
	Track uint64 // the one that it starts with
	First bool   // that track has no earlier chunk
	// Start is a time that no event of the chunk is before, and no event of its track's
	// earlier chunks is after.
	Start int64
}

// PlaceOf reads just enough of a chunk's preamble.
func (t *Table) PlaceOf(events []byte) (p Place) {
	r := (&reader{b: events}).sized(t.version)
	p.Track = r.uint()
	_, _, _, _, _ = r.uint(), r.uint(), r.bytes(), r.uint(), r.uint() // the rest of the track's header
	p.First = r.uint() == 0
	_, _, _ = r.uint(), r.uint(), r.uint() // from Begun to Goroutine
	p.Start = r.int()
	return p
}
