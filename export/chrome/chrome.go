// Package chrome writes Chrome Trace Event JSON, for Perfetto and speedscope.
//
// Each track is a thread, and each span a pair of B and E events. Complete (X)
// events would be shorter, but cannot say which of two spans with equal times is
// the parent, and one of them in a file makes Perfetto reorder every tie.
//
// speedscope names a frame by the name and args of its B, and Perfetto shows the args
// of both events. So args are on the E. At equal times speedscope takes an E before a
// B, unless their names and args are the same. So every E has args, if only {}, and
// every span lasts at least a nanosecond.
//
// What the format has no place for, such as a parent on another track, is in a
// "tv" object that viewers ignore and from which timingview reads back the same tree.
package chrome

import (
	"cmp"
	"io"
	"time"

	"github.com/timingview/timingview/export/internal/attrs"
	"github.com/timingview/timingview/internal/events"
	"github.com/timingview/timingview/internal/notes"
	"github.com/timingview/timingview/labels"
)

// Write writes every event of src, which it replays twice. Its memory follows the
// number of tracks and paths, and of the spans on loose tracks.
func Write(w io.Writer, src labels.Source) error {
	_, err := WriteWithNotes(w, src)
	return err
}

var (
	noteDeep = notes.Define("too-deep-for-perfetto", "span is nested more than 512 deep, so Perfetto will leave it out",
		"spans are nested more than 512 deep, so Perfetto will leave them out")
	noteMoved = notes.Define("drawn-to-fit", "span is drawn to fit beside another, and has its true length in "+attrs.Wall,
		"spans are drawn to fit beside others, and have their true length in "+attrs.Wall)
	noteAsync = notes.Define("async-for-speedscope", "span overlaps over 256 others, so speedscope will leave it out",
		"spans overlap over 256 others, so speedscope will leave them out")
)

// WriteWithNotes is [Write], and counts the spans in the file that a viewer will not show
// as they were.
func WriteWithNotes(w io.Writer, src labels.Source) ([]labels.Note, error) {
	p := preview{hasCPU: map[uint64]bool{}, layout: layout{poolNamed: map[string]int32{}}}
	if err := src.Replay(&p); err != nil {
		return nil, err
	}
	p.layout.arrange()
	info := src.Info()
	out := &writer{
		encoder: newEncoder(w, int64(cmp.Or(info.PID, 1)), p.origin),
		paths:   info.Paths,
		hasCPU:  p.hasCPU,
		tracks:  map[uint64]*thread{},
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
	out.rows = newRowWriter(out, &p.layout)
	if err := src.Replay(out); err != nil {
		return nil, err
	}
	out.rows.writeRest()
	return out.skipped.All, out.finish()
}

// A preview finds what the first events must already know.
type preview struct {
	layout layout
	hasCPU map[uint64]bool // by track id: each replay may have its own *Track
	last   *labels.Track   // the latest to be added to hasCPU
	used   events.ByPath[bool]
	origin int64 // at most 0 and the earliest time: Perfetto drops negative ones
}

func (p *preview) Begin(s *labels.Span) {
	if s.Track.Loose {
		p.layout.Begin(s)
	}
}

func (p *preview) End(s *labels.Span) {
	if s.Track.Loose {
		p.layout.End(s)
	}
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

	tracks map[uint64]*thread
	rows   *rowWriter
	taken  map[int64]bool // the operating system's thread ids that are in use
	madeUp int64          // how many thread ids were made up
	asyncs int64

	args    attrs.List
	skipped notes.List
}

func (w *writer) Begin(s *labels.Span) {
	if s.Track.Loose {
		w.rows.Begin(s)
	} else {
		w.begin(w.trackThread(s.Track), s)
	}
}

func (w *writer) End(s *labels.Span) {
	if s.Track.Loose {
		w.rows.End(s)
	} else {
		w.end(w.trackThread(s.Track), s)
	}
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
		w.event('i', d.Name, w.trackThread(e.Track).id, e.Time)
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
