package chrometrace

import "github.com/timingview/timingview/labels"

// An eventID is an event's place among those kept, in the order of the file.
type eventID = uint32

type kind uint8

// The order settles ties: at equal times a complete event is outside a pair,
// and a mark is inside both.
const (
	complete kind = iota // X
	begin                // B or b; once paired it is the whole span
	unclosed             // a B without an E
	mark
	finish  // E or e
	overlap // a span that overlaps a sibling, and so needs a loose track
)

// opens is what an event adds to the number of spans that wait for their end.
func (k kind) opens() int32 {
	switch k {
	case begin:
		return 1
	case finish:
		return -1
	}
	return 0
}

// appendID doubles a full list, which leaves a quarter of the garbage that append's
// small steps would.
func appendID(ids []eventID, id eventID) []eventID {
	if n := len(ids); n == cap(ids) {
		ids = append(make([]eventID, 0, 2*n+1), ids...)
	}
	return append(ids, id)
}

// An event is what every kept event needs. It holds no pointer, and is smaller
// than the shortest JSON for it.
type event struct {
	start, end int64
	label      uint32 // an index into Trace.labels
	depth      uint16 // how many spans of its thread enclose it
	kind       kind
	flags      labels.Flags
}

// A label is a name and a category. Either may be empty.
type label struct{ name, category string }

// A thread lists the events of one pid and tid, or the async spans of one pid
// and category with all that nest in them.
type thread struct {
	pid, tid string // as JSON text
	name     string
	async    bool
	loose    bool // as in labels.Track
	events   []eventID
	index    uint32 // in Trace.threads

	// While the file is read, unended counts B events less E events.
	unended, unendedAtTrial int32

	// track holds the spans that nest, and aside those that do not.
	track, aside *labels.Track
}

// An optional is a time that may be absent, as the zero value is.
type optional struct{ biased uint64 }

func some(ns int64) optional { return optional{uint64(ns) + 1<<63} }

func (o optional) get() (int64, bool) { return int64(o.biased - 1<<63), o.biased != 0 }

func (o optional) or(absent int64) int64 {
	if ns, ok := o.get(); ok {
		return ns
	}
	return absent
}

const chunkSize = 512

// A column holds one value for each event. It grows without copying, and a
// stretch that was never set takes no memory.
type column[T comparable] struct{ chunks []*[chunkSize]T }

func (c *column[T]) get(id eventID) (value T) {
	if i := int(id / chunkSize); i < len(c.chunks) && c.chunks[i] != nil {
		value = c.chunks[i][id%chunkSize]
	}
	return value
}

func (c *column[T]) set(id eventID, value T) {
	var zero T
	i := int(id / chunkSize)
	if i >= len(c.chunks) || c.chunks[i] == nil {
		if value == zero {
			return
		}
		for i >= len(c.chunks) {
			c.chunks = append(c.chunks, nil)
		}
		c.chunks[i] = new([chunkSize]T)
	}
	c.chunks[i][id%chunkSize] = value
}

// An eventList holds the kept events.
type eventList struct {
	chunks []*[chunkSize]event
	count  eventID
}

func (es *eventList) add(e event) eventID {
	id := es.count
	if id%chunkSize == 0 {
		es.chunks = append(es.chunks, new([chunkSize]event))
	}
	*es.at(id) = e
	es.count++
	return id
}

func (es *eventList) at(id eventID) *event { return &es.chunks[id/chunkSize][id%chunkSize] }
