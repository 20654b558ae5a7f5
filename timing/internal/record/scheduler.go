package record

import (
	"errors"
	"fmt"
	"runtime/trace"
	"slices"
	"sync"

	"github.com/timingview/timingview/timing/internal/store"
	"github.com/timingview/timingview/timing/internal/wire"
)

var errSchedulerNeedsFile = errors.New("timing.WithScheduler needs a growing, regular file on Linux, macOS " +
	"or FreeBSD: use timing.Create, without WithRing")

// tracePiece leaves a piece room for its number within the smallest segment.
const tracePiece = 16 << 10

// An executionTrace stores the bytes of Go's tracer, unparsed, in numbered pieces.
type executionTrace struct {
	mu    sync.Mutex
	store *store.Store // nil until there is a file
	// early has what came before that. Write must not wait for the file: while a
	// flight recorder runs, trace.Start waits for Write.
	early  []byte
	pieces uint64
	buf    []byte
}

func startExecutionTrace(c Config) (*executionTrace, error) {
	if c.Ring != nil {
		return nil, errSchedulerNeedsFile
	}
	if c.Clock != nil {
		return nil, errors.New("timing.WithScheduler needs the real clock")
	}
	t := new(executionTrace)
	if err := trace.Start(t); err != nil {
		return nil, fmt.Errorf("timing.WithScheduler: Go's execution tracer is in use: %w", err)
	}
	return t, nil
}

// stop does nothing to a nil trace.
func (t *executionTrace) stop() {
	if t != nil {
		trace.Stop()
	}
}

func (t *executionTrace) writeTo(s *store.Store) {
	t.mu.Lock()
	defer t.mu.Unlock()
	t.store = s
	t.put(t.early)
	t.early = nil
}

func (t *executionTrace) Write(b []byte) (int, error) {
	t.mu.Lock()
	defer t.mu.Unlock()
	if t.store == nil {
		t.early = append(t.early, b...)
	} else {
		t.put(b)
	}
	return len(b), nil
}

func (t *executionTrace) put(b []byte) {
	for piece := range slices.Chunk(b, tracePiece) {
		t.buf = wire.Piece{Number: t.pieces, Starts: t.pieces == 0, Ends: len(piece) == 1, Data: piece}.Append(t.buf[:0])
		t.store.Whole(wire.KindScheduler, t.buf)
		t.pieces++
	}
}
