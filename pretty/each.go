package pretty

import (
	"bytes"
	"cmp"
	"fmt"
	"io"
	"math"
	"math/bits"
	"slices"
	"strconv"
	"strings"

	"github.com/timingview/timingview/internal/report"
	"github.com/timingview/timingview/labels"
)

// The caps on [Each], which holds about 60 bytes a line, plus attributes, until
// it has seen every track.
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
	var size sizer
	if err := src.Replay(&size); err != nil {
		return err
	}
	d := newDumper(w, opts)
	o := occurrences{style: d.style, full: size.lines > maxEachLines}
	if !o.full {
		o.lines = make([]occurrence, 0, size.lines)
		if err := src.Replay(&o); err != nil {
			return err
		}
	}
	if o.full {
		return fmt.Errorf("%d spans and marks are too many to list one by one (at most %d, in %d MB): "+
			"narrow them with a filter", size.lines, maxEachLines, maxEachBytes>>20)
	}
	d.printLegend(size.running)
	o.print(d, src.Info().Paths)
	if size.summed > 0 {
		d.print(0, fmt.Sprintf("(%d more spans are held only as totals)", size.summed), nil)
	}
	return d.out.Flush()
}

// A sizer sizes the job, so that a refusal costs no memory.
type sizer struct {
	labels.Discard
	lines, summed int64
	running       bool
}

func (c *sizer) End(s *labels.Span) {
	c.lines++
	if s.Flags&labels.Summed != 0 {
		c.summed--
	}
	c.running = c.running || s.Values != nil && s.Values.Known.Has(labels.Running)
}

func (c *sizer) Event(e labels.Event) {
	switch d := e.Detail.(type) {
	case *labels.Mark:
		c.lines++
	case *labels.Stats:
		c.summed += d.Count
	}
}

// An occurrence is one line. It holds no pointer, for the collector's sake.
type occurrence struct {
	id, parent labels.SpanID // id is 0 for a line that is no span
	start      int64
	text       uint32 // the page and offset of the rest of the line; rises with arrival
	name       labels.PathID
}

const pageBits = 20

// occurrences is the sink that gathers lines.
type occurrences struct {
	labels.Discard
	style
	lines []occurrence
	pages [][]byte // lines of text, each ending in a newline
	line  []byte
	full  bool

	parents []bool // by id, modulo its length: false spares a leaf the search for children
	printed []bool
}

func (o *occurrences) End(s *labels.Span) {
	var e entry
	e.setSpan(s, false)
	o.line = o.appendAttrs(o.appendEntry(o.line[:0], &e), s.Attrs)
	o.add(occurrence{id: s.ID, parent: s.Parent, start: s.Start, name: s.Path})
	if o.unaccounted && s.Self < s.Wall {
		e.setSpan(s, true)
		o.line = o.appendEntry(append(o.line[:0], unaccounted...), &e)
		o.add(occurrence{parent: s.ID, start: math.MaxInt64})
	}
}

func (o *occurrences) Event(e labels.Event) {
	if m, ok := e.Detail.(*labels.Mark); ok {
		o.line = append(append(o.line[:0], '@'), report.Label(m.Name)...)
		o.line = o.appendDuration(append(o.line, " at "...), labels.SumOf(e.Time))
		o.add(occurrence{parent: e.Span, start: e.Time})
	}
}

func (s style) appendAttrs(b []byte, attrs labels.Attrs) []byte {
	if len(attrs) == 0 {
		return b
	}
	word := func(text string) {
		if text == "" || strings.ContainsAny(text, ` ="`) || Text(text) != text {
			b = strconv.AppendQuoteToGraphic(b, text)
		} else {
			b = append(b, text...)
		}
	}
	b = s.paint(b, faint)
	for a := range attrs.All() {
		b = append(b, ' ')
		word(a.Key)
		b = append(b, '=')
		if a.Kind() == labels.KindDuration {
			b = s.appendDuration(b, labels.SumOf(a.Int()))
		} else {
			word(a.Text())
		}
	}
	return s.paint(b, plain)
}

// add keeps an occurrence whose text is in o.line.
func (o *occurrences) add(line occurrence) {
	last := len(o.pages) - 1
	if last < 0 || len(o.pages[last])+len(o.line) >= 1<<pageBits {
		o.full = o.full || len(o.pages) == maxEachBytes>>pageBits
		if o.full {
			return
		}
		// The first page grows as needed: a collector dumps a few spans at a time.
		o.pages = append(o.pages, make([]byte, 0, min(len(o.pages), 1)<<pageBits))
		last++
	}
	line.text = uint32(last<<pageBits | len(o.pages[last]))
	o.pages[last] = append(append(o.pages[last], o.line...), '\n')
	o.lines = append(o.lines, line)
}

func (o *occurrences) print(d *dumper, paths *labels.Paths) {
	o.parents = make([]bool, 1<<bits.Len(uint(len(o.lines))))
	for _, line := range o.lines {
		*o.isParent(line.parent) = true
	}
	o.sort()
	if o.adoptOrphans() {
		o.sort()
	}
	o.printed = make([]bool, len(o.lines))
	// Roots sort first. A line that is left after them is its own ancestor,
	// which only a damaged trace can say.
	for i := range o.lines {
		o.visit(d, paths, i, 0)
	}
}

// sort puts siblings side by side, in order.
func (o *occurrences) sort() {
	slices.SortFunc(o.lines, func(a, b occurrence) int {
		switch {
		case a.parent != b.parent:
			return cmp.Compare(a.parent, b.parent)
		case a.start != b.start:
			return cmp.Compare(a.start, b.start)
		}
		return cmp.Compare(a.text, b.text)
	})
}

func (o *occurrences) isParent(id labels.SpanID) *bool {
	return &o.parents[id&labels.SpanID(len(o.parents)-1)]
}

// firstChild returns the index of a span's first child, if it has one.
func (o *occurrences) firstChild(id labels.SpanID) (int, bool) {
	if id == 0 || !*o.isParent(id) {
		return 0, false
	}
	return slices.BinarySearchFunc(o.lines, id, func(line occurrence, id labels.SpanID) int {
		return cmp.Compare(line.parent, id)
	})
}

// adoptOrphans makes roots of the lines whose parent is not in the trace, and
// reports whether there were any.
func (o *occurrences) adoptOrphans() (found bool) {
	claimed := make([]bool, len(o.lines))
	for _, line := range o.lines {
		first, ok := o.firstChild(line.id)
		for i := first; ok && i < len(o.lines) && o.lines[i].parent == line.id && !claimed[i]; i++ {
			claimed[i] = true
		}
	}
	for i := range o.lines {
		if line := &o.lines[i]; line.parent != 0 && !claimed[i] {
			line.parent, found = 0, true
		}
	}
	return found
}

func (o *occurrences) visit(d *dumper, paths *labels.Paths, i, depth int) {
	if o.printed[i] {
		return
	}
	o.printed[i] = true
	line := &o.lines[i]
	var name string
	if line.name != labels.Root {
		name = report.Label(paths.Name(line.name))
	}
	text := o.pages[line.text>>pageBits][line.text%(1<<pageBits):]
	d.print(depth, name, text[:bytes.IndexByte(text, '\n')])
	first, ok := o.firstChild(line.id)
	for c := first; ok && c < len(o.lines) && o.lines[c].parent == line.id; c++ {
		o.visit(d, paths, c, min(depth+1, labels.MaxDepth))
	}
}
