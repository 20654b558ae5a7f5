package pretty

import (
	"bufio"
	"io"
	"strconv"
	"strings"

	"github.com/timingview/timingview/internal/report"
	"github.com/timingview/timingview/labels"
	"github.com/timingview/timingview/timing/tree"
)

const unaccounted = "(unaccounted)"

// Dump prints a tree, four spaces a level, as lines of the form
//
//	name cpu/wall [remarks] xCOUNT
//
// Unknown time is "-", and ">=" marks a lower bound, as of a span that is open.
// Where CPU time is unknown and the Go scheduler's running
// time is known, that stands in its place after a "~". The remarks, if any, say
// how many of the spans were concurrent, open or ended by force, and give
// iterations, counters, and the parts of the scheduler's split that are at least
// 1% of the wall time. The count is left out if it
// is 1. See [Notes] for what was repaired or dropped.
func Dump(w io.Writer, t *tree.Tree, opts ...Option) error {
	d := newDumper(w, opts)
	d.printLegend(t.Metrics().Has(labels.Running))
	if d.limit > 0 {
		d.kept = report.Largest(t, d.limit, d.metric)
	}
	d.nodes(t.Roots, 0)
	return d.out.Flush()
}

// A dumper writes indented lines. Its writer keeps the first error.
type dumper struct {
	style
	out    *bufio.Writer
	spaces []byte
	line   []byte
	kept   map[*tree.Node]bool // nil if all are
}

func newDumper(w io.Writer, opts []Option) *dumper {
	return &dumper{style: styleOf(opts), out: bufio.NewWriterSize(w, 32<<10)}
}

func (d *dumper) printLegend(running bool) {
	if !d.legend {
		return
	}
	b := append(d.paint(nil, faint), "# name cpu/wall xCOUNT"...)
	if running {
		b = append(b, "; ~ is the Go scheduler's running time, not the kernel's CPU time"...)
	}
	d.print(0, "", d.paint(b, plain))
}

func (d *dumper) nodes(nodes []*tree.Node, depth int) {
	var rest []*tree.Node
	for _, n := range nodes {
		if d.kept != nil && !d.kept[n] {
			rest = append(rest, n)
			continue
		}
		d.entry(depth, report.Label(n.Name), &n.Stats, false)
		children := n.Children()
		d.nodes(children, depth+1)
		if d.unaccounted && len(children) > 0 && report.Self(&n.Stats, labels.Wall) != report.Total(&n.Stats, labels.Wall) {
			d.entry(depth+1, unaccounted, &n.Stats, true)
		}
	}
	if len(rest) > 0 {
		d.leftOut(rest, depth)
	}
}

// leftOut prints one line for some siblings and all below them.
func (d *dumper) leftOut(nodes []*tree.Node, depth int) {
	name := "(1 more path)"
	if paths := report.Paths(&tree.Tree{Roots: nodes}); paths > 1 {
		name = "(" + strconv.Itoa(paths) + " more paths)"
	}
	d.entry(depth, name, report.Outermost(nodes), false)
}

func (d *dumper) entry(depth int, name string, s *labels.Stats, self bool) {
	var e entry
	e.setStats(s, self)
	d.line = d.appendEntry(d.line[:0], &e)
	d.print(depth, name, d.line)
}

func (d *dumper) print(depth int, name string, rest []byte) {
	for len(d.spaces) < 4*depth {
		d.spaces = append(d.spaces, "    "...)
	}
	_, _ = d.out.Write(d.spaces[:4*depth])
	_, _ = d.out.WriteString(name)
	_, _ = d.out.Write(rest)
	_ = d.out.WriteByte('\n')
}

// Notes prints what a reader of any report on t should know, a line each: where
// the program stopped, if it died; what was repaired, dropped or capped; the
// process-wide gauges; and what recording cost, where that matters.
func Notes(w io.Writer, t *tree.Tree) error {
	var b strings.Builder
	for _, line := range report.Notes(t) {
		b.WriteString("note: " + line + "\n")
	}
	_, err := io.WriteString(w, b.String())
	return err
}
