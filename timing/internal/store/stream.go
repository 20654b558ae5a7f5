package store

import (
	"errors"
	"fmt"
	"io"
	"slices"
	"sync"
	"time"

	"github.com/timingview/timingview/labels"
	"github.com/timingview/timingview/timing/internal/wire"
)

// MaxBacklog is how many bytes may wait for a writer before chunks are dropped.
// Patience is how long Close waits for one write. Tests lower them.
var (
	MaxBacklog = 64 << 20
	Patience   = 5 * time.Second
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
	out      io.Writer
	w        *wire.Output // writes to out through the stream
	done     func() error
	progress chan struct{} // gets a token after each write

	mu       sync.Mutex
	queue    []queued
	backlog  int
	dropped  wire.Dropped
	running  bool
	closing  bool
	finished bool
	err      error
}

// Stream returns a store in memory that also writes a trace.bin to w, and calls
// done, if it is set, when all is written.
func Stream(w io.Writer, info labels.Info, done func() error) *Store {
	s := New(info.Paths)
	s.stream = &stream{out: w, done: done, progress: make(chan struct{}, 1)}
	s.stream.w = wire.NewOutput(s.stream, info.Paths)
	s.stream.w.Header(info, wire.StateRecording)
	s.stream.push(wire.KindTable, nil, 0)
	return s
}

// Streams reports whether sealed chunks are copied to a writer.
func (s *Store) Streams() bool { return s.stream != nil }

// SetInfo records new facts about the recording.
func (s *Store) SetInfo(info labels.Info) {
	record := wire.AppendInfo(nil, info)
	if s.stream != nil {
		s.stream.push(wire.KindTable, record, 0)
	}
	s.Table(record)
}

func (st *stream) push(kind wire.Kind, payload []byte, spans int64) {
	st.mu.Lock()
	defer st.mu.Unlock()
	if st.closing || st.err != nil {
		return
	}
	if st.backlog >= MaxBacklog && kind != wire.KindTable {
		st.dropped.Spans += spans
		st.dropped.Chunks++
		return
	}
	st.backlog += len(payload) + queuedOverhead
	st.queue = append(st.queue, queued{kind, slices.Clone(payload)})
	st.start()
}

func (st *stream) start() {
	if !st.running {
		st.running = true
		go func() {
			for more := true; more; {
				more = st.step()
			}
			st.signal()
		}()
	}
}

func (st *stream) signal() {
	select {
	case st.progress <- struct{}{}:
	default:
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
	defer st.signal()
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
	if st.done != nil {
		err = errors.Join(err, st.done())
	}
	return err
}

// close waits for as long as the writer makes progress.
func (st *stream) close() error {
	st.mu.Lock()
	defer st.mu.Unlock()
	st.closing = true
	st.start()
	for !st.finished {
		st.mu.Unlock()
		stuck := false
		select {
		case <-st.progress:
		case <-time.After(Patience):
			stuck = true
		}
		st.mu.Lock()
		if stuck && !st.finished {
			st.err = fmt.Errorf("the trace's writer is stuck: %d bytes are unwritten after %v", st.backlog, Patience)
			st.queue = nil
			return st.err
		}
	}
	if st.err == nil && st.dropped.Chunks > 0 {
		return fmt.Errorf("the trace's writer was too slow: the events of %d spans were dropped", st.dropped.Spans)
	}
	return st.err
}
