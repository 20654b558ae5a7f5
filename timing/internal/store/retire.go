package store

import (
	"maps"
	"slices"

	"github.com/timingview/timingview/internal/events"
	"github.com/timingview/timingview/labels"
	"github.com/timingview/timingview/timing/internal/wire"
	"github.com/timingview/timingview/timing/tree"
)

// mappedBytes is how much of a growing file stays mapped, besides its spare segment.
const mappedBytes = 2 * fileSegment

// wake starts a goroutine that makes room ahead of need. It exits when it is
// done, so an idle or forgotten recorder has none.
func (s *Store) wake() {
	if s.working || !s.surplus() && !s.wantsSpare() {
		return
	}
	// Waking costs as much as folding a few thousand spans, so let some gather.
	if !s.mapped && s.segments[0].offset == inHeap && s.heapBytes <= history+history/4 {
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
		return s.heapBytes > history || s.segments[0].offset != inHeap
	case s.segments[0].inRing:
		return int64(len(s.segments)) > wire.RingSegments-ringSlack
	}
	newest := s.segments[len(s.segments)-1]
	return newest.inRing || newest.offset+int64(len(newest.buf))-s.segments[0].offset > mappedBytes
}

// MakeRoom does the work that a failed Open needs. The caller holds no lock.
func (s *Store) MakeRoom() {
	s.grow()
	s.retire(func() bool {
		if s.mapped {
			return s.file.ring.isFull(s.numbered)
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
	if seg.inRing {
		s.recycle(seg)
	} else if seg.offset != inHeap {
		unmapFile(seg.buf)
	}
	s.mu.Lock()
	defer s.mu.Unlock()
	s.segments = slices.Delete(s.segments, 0, 1)
	s.spared.dropReleased()
	if seg.offset == inHeap {
		s.heapBytes -= len(seg.buf)
		if len(seg.buf) == heapSegment && s.copying == 0 && len(s.recycled)*heapSegment < heapLimit-history {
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
	if seg.offset != inHeap && !seg.inRing {
		last = min(last, s.lastToFold())
	}
	if last < 0 {
		return nil
	}
	// A slow track's newest events may lie in the oldest segment. In memory they
	// are copied and wait for their turn, or a subtree would lack them.
	young := s.sealed
	if seg.offset == inHeap {
		young = s.segments[len(s.segments)/2].since
	}
	kept := s.log[:0]
	for _, e := range s.log {
		if e.segment <= last && e.number < young {
			taken = append(taken, e)
			s.leaveLog(e)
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

// lastToFold returns the newest segment of a growing file that is due to be folded,
// or -1. As a rule none is, which keeps spans cheap. But the log must stay small,
// and the base must have caught up by the time that the file reaches its cap.
func (s *Store) lastToFold() int64 {
	last := int64(-1)
	if len(s.log) >= maxLog {
		last = s.log[logStep].segment
	}
	for _, e := range s.log {
		if e.offset >= s.file.size-s.file.room {
			break
		}
		last = max(last, e.segment)
	}
	return last
}

// leaveLog takes note of an entry that is about to be folded.
func (s *Store) leaveLog(e entry) {
	s.folded.add(&e)
	if e.isHeld() {
		s.spared.add(s.withOwnBytes(e))
	}
}

// foldIntoBase also gives the chunk to the views that have yet to see it.
func (s *Store) foldIntoBase(e entry) {
	var sink labels.Sink = &s.base
	s.noteCapTime(e, s.decoder)
	if e.pastCap {
		if s.pastCap == nil {
			s.pastCap = new(tree.Fold)
		}
		sink = &events.Tee{sink, s.pastCap}
	}
	for v := range s.views {
		switch {
		case e.number < v.next:
		case v.begun[e.first] != nil:
			s.readRest(v, &e)
		default:
			v.overtaken = true
			if v.wasReset {
				sink = &events.Tee{sink, v.sink()}
			}
		}
	}
	e.decode(s.decoder, s.reader(), &s.scratch, sink)
}
