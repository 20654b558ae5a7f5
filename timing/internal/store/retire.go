package store

import (
	"maps"
	"slices"

	"github.com/timingview/timingview/internal/events"
	"github.com/timingview/timingview/internal/notes"
	"github.com/timingview/timingview/labels"
	"github.com/timingview/timingview/timing/internal/wire"
)

// mappedSegments is how many segments of a growing file stay mapped.
const mappedSegments = 2

// wake starts a goroutine that makes room ahead of need. It exits when it is
// done, so an idle or forgotten recorder has none.
func (s *Store) wake() {
	if s.working || !s.surplus() && !s.wantsSpare() {
		return
	}
	// Waking costs as much as folding a few thousand spans, so let some gather.
	if !s.mapped && s.segments[0].offset == inHeap && s.heapBytes <= History+History/4 {
		return
	}
	s.working = true
	go func() {
		for s.hasWork() {
			s.growAhead()
			s.retire(s.surplus)
		}
	}()
}

func (s *Store) hasWork() bool {
	s.mu.Lock()
	defer s.mu.Unlock()
	s.working = s.surplus() || s.wantsSpare()
	return s.working
}

// surplus reports whether the oldest segment should be retired.
func (s *Store) surplus() bool {
	switch {
	case s.closed || len(s.segments) == 0:
		return false
	case !s.mapped:
		return s.heapBytes > History || s.segments[0].offset != inHeap
	case s.file.isRing():
		return int64(len(s.segments)) > wire.RingSegments-ringSlack
	}
	return len(s.segments) > mappedSegments
}

// MakeRoom does the work that a failed Open needs. The caller holds no lock.
func (s *Store) MakeRoom() {
	s.grow()
	s.retire(func() bool {
		if s.mapped {
			return s.file.isRing() && s.numbered >= s.file.freeBelow
		}
		return s.surplus() && s.overdrawn()
	})
}

// retire gives up the oldest segment, if due says so, and reports whether it did.
func (s *Store) retire(due func() bool) bool {
	oldest := func() *Segment {
		s.mu.Lock()
		defer s.mu.Unlock()
		if s.closed || !due() {
			return nil
		}
		return s.segments[0]
	}
	if oldest() == nil {
		return false
	}
	s.foldMu.Lock()
	defer s.foldMu.Unlock()
	seg := oldest()
	if seg == nil {
		return false
	}
	s.mu.Lock()
	owners := slices.Collect(maps.Values(seg.owners))
	s.mu.Unlock()
	for _, owner := range owners {
		owner.Vacate(seg)
	}
	for _, e := range s.takeFromLog(seg) {
		s.foldIntoBase(e)
	}
	if seg.offset != inHeap {
		s.releaseMapped(seg)
	}
	s.mu.Lock()
	defer s.mu.Unlock()
	s.segments = slices.Delete(s.segments, 0, 1)
	if seg.offset == inHeap {
		s.heapBytes -= len(seg.buf)
		if len(seg.buf) == heapSegment && s.copying == 0 && len(s.recycled)*heapSegment < heapLimit-History {
			s.recycled = append(s.recycled, seg.buf)
		}
	}
	return true
}

// takeFromLog removes the entries that are to be folded when seg is retired.
func (s *Store) takeFromLog(seg *Segment) (taken []entry) {
	s.mu.Lock()
	defer s.mu.Unlock()
	last := seg.number
	if seg.offset != inHeap && !s.file.isRing() {
		if len(s.log) < maxLog {
			return nil
		}
		last = min(last, s.log[logStep].segment)
	}
	// A slow track's newest events may lie in the oldest segment. In memory they
	// are copied and wait for their turn, or a subtree would lack them.
	young := s.sealed
	if seg.offset == inHeap {
		young = s.segments[len(s.segments)/2].since
	}
	kept := s.log[:0]
	for _, e := range s.log {
		if e.segment <= last && e.index < young {
			taken = append(taken, e)
			s.foldedID = max(s.foldedID, e.ownID)
			continue
		}
		if e.segment == seg.number {
			e.data = slices.Clone(e.data)
		}
		kept = append(kept, e)
	}
	clear(s.log[len(kept):])
	s.log = kept
	return taken
}

// foldIntoBase also gives the chunk to the views that have yet to see it.
func (s *Store) foldIntoBase(e entry) {
	var sink labels.Sink = &s.base
	for v := range s.views {
		if e.index >= v.next {
			v.overtaken = true
			if v.wasReset {
				sink = &events.Tee{sink, v.sink()}
			}
		}
	}
	s.decode(s.decoder, e, &s.scratch, sink)
}

// payload returns a chunk's bytes, or nil if the file no longer has them.
func (s *Store) payload(e entry, scratch *[]byte) []byte {
	if e.data != nil {
		return e.data
	}
	b := slices.Grow((*scratch)[:0], int(e.used))[:e.used]
	*scratch = b
	if _, err := s.file.ReadAt(b, e.offset); err != nil || wire.Checksum(e.kind, b) != e.sum {
		return nil
	}
	return b
}

func (s *Store) decode(d *wire.Decoder, e entry, scratch *[]byte, sink labels.Sink) {
	if e.kind != wire.KindEvents {
		return
	}
	if b := s.payload(e, scratch); b == nil || !d.Events(b, false, sink) {
		noteLostBytes.Send(sink, "", int64(e.used))
	}
}

var noteLostBytes = notes.Define("bytes-lost",
	"byte of events was lost from the file", "bytes of events were lost from the file")
