// Package chrome writes Chrome Trace Event JSON, for Perfetto and speedscope.
//
// Each track is a thread, and each span a pair of B and E events. Complete (X)
// events would be shorter, but cannot say which of two spans with equal times is
// the parent, and one of them in a file makes Perfetto reorder every tie.
//
// What the format has no place for, such as a parent on another track, is in a
// "tv" object that viewers ignore and from which timingview reads back the same tree.
package chrome

import (
	"cmp"
	"fmt"
	"io"
	"time"

	"github.com/timingview/timingview/export/internal/attrs"
	"github.com/timingview/timingview/internal/events"
	"github.com/timingview/timingview/internal/report"
	"github.com/timingview/timingview/labels"
)

// Write writes every event of src, which it replays twice. Its memory follows
// the number of tracks and paths, not of spans.
func Write(w io.Writer, src labels.Source) error {
	p := preview{hasCPU: map[uint64]bool{}}
	if err := src.Replay(&p); err != nil {
		return err
	}
	info := src.Info()
	out := &writer{
		encoder: newEncoder(w, int64(cmp.Or(info.PID, 1)), p.origin),
		paths:   info.Paths,
		hasCPU:  p.hasCPU,
		tracks:  map[uint64]*track{},
		taken:   map[int64]bool{},
	}
	var start int64
	if !info.Start.IsZero() {
		start = info.Start.Add(time.Duration(p.origin)).UnixNano()
	}
	out.metadata("timingview_start", 0, labels.Int64("unix_ns", start))
	if info.State > labels.Closed {
		out.metadata("timingview_state", 0, labels.Int("state", int(info.State)))
	}
	if info.Program != "" {
		out.metadata("process_name", 0, labels.String("name", info.Program))
	}
	out.definePaths(p.used)
	if err := src.Replay(out); err != nil {
		return err
	}
	return out.finish()
}

// A preview finds what the first events must already know.
type preview struct {
	labels.Discard
	hasCPU map[uint64]bool // by track id: each replay may have its own *Track
	last   *labels.Track   // the latest to be added to hasCPU
	used   events.ByPath[bool]
	origin int64 // at most 0 and the earliest time: Perfetto drops negative ones
}

func (p *preview) End(s *labels.Span) {
	*p.used.At(s.Path) = true
	p.origin = min(p.origin, s.Start)
	if s.CPU >= 0 && s.Track != p.last {
		p.hasCPU[s.Track.ID], p.last = true, s.Track
	}
}

func (p *preview) Event(e labels.Event) {
	*p.used.At(e.Path) = true
	if e.Timed() {
		p.origin = min(p.origin, e.Time)
	}
}

// A writer is the sink that turns events into JSON.
type writer struct {
	*encoder
	paths  *labels.Paths
	hasCPU map[uint64]bool

	tracks map[uint64]*track
	taken  map[int64]bool // the operating system's thread ids that are in use
	madeUp int64          // how many thread ids were made up
	asyncs int64
	args   attrs.List
}

func (w *writer) Begin(s *labels.Span) {
	if t := w.track(s.Track); !s.Track.Loose {
		w.begin(&t.thread, s, 'B')
	}
}

func (w *writer) End(s *labels.Span) {
	t := w.track(s.Track)
	if !s.Track.Loose {
		w.end(&t.thread, s, 'E')
	} else if lane := w.lane(t, s); lane != nil {
		w.begin(lane, s, 'B')
		w.end(lane, s, 'E')
	} else {
		w.asyncs++
		w.begin(&t.thread, s, 'b')
		w.end(&t.thread, s, 'e')
	}
}

func (w *writer) begin(th *thread, s *labels.Span, phase byte) {
	under, enclosing := w.paths.Parent(s.Path), labels.Root
	if len(th.open) > 0 {
		enclosing = th.open[len(th.open)-1].path
	}
	th.open = append(th.open, frame{path: s.Path, cpuStart: th.cpu, attrBytes: len(s.Attrs)})

	w.event(phase, w.paths.Name(s.Path), th.id, s.Start)
	if phase == 'b' {
		w.async(w.asyncs)
		if s.CPU >= 0 {
			w.micros("tdur", s.CPU)
		}
	} else if th.hasCPU {
		w.micros("tts", th.cpu)
	}
	w.args.Reset()
	w.args.User(s.Attrs)
	w.object("args", w.args.All...)
	w.enter("tv")
	if under != enclosing {
		w.int("under", int64(under))
	}
	if s.Track.Loose {
		w.int("loose", 1)
	}
	w.leave()
	w.done()
}

