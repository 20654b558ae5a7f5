package wire

import "github.com/timingview/timingview/labels"

// This file reads what hooks in the runtime measure: a track's allocations, and on a
// loose track CPU time too.

// Allocations counts objects and their bytes.
type Allocations struct{ Objects, Bytes int64 }

// Plus returns the sum.
func (a Allocations) Plus(b Allocations) Allocations {
	return Allocations{a.Objects + b.Objects, a.Bytes + b.Bytes}
}

// Less returns the difference.
func (a Allocations) Less(b Allocations) Allocations {
	return Allocations{a.Objects - b.Objects, a.Bytes - b.Bytes}
}

// allocated is what an open span has allocated so far.
type allocated struct {
	self, children Allocations
	unknown        bool // a part of it was in a lost chunk
}

// nextEnd is what earlier events in the chunk said of the next span that ends.
type nextEnd struct {
	cpu        int64 // or Unknown
	unmeasured bool

	// These are of a loose track.
	offCPU    int64
	allocated Allocations
	apart     bool
}

var noNextEnd = nextEnd{cpu: labels.Unknown}

// allocatedAt returns the record of the span at a depth of a stack.
func (t *track) allocatedAt(depth int) *allocated {
	for depth >= len(t.allocated) {
		t.allocated = append(t.allocated, allocated{})
	}
	return &t.allocated[depth]
}

func (t *track) addAllocations(a Allocations) {
	if t.Track.Loose {
		t.next.allocated = a
	} else if depth := len(t.Spans) - 1; depth >= 0 {
		top := t.allocatedAt(depth)
		top.self = top.self.Plus(a)
	}
}

// loseAllocations follows the loss of chunks in which the open spans may have allocated.
func (t *track) loseAllocations() {
	for depth := range t.Spans {
		t.allocatedAt(depth).unknown = true
	}
}

// popMeasured is pop for a track with allocations.
func (t *track) popMeasured(cpu int64) *labels.Span {
	depth, known := len(t.Spans)-1, !t.next.unmeasured
	if !known {
		cpu, t.next.unmeasured = labels.Unknown, false
	}
	sp, record := t.Pop(t.wall, cpu), t.allocatedAt(depth)
	total := record.self.Plus(record.children)
	if known && !record.unknown {
		t.setAllocations(sp, total, record.self)
	}
	*record = allocated{}
	if depth > 0 {
		parent := &t.allocated[depth-1]
		parent.children = parent.children.Plus(total)
	}
	return sp
}

// setAllocations gives a span that has ended values that last until the next does.
func (t *track) setAllocations(sp *labels.Span, total, self Allocations) {
	if sp.Values == nil {
		sp.Values = t.values
	}
	sp.Values.Set(labels.Allocs, max(total.Objects, 0), max(self.Objects, 0))
	sp.Values.Set(labels.AllocBytes, max(total.Bytes, 0), max(self.Bytes, 0))
}

// measureSlot gives a span that an event has ended what its goroutine used, and takes
// that from the self values of its parent, if there is one. children is their CPU time.
func (t *track) measureSlot(s, parent *slot, children int64) {
	if t.next.unmeasured {
		return
	}
	t.setAllocations(&s.Span, t.next.allocated, t.next.allocated.Less(s.allocated))
	if t.hasCPU {
		s.CPU = max(s.Wall-t.next.offCPU, 0)
		s.SelfCPU = max(s.CPU-children, 0)
	}
	if parent == nil || t.next.apart {
		return
	}
	parent.allocated = parent.allocated.Plus(t.next.allocated)
	if t.hasCPU {
		parent.SelfCPU += s.CPU
	}
}

func (a *allocated) append(b []byte) []byte {
	return AppendInts(b, a.self.Objects, a.self.Bytes, a.children.Objects, a.children.Bytes, int64(bit(a.unknown)))
}

func (r *reader) allocated() allocated {
	return allocated{Allocations{r.int(), r.int()}, Allocations{r.int(), r.int()}, r.int() != 0}
}
