package pretty

import (
	"bytes"
	"cmp"
	"math"
	"math/bits"
	"slices"

	"github.com/timingview/timingview/internal/caps"
	"github.com/timingview/timingview/internal/events"
	"github.com/timingview/timingview/internal/report"
	"github.com/timingview/timingview/labels"
)

// An outline is the sink that gathers the lines of [Each].
//
// Most spans begin on their parent's stack, in order, and are linked to it at once. Roots,
// and the children of a parent that has any elsewhere, wait to be sorted.
type outline struct {
	style
	lines []line // the first is unused, so that 0 links to none
	open  events.OpenSpans[openLine]

	// awaited holds, by id modulo its length, whether a span may have children elsewhere.
	awaited []bool
	waiting []waitingLine
	parents []waitingLine // the spans that are awaited, each under its own id

	pages [][]byte // texts, each ending in a newline
	text  []byte
	full  bool
}

// A line holds no pointer, for the collector's sake.
type line struct {
	path        labels.PathID // the root for a line that is no span
	child, next uint32
	// Most lines say nothing but two times, and cpu is one more than its time. Otherwise
	// wall is hasText, and cpu the page and offset of the text.
	wall, cpu uint32
}

const (
	hasText  = math.MaxUint32
	pageBits = 20
)

type openLine struct{ line, lastChild uint32 }

type waitingLine struct {
	parent labels.SpanID
	start  int64
	line   uint32
}

func newOutline(s style, size *sizer) *outline {
	o := &outline{
		style:   s,
		lines:   make([]line, 1, size.lines+1),
		waiting: make([]waitingLine, 0, size.roots+len(size.strays)),
		awaited: make([]bool, 8<<bits.Len(uint(len(size.strays)))),
	}
	for _, id := range size.strays {
		*o.isAwaited(id) = true
	}
	size.strays = nil
	return o
}

func (o *outline) isAwaited(id labels.SpanID) *bool {
	return &o.awaited[id*0x9e3779b97f4a7c15>>32&labels.SpanID(len(o.awaited)-1)]
}

// add returns a new line under a span, or at the top.
func (o *outline) add(track *labels.Track, parent labels.SpanID, start int64) uint32 {
	added := uint32(len(o.lines))
	o.lines = append(o.lines, line{})
	var above *openLine
	if parent != 0 && !*o.isAwaited(parent) {
		above = o.open.Find(track, parent)
	}
	switch {
	case above == nil:
		o.waiting = append(o.waiting, waitingLine{parent, start, added})
		return added
	case above.lastChild == 0:
		o.lines[above.line].child = added
	default:
		o.lines[above.lastChild].next = added
	}
	above.lastChild = added
	return added
}

func (o *outline) Begin(s *labels.Span) {
	added := o.add(s.Track, s.Parent, s.Start)
	o.lines[added].path = s.Path
	if *o.isAwaited(s.ID) {
		o.parents = append(o.parents, waitingLine{parent: s.ID, line: added})
	}
	o.open.Push(s, openLine{line: added})
}

func (o *outline) End(s *labels.Span) {
	var e entry
	if o.unaccounted && s.Self < s.Wall {
		e.setSpan(s, true)
		o.text = o.appendEntry(append(o.text[:0], unaccounted...), &e)
		o.keepText(o.add(s.Track, s.ID, math.MaxInt64))
	}
	ended := o.open.Pop(s)
	switch {
	case ended == nil:
	case s.Flags == 0 && s.Values == nil && s.Iterations <= 1 && len(s.Attrs) == 0 && max(s.Wall, s.CPU) < hasText:
		o.lines[ended.line].wall, o.lines[ended.line].cpu = uint32(s.Wall), uint32(s.CPU+1)
	default:
		e.setSpan(s, false)
		o.text = o.appendAttrs(o.appendEntry(o.text[:0], &e), s.Attrs)
		o.keepText(ended.line)
	}
}

func (o *outline) Event(e labels.Event) {
	if m, ok := e.Detail.(*labels.Mark); ok {
		o.text = append(append(o.text[:0], '@'), report.Label(m.Name)...)
		o.text = o.appendDuration(append(o.text, " at "...), labels.SumOf(e.Time))
		o.keepText(o.add(e.Track, e.Span, e.Time))
	}
}

// keepText gives a line what is in o.text.
func (o *outline) keepText(index uint32) {
	last := len(o.pages) - 1
	if last < 0 || len(o.pages[last])+len(o.text) >= 1<<pageBits {
		o.full = o.full || len(o.pages) == maxEachBytes>>pageBits
		if o.full {
			return
		}
		// The first page grows as needed: a collector dumps a few spans at a time.
		o.pages = append(o.pages, make([]byte, 0, min(len(o.pages), 1)<<pageBits))
		last++
	}
	o.lines[index].wall, o.lines[index].cpu = hasText, uint32(last<<pageBits|len(o.pages[last]))
	o.pages[last] = append(append(o.pages[last], o.text...), '\n')
}

// appendText appends what a line says after its name.
func (o *outline) appendText(b []byte, l *line) []byte {
	if l.wall == hasText {
		text := o.pages[l.cpu>>pageBits][l.cpu%(1<<pageBits):]
		return append(b, text[:bytes.IndexByte(text, '\n')]...)
	}
	return o.appendTimes(b, report.Figure{Sum: labels.SumOf(int64(l.cpu) - 1), Known: l.cpu > 0},
		report.Figure{Sum: labels.SumOf(int64(l.wall)), Known: true})
}

// link puts the waiting lines under their parents, and returns the others in order. A line
// whose parent is not in the trace is a root.
func (o *outline) link() (roots []waitingLine) {
	byParent := func(a, b waitingLine) int {
		if a.parent != b.parent {
			return cmp.Compare(a.parent, b.parent)
		}
		return cmp.Or(cmp.Compare(a.start, b.start), cmp.Compare(a.line, b.line))
	}
	slices.SortFunc(o.waiting, byParent)
	slices.SortFunc(o.parents, byParent)
	roots, parents := o.waiting[:0], o.parents
	var last waitingLine
	for _, w := range o.waiting {
		for len(parents) > 0 && parents[0].parent < w.parent {
			parents = parents[1:]
		}
		switch {
		case w.parent == 0 || len(parents) == 0 || parents[0].parent != w.parent:
			roots = append(roots, waitingLine{start: w.start, line: w.line})
		case w.parent == last.parent:
			o.lines[last.line].next = w.line
		default:
			o.lines[parents[0].line].child = w.line
		}
		last = w
	}
	slices.SortFunc(roots, byParent)
	return roots
}

// walk visits every line, each before its children.
func (o *outline) walk(visit func(depth int, l *line)) {
	visited := make([]bool, len(o.lines))
	var descend func(index uint32, depth int)
	descend = func(index uint32, depth int) {
		if visited[index] {
			return
		}
		visited[index] = true
		visit(depth, &o.lines[index])
		for c := o.lines[index].child; c != 0; c = o.lines[c].next {
			descend(c, min(depth+1, caps.MaxDepth))
		}
	}
	for _, root := range o.link() {
		descend(root.line, 0)
	}
	// A line that is left is its own ancestor, which only a damaged trace can say.
	for index := 1; index < len(o.lines); index++ {
		descend(uint32(index), 0)
	}
}
