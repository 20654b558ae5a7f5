package store

import (
	"sync"

	"github.com/timingview/timingview/timing/internal/wire"
)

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
