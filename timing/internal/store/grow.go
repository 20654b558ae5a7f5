package store

import (
	"cmp"
	"errors"
	"fmt"

	"github.com/timingview/timingview/timing/internal/wire"
)

// wantsSpare reports whether to grow the file ahead of need. A short recording
// never leaves its first segment, so that one gets no spare.
func (s *Store) wantsSpare() bool { return s.needsSpare() && s.numbered > 1 }

func (s *Store) needsSpare() bool { return s.mapped && s.file.ring == nil && s.file.spare == nil }

func (s *Store) growAhead() {
	s.mu.Lock()
	wanted := s.wantsSpare()
	s.mu.Unlock()
	if wanted {
		s.grow()
	}
}

// grow gives a growing file a spare segment or, at its limit, its ring. If it
// cannot, the file fails.
func (s *Store) grow() {
	s.growMu.Lock()
	defer s.growMu.Unlock()
	s.mu.Lock()
	needed := s.needsSpare()
	s.mu.Unlock()
	if !needed {
		return
	}
	f := s.file
	limit, step := f.quota.limit(f.File, f.size), nextStep(f.size)
	tail := tailSize(limit, s.paths.Len())
	room := limit - f.size - step - int64(tail)
	if room < 0 {
		s.addRing(max(ringOf(min(int64(tail), limit-f.size)), wire.MinRing))
		return
	}
	var seg *Segment
	err := f.check(f.size)
	if err == nil {
		seg, err = f.extend(f.size, step, nil)
	}
	if err == nil {
		prefault(seg.buf)
	}
	s.mu.Lock()
	defer s.mu.Unlock()
	if err != nil {
		s.fail(err)
		return
	}
	f.spare, f.size, f.room = seg, f.size+step, room
}

// nextStep returns the size of a file's next segment. Zeros cost nearly as much to
// write as events, and up to two segments are never used, so it is a small part of
// the file.
func nextStep(size int64) int64 {
	return min(max(size/8&^(firstFileSegment-1), min(size, 8*firstFileSegment)), fileSegment)
}

// addRing ends a growing file with a ring. It needs growMu.
func (s *Store) addRing(size wire.Ring) {
	f := s.file
	var r *ring
	err := f.check(f.size)
	if err == nil {
		r, err = f.newRing(f.size, size, s.paths)
	}
	s.mu.Lock()
	defer s.mu.Unlock()
	if err != nil {
		s.fail(err)
		return
	}
	f.ring, f.size, f.room = r, f.size+int64(size), 0
	if !publish(f.mapped, wire.TailOffset, wire.CheckedWord(r.offset)) {
		s.fail(errTruncated)
	}
}

// Limit applies limits to a file that is being recorded, as far as it still can.
func (s *Store) Limit(l Limits) error {
	if err := l.Check(); err != nil {
		return err
	}
	if s.stream != nil && s.stream.file != nil && l.Ring == nil {
		s.stream.mu.Lock()
		defer s.stream.mu.Unlock()
		s.stream.file.quota.cap, s.stream.file.allowed = *l.Cap, 0
		return nil
	}
	s.growMu.Lock()
	defer s.growMu.Unlock()
	size, mapped := s.fileSize()
	f := s.file
	switch {
	case !mapped:
		return errRingNeedsFile
	case f.ring != nil:
		return fmt.Errorf("the file has its last size already, of %d bytes", size)
	case l.Ring == nil:
		f.quota.cap = *l.Cap
	default:
		f.quota.reached = "the size of its ring"
		s.addRing(max(ringOf(*l.Ring-size), wire.MinRing))
	}
	if *cmp.Or(l.Ring, l.Cap)-size < wire.MinRing {
		return errors.New("the file had outgrown that size already, and stops growing now")
	}
	return nil
}
