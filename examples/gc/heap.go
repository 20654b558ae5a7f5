package main

import (
	"sync"
	"sync/atomic"

	"github.com/timingview/timingview/labels"
	"github.com/timingview/timingview/timing"
)

// A ref is the index of a cell. Cell 0 is never used, so the zero ref is nil.
type ref uint32

type cell struct {
	left, right ref
	used        bool
	marked      atomic.Bool
}

// A heap is a fixed number of cells, and a stop-the-world collector for them.
type heap struct {
	cells   []cell
	free    []ref
	roots   []ref
	markers int
	cycles  int
}

func newHeap(cells, markers int) *heap {
	h := &heap{cells: make([]cell, cells+1), markers: markers}
	for r := cells; r > 0; r-- {
		h.free = append(h.free, ref(r))
	}
	return h
}

// alloc takes a free cell. The caller has made sure that there is one.
func (h *heap) alloc(left, right ref) ref {
	r := h.free[len(h.free)-1]
	h.free = h.free[:len(h.free)-1]
	c := &h.cells[r]
	c.left, c.right, c.used = left, right, true
	return r
}

// collect frees every cell that the roots do not reach, and returns the spans
// of this one cycle.
func (h *heap) collect(t *timing.Track) labels.Source {
	h.cycles++
	gc := t.Begin("gc", labels.Int("cycle", h.cycles), labels.Int("free", len(h.free)))

	phase := t.Begin("roots", labels.Int("roots", len(h.roots)))
	work := make(chan ref, len(h.roots))
	for _, root := range h.roots {
		work <- root
	}
	close(work)

	mark := phase.Next("mark")
	var markers sync.WaitGroup
	for range h.markers {
		markers.Go(func() {
			t := mark.Track("marker")
			defer t.Close()
			span := t.Begin("trace")
			span.EndN(h.trace(work))
		})
	}
	markers.Wait()

	phase = mark.Next("sweep")
	h.sweep()
	phase.End()

	gc.End()
	return gc.Subtree()
}

// trace marks all that it can reach from the roots it takes, and counts the
// cells that no other marker got to first.
func (h *heap) trace(roots <-chan ref) (marked int) {
	var grey []ref
	for root := range roots {
		for grey = append(grey, root); len(grey) > 0; {
			r := grey[len(grey)-1]
			grey = grey[:len(grey)-1]
			if c := &h.cells[r]; r != 0 && c.marked.CompareAndSwap(false, true) {
				grey = append(grey, c.left, c.right)
				marked++
			}
		}
	}
	return marked
}

func (h *heap) sweep() {
	for r := range h.cells {
		switch c := &h.cells[r]; {
		case c.marked.Load():
			c.marked.Store(false)
		case c.used:
			c.left, c.right, c.used = 0, 0, false
			h.free = append(h.free, ref(r))
		}
	}
}
