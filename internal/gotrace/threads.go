package gotrace

import (
	"encoding/binary"
	"fmt"
)

// A thread is a cursor on the events that one thread wrote in a generation. It has one
// of their batches in memory.
type thread struct {
	id      uint64
	batches []batch // still to read
	buf     []byte
	read    int        // of buf
	running *goroutine // or in a system call; nil between goroutines

	// Its next event.
	time   int64 // on the trace's own clock
	kind   byte
	fields [maxFields]uint64
}

// next decodes the thread's next event, and reports false if it has none.
func (t *thread) next(f *framer, g *generation) (ok bool, err error) {
	if t.read == len(t.buf) {
		if len(t.batches) == 0 {
			return false, nil
		}
		t.buf, err = f.payload(t.batches[0], t.buf)
		if err != nil {
			return false, err
		}
		t.time, t.read, t.batches = g.nanoseconds(t.batches[0].ticks), 0, t.batches[1:]
	}
	b, i := t.buf, t.read+1
	t.kind = b[t.read]
	fields := t.fields[:fieldCounts[t.kind]]
	if len(fields) == 0 {
		return false, damage{fmt.Sprintf("it holds an event of the unknown kind %d", t.kind)}
	}
	for k := range fields {
		switch {
		case uint(i) < uint(len(b)) && b[i] < 0x80:
			fields[k] = uint64(b[i])
			i++
		case uint(i+1) < uint(len(b)) && b[i+1] < 0x80:
			fields[k] = uint64(b[i]&0x7f) | uint64(b[i+1])<<7
			i += 2
		default:
			v, n := binary.Uvarint(b[i:])
			if n <= 0 {
				return false, damage{"an event is cut short"}
			}
			fields[k] = v
			i += n
		}
	}
	t.read = i
	t.time += int64(float64(int64(fields[0]&(1<<40-1))) * g.scale)
	return true, nil
}

// threads is a heap, with the earliest next event first. Package container/heap would
// make two indirect calls for each event.
type threads []*thread

func (h *threads) push(t *thread) {
	*h = append(*h, t)
	h.up(len(*h) - 1)
}

func (h *threads) remove(i int) {
	last := len(*h) - 1
	(*h)[i], *h = (*h)[last], (*h)[:last]
	if i < last {
		h.fix(i)
	}
}

// fix restores the order after the time of one thread has changed.
func (h threads) fix(i int) {
	for i = h.up(i); 2*i+1 < len(h); {
		child := 2*i + 1
		if child+1 < len(h) && h[child+1].time < h[child].time {
			child++
		}
		if h[i].time <= h[child].time {
			return
		}
		h[i], h[child], i = h[child], h[i], child
	}
}

func (h threads) up(i int) int {
	for i > 0 && h[(i-1)/2].time > h[i].time {
		h[i], h[(i-1)/2], i = h[(i-1)/2], h[i], (i-1)/2
	}
	return i
}
