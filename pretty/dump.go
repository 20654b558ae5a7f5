package pretty

import (
	"bufio"
	"io"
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
// iterations, counters and the scheduler's split. The count is left out if it
// is 1. See [Notes] for what was repaired or dropped.
func Dump(w io.Writer, t *tree.Tree, opts ...Option) error {
	d := newDumper(w, opts)
	d.printLegend(t.Metrics().Has(labels.Running))
	d.nodes(t.Roots, 0)
	return d.out.Flush()
}

// A dumper writes indented lines. Its writer keeps the first error.
type dumper struct {
	style
	out    *bufio.Writer
	spaces []byte
	line   []byte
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
	for _, n := range nodes {
		d.entry(depth, report.Label(n.Name), &n.Stats, false)
		children := n.Children()
		d.nodes(children, depth+1)
		if d.unaccounted && len(children) > 0 && report.Self(&n.Stats, labels.Wall) != report.Total(&n.Stats, labels.Wall) {
			d.entry(depth+1, unaccounted, &n.Stats, true)
		}
	}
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
// process-wide gauges; what recording cost; and the labels where that cost is over
// 10% of their wall or CPU time.
func Notes(w io.Writer, t *tree.Tree) error {
	var b strings.Builder
	for _, line := range report.Notes(t) {
		b.WriteString("note: " + line + "\n")
	}
	_, err := io.WriteString(w, b.String())
	return err
}
