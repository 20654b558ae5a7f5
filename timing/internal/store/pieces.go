package store

import (
	"sync"

	"github.com/timingview/timingview/labels"
	"github.com/timingview/timingview/timing/internal/wire"
)

// SetInfo records new facts about the recording.
func (s *Store) SetInfo(info labels.Info) {
	record := wire.AppendInfo(nil, info)
	if s.stream != nil {
		s.stream.push(wire.KindTable, record, 0)
	}
	s.Table(record)
}

// MarkPartial records that spans with a path's name are recorded no more. Call it at
// most once for a path.
func (s *Store) MarkPartial(path labels.PathID) {
	record := wire.AppendPartial(nil, path)
	s.mu.Lock()
	s.partial = append(s.partial, path)
	s.mu.Unlock()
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

// A pieceWriter owns the chunk that Whole is filling. Its lock ranks as a track's.
type pieceWriter struct {
	sync.Mutex
	chunk Chunk
}

// Vacate implements Owner.
func (w *pieceWriter) Vacate(*Segment) {
	w.Lock()
	defer w.Unlock()
}

// Whole writes a sealed chunk to a file, unless that has failed. Tracks do not wait
// while it is copied. One goroutine at a time may call it.
func (s *Store) Whole(kind wire.Kind, payload []byte) {
	w := &s.pieces
	w.Lock()
	defer w.Unlock()
	c, size := &w.chunk, wire.Align(wire.ChunkHeaderSize+len(payload))
	for c.segment == nil {
		s.mu.Lock()
		mapped := s.mapped
		if mapped {
			s.take(c, w, kind, size, size, true)
		}
		s.mu.Unlock()
		if !mapped {
			return
		} else if c.segment == nil {
			w.Unlock()
			s.MakeRoom()
			w.Lock()
		}
	}
	b := c.rest
	e := s.seal(c.segment, c.at, b, kind, len(payload), func() { copy(b[wire.ChunkHeaderSize:], payload) })
	s.mu.Lock()
	defer s.mu.Unlock()
	s.append(e)
	c.rest = nil
	s.sealRest(c)
}
