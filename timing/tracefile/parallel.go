package tracefile

import (
	"cmp"
	"container/heap"
	"runtime"
	"slices"
	"sync"

	"github.com/timingview/timingview/internal/events"
	"github.com/timingview/timingview/labels"
	"github.com/timingview/timingview/timing/internal/wire"
)

// A worker's sink has sums for each path, which must be added up in the end. So a worker is
// worth its time and memory only with this many bytes of events, and more for each path.
const (
	bytesPerWorker = 256 << 10
	bytesPerPath   = 128
	// Handing a chunk to a worker costs about what decoding this many bytes does.
	bytesPerChunk = 1024
)

// countWorkers returns how many goroutines should decode some chunks of events. Tests
// replace it, to divide small files too.
var countWorkers = func(chunks []chunk, paths int) int {
	var size int64
	for _, c := range chunks {
		size += int64(c.used) - bytesPerChunk
	}
	each := bytesPerWorker + bytesPerPath*int64(paths)
	return int(min(size/each, int64(runtime.GOMAXPROCS(0))))
}

// decodeInParts decodes chunks of events on several goroutines, each with a part of the sink.
func decodeInParts(d *wire.Decoder, chunks []chunk, sink labels.Sink, whole events.Divisible, count int) error {
	workers := make([]*worker, count)
	for i := range workers {
		workers[i] = &worker{decoder: d.Fork(sink), window: window{exact: true}}
	}
	q := newQueue(d, chunks)
	workers = workers[:max(min(count, len(q.ready)), 1)]
	for _, w := range workers {
		w.sink = whole.Part(w.hold)
	}
	var running sync.WaitGroup
	for _, w := range workers {
		running.Go(func() { w.run(q) })
	}
	running.Wait()

	// No turn has come for the chunks of a track whose start is lost.
	for i, w := 0, workers[0]; i < len(chunks) && q.err == nil; i++ {
		if !q.taken[i] {
			w.chunk = i
			q.err = chunks[i].decode(d, &w.window, w.sink)
		}
	}

	var held []heldEvent
	for _, w := range workers {
		d.Join(w.decoder)
		held = append(held, w.held...)
	}
	slices.SortStableFunc(held, func(a, b heldEvent) int { return cmp.Compare(a.chunk, b.chunk) })
	for _, e := range held {
		sink.Event(e.Event)
	}
	return q.err
}

// A worker decodes one chunk after another, of whatever track.
type worker struct {
	decoder *wire.Decoder
	sink    labels.Sink
	window  window
	chunk   int // the one that is being decoded
	held    []heldEvent
}

type heldEvent struct {
	labels.Event
	chunk int
}

func (w *worker) hold(e labels.Event) { w.held = append(w.held, heldEvent{e.Clone(), w.chunk}) }

// run returns when no chunk is ready. A chunk makes at most one other ready, so the workers
// that are left are then enough.
func (w *worker) run(q *queue) {
	var err error
	for {
		next, ok := q.exchange(w.decoder, err)
		if !ok {
			return
		}
		w.chunk = next.chunk
		w.decoder.TakeOver(next.state)
		err = q.chunks[w.chunk].decode(w.decoder, &w.window, w.sink)
	}
}

// A queue gives out each chunk once the one before it on its track is decoded. Which that is
// may show only then, since a track can start in the middle of another's chunk.
type queue struct {
	chunks []chunk

	mu      sync.Mutex
	home    *wire.Decoder    // takes the tracks that have no more chunks
	waiting map[uint64][]int // by track, the chunks that are not ready yet
	ready   turns
	taken   []bool
	err     error
}

// A turn is a chunk that is ready, with its track's state.
type turn struct {
	chunk int
	state wire.Handover
}

func newQueue(d *wire.Decoder, chunks []chunk) *queue {
	q := &queue{chunks: chunks, home: d, waiting: map[uint64][]int{}, taken: make([]bool, len(chunks))}
	starting := map[uint64]bool{}
	for i, c := range chunks {
		if q.waiting[c.Track] == nil && c.First {
			starting[c.Track] = true
		}
		q.waiting[c.Track] = append(q.waiting[c.Track], i)
	}
	for id, state := range d.HandOver() {
		delete(starting, id)
		q.advance(id, state)
	}
	for id := range starting {
		q.advance(id, wire.Handover{})
	}
	return q
}

// advance makes a track's next chunk ready.
func (q *queue) advance(track uint64, state wire.Handover) {
	waiting := q.waiting[track]
	if len(waiting) == 0 {
		q.home.TakeOver(state)
		return
	}
	heap.Push(&q.ready, turn{waiting[0], state})
	q.waiting[track], q.taken[waiting[0]] = waiting[1:], true
}

// exchange takes back a worker's track and its error, and gives it the next turn, if any.
func (q *queue) exchange(d *wire.Decoder, err error) (turn, bool) {
	q.mu.Lock()
	defer q.mu.Unlock()
	for id, state := range d.HandOver() {
		q.advance(id, state)
	}
	q.err = cmp.Or(q.err, err)
	if q.err != nil || len(q.ready) == 0 {
		return turn{}, false
	}
	return heap.Pop(&q.ready).(turn), true
}

// turns is a heap, in the order of the file. So a long track never waits for short ones.
type turns []turn

func (h turns) Len() int           { return len(h) }
func (h turns) Less(i, j int) bool { return h[i].chunk < h[j].chunk }
func (h turns) Swap(i, j int)      { h[i], h[j] = h[j], h[i] }
func (h *turns) Push(t any)        { *h = append(*h, t.(turn)) }

func (h *turns) Pop() any {
	last := (*h)[len(*h)-1]
	*h = (*h)[:len(*h)-1]
	return last
}
