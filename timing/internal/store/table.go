package store

import (
	"github.com/timingview/timingview/labels"
	"github.com/timingview/timingview/timing/internal/wire"
)

// SetInfo records new facts about the recording.
func (s *Store) SetInfo(info labels.Info) { s.addFact(wire.AppendInfo(nil, info)) }

// MarkPartial records that spans with a path's name are recorded no more. Call it at
// most once for a path.
func (s *Store) MarkPartial(path labels.PathID) {
	s.mu.Lock()
	s.partial = append(s.partial, path)
	s.mu.Unlock()
	s.addFact(wire.AppendPartial(nil, path))
}

// addFact is Table for a record that a stream must have too.
func (s *Store) addFact(record []byte) {
	if s.stream != nil {
		s.stream.push(wire.KindTable, record, 0)
	}
	s.Table(record)
}

// SetOpening records the opening of the execution trace.
func (s *Store) SetOpening(o wire.Opening) {
	record := wire.AppendOpening(nil, o)
	s.mu.Lock()
	s.opening = record
	s.mu.Unlock()
	s.Table(record)
}

// Partial returns the paths that were given to MarkPartial.
func (s *Store) Partial() []labels.PathID {
	s.mu.Lock()
	defer s.mu.Unlock()
	return s.partial
}

// Table adds records to the file's table. The caller may hold a track's lock.
func (s *Store) Table(records []byte) {
	for !s.tryTable(records) {
		s.grow()
	}
}

func (s *Store) tryTable(records []byte) bool {
	s.mu.Lock()
	defer s.mu.Unlock()
	if !s.mapped {
		return true
	}
	size := wire.Align(wire.ChunkHeaderSize + len(records))
	seg, at, b := s.file.ring.carveTable(size)
	if seg == nil {
		seg, at, b = s.carve(wire.KindTable, size, size, true)
	}
	if seg == nil {
		return false
	}
	e := s.seal(seg, at, b, wire.KindTable, len(records), func() {
		wire.OpenChunk(b, wire.KindTable)
		copy(b[wire.ChunkHeaderSize:], records)
	})
	if e.sum == 0 {
		s.fail(errTruncated)
	}
	return true
}
