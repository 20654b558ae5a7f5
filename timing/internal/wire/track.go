package wire

import (
	"maps"
	"slices"

	"github.com/timingview/timingview/internal/caps"
	"github.com/timingview/timingview/internal/events"
	"github.com/timingview/timingview/labels"
)

// addedTrack is set in the id of the loose twin that holds a track's durations
// measured elsewhere.
const addedTrack = 1 << 62

// anyGoroutine lets a span that is ended in passing keep its goroutine.
const anyGoroutine = 1<<64 - 1

// A track is a decoder's state between two events of one track. While a span is
// open on its stack, its CPU field holds the track's offCPU at its start.
type track struct {
	events.Stack
	slots     []slot
	far       map[uint64]*slot
	usedSlots int
	added     *labels.Track

	wall, offCPU int64
	hasCPU       bool
	minCPUSpan   int64 // shorter spans have no CPU time
	frozen       bool  // a chunk was still being written, so later ones do not follow on
	ended        bool
	merging      bool // a Merger is in the middle of one of its chunks
	chunks       uint64
	begun        uint64
	nextID       labels.SpanID
	goroutine    uint64

	// After lost chunks, hidden spans that are open but were not restated lie above
	// the outermost floor spans.
	floor, hidden int
	goingOn       int // of the spans before a gap, how many were restated after it

	// These are for the next event that can take them, within the chunk.
	attrs   []byte
	clipped bool
	next    nextEnd

	late []lateAttrs // by depth or slot

	hasAllocations bool
	allocated      []allocated    // by depth
	values         *labels.Values // the decoder's, for the span that has just ended
}

// lateAttrs says where a span's late attributes start.
type lateAttrs struct {
	span labels.SpanID
	from int
}

// A trackList has the tracks that have not ended, by id and in order of appearance.
type trackList struct {
	byID    map[uint64]*track
	inOrder []*track // up to half have ended
}

func (l *trackList) add(t *track) {
	if l.byID == nil {
		l.byID = map[uint64]*track{}
	}
	l.byID[t.Track.ID], l.inOrder = t, append(l.inOrder, t)
}

func (l *trackList) remove(t *track) {
	t.ended = true
	delete(l.byID, t.Track.ID)
	if last := len(l.inOrder) - 1; l.inOrder[last] == t {
		l.inOrder[last], l.inOrder = nil, l.inOrder[:last]
	} else if len(l.inOrder) > 2*len(l.byID) {
		l.inOrder = slices.DeleteFunc(l.inOrder, func(t *track) bool { return t.ended })
	}
}

// clear keeps the room for a few tracks. A map that has held many stays slow to clear.
func (l *trackList) clear() {
	const few = 8
	if cap(l.inOrder) > few {
		*l = trackList{}
	}
	clear(l.byID)
	clear(l.inOrder)
	l.inOrder = l.inOrder[:0]
}

func (l *trackList) all(yield func(*track) bool) {
	for _, t := range l.inOrder {
		if !t.ended && !yield(t) {
			return
		}
	}
}

func (t *track) clone() *track {
	c := *t
	c.Spans, c.late = make([]labels.Span, len(t.Spans)), nil
	for i := range t.Spans {
		c.Spans[i] = t.Spans[i].Clone()
	}
	c.slots, c.allocated = slices.Clone(t.slots), slices.Clone(t.allocated)
	for i := range c.slots {
		c.slots[i].Span = c.slots[i].Clone()
	}
	c.far = maps.Clone(t.far)
	for i, s := range c.far {
		c.far[i] = new(*s)
		c.far[i].Span = s.Clone()
	}
	return &c
}

// isSmall reports whether emptying t costs less than making a track.
func (t *track) isSmall() bool { return len(t.slots)+len(t.far) <= 16 }

// empty leaves t only its room for spans.
func (t *track) empty() {
	for i := range t.slots {
		t.slots[i].open = false
	}
	for _, s := range t.far {
		s.open = false
	}
	spans, slots, far := t.Spans[:0], t.slots, t.far
	*t = track{}
	t.Spans, t.slots, t.far = spans, slots, far
}

