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

func startScheduler(cfg config) (*schedulerTrace, error) {
	if cfg.ring != 0 {
		return nil, errSchedulerNeedsFile
	}
	if cfg.clock != nil {
		return nil, errors.New("timing.WithScheduler needs the real clock")
	}
	t := &schedulerTrace{ready: make(chan struct{})}
	if err := trace.Start(t); err != nil {
		return nil, fmt.Errorf("timing.WithScheduler: Go's execution tracer is in use: %w", err)
	}
	return t, nil
}

// attach lets the bytes flow to s, or stops the tracer if the file has failed.
func (t *schedulerTrace) attach(s *store.Store, ok bool) {
	if ok {
		t.store = s
	}
	close(t.ready)
	if !ok {
		t.stop()
	}
}

func (t *schedulerTrace) stop() { trace.Stop() }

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
