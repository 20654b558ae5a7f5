package pretty

import (
	"fmt"
	"io"

	"github.com/timingview/timingview/internal/events"
	"github.com/timingview/timingview/internal/report"
	"github.com/timingview/timingview/labels"
)

// The caps on [Each], which holds 20 bytes a line, plus remarks and attributes, until it
// has seen every track. A span that is not on its parent's stack takes 32 more.
const (
	maxEachLines = 20_000_000 // spans and marks
	maxEachBytes = 1 << 30    // of the text after their names
)

// Each prints every span of src in order of its start, in the form of [Dump],
// with its attributes as key=value. Spans on other tracks are under their
// parent. A mark is "@name" and its time from the start of the recording.
//
// Past 20 million lines or 1 GB of text it prints nothing and returns an error.
func Each(w io.Writer, src labels.Source, opts ...Option) error {
	d := newDumper(w, opts)
	size := sizer{unaccounted: d.unaccounted}
	if err := src.Replay(&size); err != nil {
		return err
	}
	o := &outline{full: size.lines > maxEachLines}
	if !o.full {
		o = newOutline(d.style, &size)
		if err := src.Replay(o); err != nil {
			return err
		}
	}
	if o.full {
		return fmt.Errorf("%d spans and marks are too many to list one by one (at most %d, in %d MB): "+
			"narrow them with a filter", size.lines, maxEachLines, maxEachBytes>>20)
	}
	d.printLegend(size.running)
	paths := src.Info().Paths
	o.walk(func(depth int, l *line) {
		var name string
		if l.path != labels.Root {
			name = report.Label(paths.Name(l.path))
		}
		d.line = o.appendText(d.line[:0], l)
		d.print(depth, name, d.line)
	})
	if size.summed > 0 {
		d.print(0, fmt.Sprintf("(%d more spans are held only as totals)", size.summed), nil)
	}
	return d.out.Flush()
}

// A sizer sizes the job, so that a refusal costs little memory.
type sizer struct {
	unaccounted   bool
	lines, summed int64
	running       bool
	open          events.OpenSpans[struct{}]
	// strays has the parent of each line that is not on its parent's stack.
	strays []labels.SpanID
	roots  int
}

func (c *sizer) place(track *labels.Track, parent labels.SpanID) {
	c.lines++
	switch {
	case c.lines > maxEachLines:
	case parent == 0:
		c.roots++
	case track.Loose || c.open.Find(track, parent) == nil:
		c.strays = append(c.strays, parent)
	}
}

func (c *sizer) Begin(s *labels.Span) {
	c.place(s.Track, s.Parent)
	if !s.Track.Loose {
		c.open.Push(s, struct{}{})
	}
}

func (c *sizer) End(s *labels.Span) {
	if c.unaccounted && s.Self < s.Wall {
		c.place(s.Track, s.ID)
	}
	if !s.Track.Loose {
		c.open.Pop(s)
	}
	if s.Flags&labels.Summed != 0 {
		c.summed--
	}
	c.running = c.running || s.Values != nil && s.Values.Known.Has(labels.Running)
}

func (c *sizer) Event(e labels.Event) {
	switch d := e.Detail.(type) {
	case *labels.Mark:
		c.place(e.Track, e.Span)
	case *labels.Stats:
		c.summed += d.Count
	}
}
