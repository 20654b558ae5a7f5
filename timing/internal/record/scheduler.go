package record

import (
	"errors"
	"fmt"
	"os"
	"runtime/trace"
	"slices"
	"strings"
	"sync"

	"github.com/timingview/timingview/labels"
	"github.com/timingview/timingview/timing/internal/arch"
	"github.com/timingview/timingview/timing/internal/store"
	"github.com/timingview/timingview/timing/internal/wire"
)

var errSchedulerNeedsFile = errors.New("timing.WithScheduler and WithSamples need a regular file on Linux, macOS " +
	"or FreeBSD: use timing.Create")

// tracePiece lets three pieces, with their headers, fill a segment of the smallest ring.
const tracePiece = 13 << 10

// An executionTrace stores the bytes of Go's tracer, unparsed, in numbered pieces.
type executionTrace struct {
	origin int64 // Go's monotonic clock at the recording's start

	mu    sync.Mutex
	store *store.Store // nil until there is a file
	// early has the writes that came before that. Write must not wait for the file: while
	// a flight recorder runs, trace.Start waits for Write.
	early  [][]byte
	pieces uint64
	inside bool // a generation has begun, and not ended
	buf    []byte

	stopProfiler func() // nil unless this started the CPU profiler
}

func startExecutionTrace(c Config, origin int64) (*executionTrace, error) {
	if c.Clock != nil {
		return nil, errors.New("timing.WithScheduler and WithSamples need the real clock")
	}
	t := &executionTrace{origin: origin}
	if err := trace.Start(t); err != nil {
		return nil, fmt.Errorf("timing.WithScheduler and WithSamples: Go's execution tracer is in use: %w", err)
	}
	return t, nil
}

// takeSamples starts the CPU profiler, or tells say why not. The runtime copies samples
// into the trace whoever has started it.
func (t *executionTrace) takeSamples(say func(labels.Note)) {
	_, isTest := TestName()
	if isTest && slices.ContainsFunc(os.Args, func(arg string) bool { return strings.Contains(arg, "-test.cpuprofile") }) {
		return
	}
	var err error
	t.stopProfiler, err = arch.StartCPUProfiler(isTest)
	if err != nil {
		say(labels.Note{Kind: "profiler-left", Text: "timing.WithSamples did not start Go's CPU profiler, since " + err.Error() +
			": there are samples only while the program runs it, by pprof.StartCPUProfile or /debug/pprof/profile"})
	}
}

// stop does nothing to a nil trace.
func (t *executionTrace) stop() {
	if t == nil {
		return
	}
	// First, since the next recorder may start as soon as the tracer is free.
	if t.stopProfiler != nil {
		t.stopProfiler()
	}
	trace.Stop()
}

func (t *executionTrace) writeTo(s *store.Store) {
	t.mu.Lock()
	defer t.mu.Unlock()
	t.store = s
	for _, b := range t.early {
		t.put(b)
	}
	t.early = nil
}

func (t *executionTrace) Write(b []byte) (int, error) {
	t.mu.Lock()
	defer t.mu.Unlock()
	if t.store == nil {
		t.early = append(t.early, slices.Clone(b))
	} else {
		t.put(b)
	}
	return len(b), nil
}

// put takes one write of the runtime's: the header, a batch of events, or the single byte
// that ends a generation.
func (t *executionTrace) put(b []byte) {
	if t.pieces == 0 {
		t.store.SetOpening(wire.Opening{Header: b, Origin: t.origin})
	}
	ends := len(b) == 1
	for piece := range slices.Chunk(b, tracePiece) {
		t.buf = wire.Piece{Number: t.pieces, Starts: !t.inside, Ends: ends, Data: piece}.Append(t.buf[:0])
		t.store.Whole(wire.KindScheduler, t.buf)
		t.pieces, t.inside = t.pieces+1, !ends
	}
}
