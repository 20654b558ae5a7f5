package store

import (
	"slices"

	"github.com/timingview/timingview/timing/internal/wire"
)

// Close ends the recording, once every track has sealed its chunk. Snapshots
// still work afterwards.
func (s *Store) Close() {
	if s.stream != nil {
		s.sendTotalsPastCap()
		if err := s.stream.close(); err != nil {
			s.Fail(err)
		}
	}
	s.mendRing()
	s.Table(wire.AppendClose(nil, s.countChunks()))
	s.finish()
	s.releaseFile()
}

func (s *Store) countChunks() int64 {
	s.mu.Lock()
	defer s.mu.Unlock()
	return s.chunks
}

func (s *Store) finish() {
	s.foldMu.Lock()
	defer s.foldMu.Unlock()
	s.growMu.Lock()
	defer s.growMu.Unlock()
	s.mu.Lock()
	defer s.mu.Unlock()
	s.closed, s.recycled = true, nil
	if s.file != nil {
		s.finishFile()
	}
}

// finishFile holds all of the store's locks.
func (s *Store) finishFile() {
	f := s.file
	if s.mapped {
		if err := f.check(f.size); err != nil {
			s.fail(err)
		} else if !f.setState(wire.StateClosed) {
			s.fail(errTruncated)
		}
	}
	f.unmapAll(s.segments)
	if s.mapped && f.ring == nil {
		if err := f.Truncate(f.end); err != nil {
			s.err = both(s.err, err)
		}
	}
	s.segments, s.mapped = nil, false
	unlock(f.claim) // a child that is being started may have it open too
	_ = f.claim.Close()
}

// releaseFile closes the file. Snapshots work afterwards, so its events are copied to
// memory. Of a large file only the newest are, and the others folded: a goroutine does
// that, since a program that is about to exit should not wait for it.
func (s *Store) releaseFile() {
	if s.file == nil {
		return
	}
	s.mu.Lock()
	size := sizeOf(s.log)
	s.mu.Unlock()
	if size <= 2*maxWindow {
		s.foldAndRelease(size, size)
	} else {
		go s.foldAndRelease(size, maxWindow)
	}
}

func (s *Store) foldAndRelease(size, keep int64) {
	s.foldMu.Lock()
	defer s.foldMu.Unlock()
	s.mu.Lock()
	entries := s.log
	s.mu.Unlock()
	for ; size > keep; entries = entries[1:] {
		s.foldIntoBase(entries[0])
		size -= int64(entries[0].used)
	}
	copies := slices.Clone(entries)
	room := allocateFor(s, int(size))
	for i, e := range copies {
		scratch := room[:0:e.used]
		copies[i].data, room = e.payload(s.file, &scratch), room[e.used:]
	}
	s.mu.Lock()
	defer s.mu.Unlock()
	for _, e := range s.log[:len(s.log)-len(copies)] {
		s.folded.add(&e)
	}
	s.log = copies
	if err := s.file.Close(); err != nil {
		s.fail(err)
	}
}
