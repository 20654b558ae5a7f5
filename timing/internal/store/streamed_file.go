package store

import (
	"errors"
	"os"
	"slices"
	"time"

	"github.com/timingview/timingview/internal/events"
	"github.com/timingview/timingview/labels"
	"github.com/timingview/timingview/timing/internal/wire"
	"github.com/timingview/timingview/timing/tree"
)

// A streamedFile is a file that cannot be mapped, or a pipe. The stream's lock
// guards it.
type streamedFile struct {
	*os.File
	regular bool
	quota   quota
	size    int64 // of its events
	allowed int64 // the size up to which the quota need not be asked
	full    bool
}

// takes reports whether the file has room for a chunk of events. It leaves an eighth
// of its limit for names, and for the totals that follow them.
func (f *streamedFile) takes(payload int) bool {
	f.size += int64(wire.Align(wire.ChunkHeaderSize + payload))
	if f.regular && !f.full && f.size > f.allowed {
		limit := f.quota.limit(f.File, f.size) / 8 * 7
		f.allowed, f.full = min(f.size+fileSegment, limit), f.size > limit
	}
	return !f.full
}

// close marks a whole file as closed, so that the next run may replace it.
func (f *streamedFile) close(whole bool) (err error) {
	if f.regular && whole {
		_, err = f.WriteAt([]byte{wire.StateClosed}, wire.StateOffset)
	}
	return errors.Join(err, f.Close())
}

// sendTotalsPastCap ends a streamed file that is full with the totals of the events
// that it lacks.
func (s *Store) sendTotalsPastCap() {
	s.lockFold()
	defer s.unlockFold()
	s.mu.Lock()
	entries := slices.Clone(s.log)
	s.mu.Unlock()
	if s.pastCap == nil && !slices.ContainsFunc(entries, func(e entry) bool { return e.pastCap }) {
		return
	}
	totals, d := new(tree.Fold), s.decoder.Clone()
	if s.pastCap != nil {
		totals = s.pastCap.Clone()
	}
	for _, e := range entries {
		var sink labels.Sink = totals
		if !e.pastCap {
			sink = labels.Discard{}
		}
		s.noteCapTime(e, d)
		e.decode(d, nil, nil, sink)
	}
	w := wire.NewRecords(s.paths, func(payload []byte) { s.stream.push(wire.KindRecords, payload, 0) })
	w.Gap()
	w.Event(events.Note(s.stream.file.quota.note(s.cappedAt, false)))
	totals.ReplayTotals(w)
	w.EndChunk()
}

// noteCapTime is told of each entry before d decodes it. It needs foldMu.
func (s *Store) noteCapTime(e entry, d *wire.Decoder) {
	if e.pastCap && s.cappedAt == 0 {
		s.cappedAt = time.Duration(max(d.Latest, 1))
	}
}
