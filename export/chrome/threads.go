package chrome

import (
	"github.com/timingview/timingview/export/internal/attrs"
	"github.com/timingview/timingview/labels"
)

const (
	// Made-up thread ids start above Linux's largest.
	firstMadeUpID = 1 << 22

	// Perfetto drops a B that has this many open around it.
	perfettoDepth = 512

	// A span that is drawn with a length further than this many nanoseconds from its
	// own says so.
	visibleChange = 1000
)

// A thread is one tid or one async id, on which spans nest strictly.
type thread struct {
	id    int64
	async bool
	open  []frame
	now   int64 // the time of its latest event
	// Spans have CPU durations and the format wants readings, so each thread has a
	// clock that advances by its spans' durations.
	cpu int64
}

// A frame is an open span, with the sums of its finished children.
type frame struct {
	path            labels.PathID
	start, cpuStart int64 // as written
	wall, cpu       int64
	noCPU           bool
}

// trackThread returns the thread of a track's marks and, unless it is loose, its spans.
func (w *writer) trackThread(t *labels.Track) *thread {
	th := w.tracks[t.ID]
	if th == nil {
		th = new(w.newThread(t.Name, t.Thread))
		w.tracks[t.ID] = th
	}
	return th
}

// newThread uses the operating system's id unless another track has done so:
// coroutines overlap on one thread, and short tracks differ in name.
func (w *writer) newThread(name string, id int64) thread {
	if id <= 0 || id >= firstMadeUpID || w.taken[id] {
		id = firstMadeUpID + w.madeUp
		w.madeUp++
	} else {
		w.taken[id] = true
	}
	w.metadata("thread_name", id, labels.String("name", name))
	return thread{id: id, now: w.origin}
}

func (w *writer) newAsync() thread {
	w.asyncs++
	return thread{id: w.asyncs, async: true, now: w.origin}
}

// spanEvent begins a B or an E, at the thread's time, for a span that is not in th.open.
func (w *writer) spanEvent(phase byte, th *thread, s *labels.Span) {
	if th.async {
		w.event(phase-'A'+'a', w.paths.Name(s.Path), 0, th.now)
		w.raw(`,"cat":"timingview"`)
		w.int("id", th.id)
		return
	}
	w.event(phase, w.paths.Name(s.Path), th.id, th.now)
	if len(th.open) >= perfettoDepth {
		// Or in a recursion, Perfetto would let the E of a dropped span close one that it kept.
		w.raw(`,"cat":"deep"`)
	}
}

func (w *writer) begin(th *thread, s *labels.Span) {
	under, enclosing := w.paths.Parent(s.Path), labels.Root
	if len(th.open) > 0 {
		enclosing = th.open[len(th.open)-1].path
	}
	th.now = max(th.now, s.Start)
	w.spanEvent('B', th, s)
	if w.hasCPU[s.Track.ID] {
		w.micros("tts", th.cpu)
	}
	w.enter("tv")
	if under != enclosing {
		w.int("under", int64(under))
	}
	if s.Track.Loose {
		w.int("loose", 1)
	}
	w.leave()
	w.done()

	switch {
	case th.async:
		w.skipped.Count(noteAsync, "", 1)
	case len(th.open) >= perfettoDepth:
		w.skipped.Count(noteDeep, "", 1)
	}
	th.open = append(th.open, frame{path: s.Path, start: th.now, cpuStart: th.cpu})
}

func (w *writer) end(th *thread, s *labels.Span) {
	f, self, selfCPU := th.pop(s)
	th.now = max(th.now, s.Start+s.Wall, f.start+1)
	w.spanEvent('E', th, s)
	if s.CPU >= 0 {
		w.micros("tts", f.cpuStart+s.CPU)
	}
	w.args.Reset()
	w.args.User(s.Attrs)
	w.args.Unusual(s)
	if drawn := th.now - f.start; max(drawn-s.Wall, s.Wall-drawn) > visibleChange {
		w.args.Int(attrs.Wall, s.Wall)
		w.skipped.Count(noteMoved, "", 1)
	}
	if len(w.args.All) == 0 {
		w.raw(`,"args":{}`)
	}
	w.object("args", w.args.All...)
	w.enter("tv")
	if f.start > s.Start {
		w.micros("early", f.start-s.Start)
	}
	if th.now-f.start != s.Wall || f.start > s.Start {
		w.micros("dur", s.Wall)
	}
	if s.Flags != 0 {
		w.int("flags", int64(s.Flags))
	}
	if s.Iterations != 1 {
		w.int("n", s.Iterations)
	}
	if s.Self != self {
		w.micros("self", s.Self)
	}
	if s.SelfCPU != selfCPU && s.SelfCPU < 0 {
		w.int("tself", labels.Unknown)
	} else if s.SelfCPU != selfCPU {
		w.micros("tself", s.SelfCPU)
	}
	w.leave()
	w.done()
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
