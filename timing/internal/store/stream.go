package store

import (
	"errors"
	"fmt"
	"io"
	"slices"
	"sync"
	"time"

	"github.com/timingview/timingview/labels"
	"github.com/timingview/timingview/timing/internal/arch"
	"github.com/timingview/timingview/timing/internal/wire"
)

// MaxBacklog is how many bytes may wait for a writer before chunks are dropped.
// Patience is how long Close waits for them to be written. Tests lower them.
var (
	MaxBacklog = 64 << 20
	Patience   = 10 * time.Second
)

// queuedOverhead is what a waiting chunk costs besides its payload.
const queuedOverhead = 48

type queued struct {
	kind    wire.Kind
	payload []byte
}

// A stream copies sealed chunks to a writer, on a goroutine that runs while any
// are waiting. Recording never waits for it.
type stream struct {
	out  io.Writer
	w    *wire.Output  // writes to out through the stream
	file *streamedFile // if out is a file that the store has opened

	mu       sync.Mutex
	queue    []queued
	backlog  int
	dropped  wire.Dropped
	running  bool
	closing  bool
	finished bool
	err      error
}

// Stream returns a store in memory that also writes a trace.bin to w.
func Stream(w io.Writer, info labels.Info) *Store { return newStream(w, info, nil) }

func newStream(w io.Writer, info labels.Info, file *streamedFile) *Store {
	s := New(info.Paths)
	s.stream = &stream{out: w, file: file}
	s.stream.w = wire.NewOutput(s.stream, info.Paths)
	s.stream.w.Header(info, wire.StateRecording)
	s.stream.push(wire.KindTable, nil, 0)
	return s
}

// Streams reports whether sealed chunks are copied to a writer.
func (s *Store) Streams() bool { return s.stream != nil }

// push queues a chunk, in which some spans began. It reports false for events that
// are past the cap of a file.
func (st *stream) push(kind wire.Kind, payload []byte, spans int64) bool {
	st.mu.Lock()
	defer st.mu.Unlock()
	switch {
	case st.closing || st.err != nil:
	case kind == wire.KindEvents && st.file != nil && !st.file.takes(len(payload)):
		return false
	case kind == wire.KindEvents && st.backlog >= MaxBacklog:
		st.dropped.Spans += spans
		st.dropped.Chunks++
	default:
		st.backlog += len(payload) + queuedOverhead
		st.queue = append(st.queue, queued{kind, slices.Clone(payload)})
		st.start()
	}
	return true
}

func (st *stream) start() {
	if !st.running {
		st.running = true
		go func() {
			for more := true; more; {
				more = st.step()
			}
		}()
	}
}

// step makes one write, and reports whether there may be more to make.
func (st *stream) step() bool {
	st.mu.Lock()
	if len(st.queue) == 0 && (!st.closing || st.finished) {
		st.running = false
		st.mu.Unlock()
		return false
	}
	n, size := 0, 0
	for ; n < len(st.queue) && size < wire.MaxChunk; n++ {
		size += len(st.queue[n].payload) + queuedOverhead
	}
	batch, dropped := st.queue[:n], st.dropped
	st.queue = st.queue[n:]
	st.mu.Unlock()

	err := st.write(batch, dropped)
	clear(batch)

	st.mu.Lock()
	defer st.mu.Unlock()
	st.backlog -= size
	st.finished = n == 0
	if err != nil && st.err == nil {
		st.err, st.queue = fmt.Errorf("writing the trace: %w", err), nil
	}
	return true
}

// Write passes bytes to the user's writer, unless Close has given up on it.
func (st *stream) Write(b []byte) (_ int, err error) {
	defer func() {
		if cause := recover(); cause != nil {
			err = fmt.Errorf("the writer panicked: %v", cause)
		}
	}()
	st.mu.Lock()
	err = st.err
	st.mu.Unlock()
	if err != nil {
		return 0, err
	}
	return st.out.Write(b)
}

// write sends a batch. An empty one ends the stream.
func (st *stream) write(batch []queued, dropped wire.Dropped) (err error) {
	for _, q := range batch {
		st.w.Chunk(q.kind, q.payload)
	}
	st.w.Dropped(dropped)
	if len(batch) > 0 {
		_, err = st.w.Flush()
		return err
	}
	_, err = st.w.Close()
	if st.file != nil {
		err = errors.Join(err, st.file.close(err == nil))
	}
	return err
}

// close waits for the writer, but no longer than Patience. It polls, by the real clock:
// in a bubble of testing/synctest a timer would fire at once, and the runtime ends a
// program that signals into a bubble from outside.
func (st *stream) close() error {
	st.mu.Lock()
	defer st.mu.Unlock()
	st.closing = true
	st.start()
	for deadline := arch.Nanotime() + int64(Patience); !st.finished && arch.Nanotime() < deadline; {
		st.mu.Unlock()
		time.Sleep(100 * time.Microsecond)
		st.mu.Lock()
	}
	if !st.finished && st.err == nil {
		st.err = fmt.Errorf("the trace's writer is stuck or too slow: %d bytes are unwritten after %v", st.backlog, Patience)
		st.queue = nil
	}
	if st.err == nil && st.dropped.Chunks > 0 {
		return fmt.Errorf("the trace's writer was too slow: the events of %d spans were dropped", st.dropped.Spans)
	}
	return st.err
}
