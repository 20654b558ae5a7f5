package timing

import (
	"errors"
	"fmt"
	"runtime/trace"
	"slices"

	"github.com/timingview/timingview/timing/internal/store"
	"github.com/timingview/timingview/timing/internal/wire"
)

var errSchedulerNeedsFile = errors.New("timing.WithScheduler needs a growing, regular file on Linux, macOS " +
	"or FreeBSD: use timing.Create, without WithRing")

// schedulerPiece leaves a piece room for its number within the first segment.
const schedulerPiece = 32 << 10

// A schedulerTrace stores the execution tracer's bytes, unparsed, in numbered
// pieces. It starts before the file is made, so that a tracer that is busy costs
// nobody an earlier trace.
type schedulerTrace struct {
	ready  chan struct{}
	store  *store.Store // nil if there is no file after all
	pieces uint64
	buf    []byte
}

func createWithScheduler(r *Recorder, path string) (*store.Store, error) {
	if r.cfg.ring != nil {
		return nil, errSchedulerNeedsFile
	}
	if r.cfg.clock != nil {
		return nil, errors.New("timing.WithScheduler needs the real clock")
	}
	t := &schedulerTrace{ready: make(chan struct{})}
	if err := trace.Start(t); err != nil {
		return nil, fmt.Errorf("timing.WithScheduler: Go's execution tracer is in use: %w", err)
	}
	s, err := createFile(r, path)
	if err == nil && s.Streams() {
		err = errors.Join(errSchedulerNeedsFile, s.Close())
	}
	if err != nil {
		close(t.ready)
		trace.Stop()
		return nil, err
	}
	t.store, r.stopTrace = s, trace.Stop
	close(t.ready)
	return s, nil
}

func (t *schedulerTrace) Write(b []byte) (int, error) {
	if <-t.ready; t.store != nil {
		for piece := range slices.Chunk(b, schedulerPiece) {
			t.buf = append(wire.AppendUints(t.buf[:0], t.pieces), piece...)
			t.store.Whole(wire.KindScheduler, t.buf)
			t.pieces++
		}
	}
	return len(b), nil
}