func (t *track) follow(p *Preamble) {
	t.hasCPU, t.chunks, t.begun, t.nextID = p.HasCPU, p.Chunk, p.Begun, p.NextID
	t.goroutine, t.wall, t.offCPU = p.Goroutine, p.Wall, p.OffCPU
}

func (t *track) openSpans() int { return len(t.Spans) + t.usedSlots }

// eachOpen visits the open spans, parents first.
func (t *track) eachOpen(visit func(*labels.Span)) {
	for i := range t.Spans {
		visit(&t.Spans[i])
	}
	for _, s := range t.openSlots() {
		visit(&s.Span)
	}
}

// begin gives a new span what earlier events left for it.
func (t *track) begin(sp *labels.Span) {
	t.nextID++
	t.begun++
	sp.Goroutine = t.goroutine
	if t.attrs != nil {
		t.takeAttrs(sp)
	}
}

func (t *track) takeAttrs(sp *labels.Span) {
	sp.Attrs = append(sp.Attrs, t.attrs...)
	if t.clipped {
		sp.Flags |= labels.Clipped
	}
	t.attrs = nil
}

// takeLateAttrs gives the waiting attributes to the open span at a depth or in a slot.
func (t *track) takeLateAttrs(index uint64) {
	defer func() { t.attrs = nil }()
	var sp *labels.Span
	if index >= uint64(t.floor) {
		index -= uint64(t.hidden)
		if t.hidden > 0 && index < uint64(t.floor) {
			return
		}
	}
	if s := t.findSlot(index); s != nil && s.open {
		sp = &s.Span
	} else if index < uint64(len(t.Spans)) {
		sp = &t.Spans[index]
	} else {
		return
	}
	from := len(sp.Attrs)
	if index < uint64(max(len(t.Spans), len(t.slots))) {
		t.late = append(t.late, make([]lateAttrs, max(int(index)+1-len(t.late), 0))...)
		if t.late[index].span != sp.ID {
			t.late[index] = lateAttrs{sp.ID, from}
		}
		from = min(t.late[index].from, from)
	}
	t.takeAttrs(sp)
	if len(sp.Attrs) > caps.MaxAttrBytes {
		// A key that is set again and again needs only its last value.
		var whole bool
		sp.Attrs, whole = sp.Attrs[:from].Append(slices.Collect(sp.Attrs[from:].All())...)
		if !whole {
			sp.Flags |= labels.Clipped
		}
	}
}

func (t *track) pop() *labels.Span {
	sp := &t.Spans[len(t.Spans)-1]
	t.checkGoroutine(sp)
	wall, cpu := t.wall-sp.Start, int64(labels.Unknown)
	if t.hasCPU && wall >= t.minCPUSpan {
		cpu = max(wall-max(t.offCPU-sp.CPU, 0), 0)
	} else if t.next.cpu >= 0 {
		cpu = t.takeSpanCPU(wall)
	}
	if t.hasAllocations {
		return t.popMeasured(cpu)
	}
	return t.Pop(t.wall, cpu)
}

func (t *track) takeSpanCPU(wall int64) (cpu int64) {
	cpu, t.next.cpu = min(t.next.cpu, max(wall, 0)), labels.Unknown
	return cpu
}

func (t *track) checkGoroutine(sp *labels.Span) {
	if sp.Goroutine != t.goroutine && t.goroutine != anyGoroutine {
		sp.Goroutine = 0
	}
}

func (t *track) endHidden() {
	t.hidden, t.next = max(t.hidden-1, 0), noNextEnd
	if t.hidden == 0 {
		t.floor = 0
	}
}

// endStack ends all but the outermost keep spans at the track's present time.
func (t *track) endStack(keep int, flags labels.Flags, sink labels.Sink) {
	for len(t.Spans) > keep {
		sp := t.pop()
		sp.Flags |= flags
		sink.End(sp)
	}
}

func (t *track) endAll(flags labels.Flags, sink labels.Sink) {
	t.endStack(0, flags, sink)
	t.endSlots(flags, sink)
}