func (w *writer) end(th *thread, s *labels.Span, phase byte) {
	f, self, selfCPU := th.pop(s)
	w.event(phase, w.paths.Name(s.Path), th.id, s.Start+s.Wall)
	if phase == 'e' {
		w.async(w.asyncs)
	} else if s.CPU >= 0 {
		w.micros("tts", f.cpuStart+s.CPU)
	}
	w.args.Reset()
	if s.Wall == 0 {
		w.args.User(s.Attrs) // speedscope takes a tied E before its B unless their args match
	} else {
		w.args.User(s.Attrs[f.attrBytes:])
	}
	w.args.Unusual(s)
	w.object("args", w.args.All...)
	w.enter("tv")
	if len(s.Attrs) > f.attrBytes {
		w.int("late", 1)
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

// definePaths numbers the used paths and their ancestors, for "under" to refer to.
// Their order is that of siblings in the tree.
func (w *writer) definePaths(used []bool) {
	for path := len(used) - 1; path > 0; path-- {
		if used[path] {
			used[w.paths.Parent(labels.PathID(path))] = true
		}
	}
	for path := labels.Root + 1; int(path) < len(used); path++ {
		if used[path] {
			w.event('M', "timingview_path", 0, w.origin)
			w.object("args", labels.String("name", w.paths.Name(path)))
			w.object("tv", labels.Int("path", int(path)), labels.Int("under", int(w.paths.Parent(path))))
			w.done()
		}
	}
}

func (w *writer) Event(e labels.Event) {
	switch d := e.Detail.(type) {
	case *labels.Mark:
		w.event('i', d.Name, w.track(e.Track).id, e.Time)
		w.raw(`,"s":"t"`)
		w.done()
	case *labels.Gauge:
		w.event('C', d.Name, 0, e.Time)
		w.object("args", labels.Int64("value", d.Value))
		w.raw(`,"tv":{}`)
		w.done()
	case *labels.Stats:
		w.totals(e.Path, d)
	case *labels.Note:
		args := []labels.Attr{labels.String("text", d.Text), labels.String("name", d.Name), labels.Int64("count", d.Count)}
		if d.Kind+d.Singular != "" {
			args = append(args, labels.String("singular", d.Singular), labels.String("kind", d.Kind))
		}
		w.metadata("timingview_note", 0, args...)
	}
}

// Totals have no times, so each is an instant at the start, with the sums as arguments.
func (w *writer) totals(path labels.PathID, s *labels.Stats) {
	if s.Count == 0 {
		return
	}
	under := w.paths.Parent(path)
	w.event('i', w.paths.Name(path), 0, w.origin)
	w.raw(`,"s":"p"`)
	w.args.Reset()
	w.args.Sums(s)
	w.object("args", w.args.All...)
	w.enter("tv")
	w.int("under", int64(under))
	w.int("totals", 1)
	w.restOfSums(s)
	w.leave()
	w.done()
}

// restOfSums writes what a reader could not work out from the arguments.
func (w *writer) restOfSums(s *labels.Stats) {
	sum := func(key string, n, usual labels.Sum) {
		if n != usual {
			w.key(key)
			w.buf = n.Append(w.buf)
		}
	}
	sum("joined", labels.SumOf(s.Flagged(labels.Joined)), labels.Sum{})
	sum("clipped", labels.SumOf(s.Flagged(labels.Clipped)), labels.Sum{})
	wall, cpu := s.Measure(labels.Wall), s.Measure(labels.CPU)
	sum("finished_ns", report.Rounded(s.PerIteration.Sum), wall.Total)
	partial := func(key, lackingKey string, n labels.Sum, count int64) {
		if count < s.Count {
			sum(lackingKey, labels.SumOf(s.Count-count), labels.SumOf(s.Count))
			sum(key, n, labels.Sum{})
		}
	}
	partial("wall_ns", "no_wall", wall.Total, wall.Count)
	partial("self_ns", "no_self", wall.Self, wall.SelfCount)
	partial("cpu_ns", "no_cpu", cpu.Total, cpu.Count)
	partial("self_cpu_ns", "no_self_cpu", cpu.Self, cpu.SelfCount)
	for m := range s.Metrics().All() {
		sums := s.Measure(m)
		each := sums.PerIteration
		w.key(m.String())
		w.buf = fmt.Appendf(w.buf,
			`{"count":%d,"total":%v,"self":%v,"concurrent":%v,"n":%d,"finished":%.0f,"min":%.0f,"max":%.0f}`,
			sums.Count, sums.Total, sums.Self, sums.Concurrent, each.Iterations, each.Sum, each.Min, each.Max)
	}
}
