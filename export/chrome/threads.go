package chrome

import (
	"math"

	"github.com/timingview/timingview/labels"
)

const (
	// Made-up thread ids start above Linux's largest.
	firstMadeUpID = 1 << 22

	// maxLanes bounds the threads that one loose track takes. Spans that fit none
	// are async events, which Perfetto lays out by itself and speedscope skips.
	maxLanes = 256
)

// A thread is one tid, on which spans nest strictly.
type thread struct {
	id     int64
	open   []frame
	hasCPU bool
	// Spans have CPU durations and the format wants readings, so each thread has a
	// clock that advances by its spans' durations.
	cpu int64
}

// A frame is an open span, with the sums of its finished children.
type frame struct {
	path      labels.PathID
	cpuStart  int64
	attrBytes int // that its B had
	wall, cpu int64
	noCPU     bool
}

// pop ends the innermost span, and returns the self times that a reader would
// work out from the nesting.
func (th *thread) pop(s *labels.Span) (f frame, self, selfCPU int64) {
	depth := len(th.open) - 1
	f, th.open = th.open[depth], th.open[:depth]
	th.cpu = max(th.cpu, f.cpuStart+s.CPU)
	if depth > 0 {
		parent := &th.open[depth-1]
		parent.wall += s.Wall
		parent.cpu += s.CPU
		parent.noCPU = parent.noCPU || s.CPU < 0
	}
	if s.CPU < 0 || f.noCPU {
		return f, max(s.Wall-f.wall, 0), labels.Unknown
	}
	return f, max(s.Wall-f.wall, 0), max(s.CPU-f.cpu, 0)
}

// A track is one thread. A loose track's spans may overlap, so it has lanes: the
// first is its own thread, and each holds one span at a time.
type track struct {
	thread
	lanes []*thread
	ends  []int64 // of each lane's latest span
}

func (w *writer) track(t *labels.Track) *track {
	out := w.tracks[t.ID]
	if out == nil {
		out = &track{thread: w.newThread(t)}
		if t.Loose {
			out.lanes, out.ends = []*thread{&out.thread}, []int64{math.MinInt64}
		}
		w.tracks[t.ID] = out
	}
	return out
}

// newThread uses the operating system's id unless another track has done so:
// coroutines overlap on one thread, and short tracks differ in name.
func (w *writer) newThread(t *labels.Track) thread {
	id := t.Thread
	if id <= 0 || id >= firstMadeUpID || w.taken[id] {
		id = firstMadeUpID + w.madeUp
		w.madeUp++
	} else {
		w.taken[id] = true
	}
	w.metadata("thread_name", id, labels.String("name", t.Name))
	return thread{id: id, hasCPU: w.hasCPU[t.ID]}
}

// lane returns the first lane that is free from the start of s, or nil.
func (w *writer) lane(t *track, s *labels.Span) *thread {
	for i, end := range t.ends {
		if end <= s.Start {
			t.ends[i] = s.Start + s.Wall
			return t.lanes[i]
		}
	}
	if len(t.lanes) == maxLanes {
		return nil
	}
	lane := new(w.newThread(s.Track))
	t.lanes, t.ends = append(t.lanes, lane), append(t.ends, s.Start+s.Wall)
	return lane
}
