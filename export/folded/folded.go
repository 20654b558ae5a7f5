// Package folded writes folded stacks, the input of flamegraph.pl, inferno and
// speedscope: a line for each path, with its names joined by semicolons, then a
// space and its self value.
package folded

import (
	"bufio"
	"fmt"
	"io"
	"slices"
	"strconv"
	"strings"

	"github.com/timingview/timingview/export/internal/sums"
	"github.com/timingview/timingview/export/internal/text"
	"github.com/timingview/timingview/labels"
	"github.com/timingview/timingview/timing/tree"
)

// Write writes one value of a tree: "wall", "cpu", "off_cpu", "calls", or the
// name of a [labels.Metric]. Times are nanoseconds. Spans that lack the value add
// nothing, and it is an error if all do.
func Write(w io.Writer, t *tree.Tree, value string) error {
	return write(w, sums.Between(nil, t), value)
}

// WriteSource is like [Write] without building the tree, in less memory.
func WriteSource(w io.Writer, src labels.Source, value string) error {
	table, err := sums.Read(src, false)
	if err != nil {
		return err
	}
	return write(w, table, value)
}

func write(w io.Writer, table *sums.Table, value string) error {
	columns := table.Columns()
	var known []string
	for _, c := range columns {
		known = append(known, c.Name)
	}
	i := slices.Index(known, value)
	if i < 0 {
		return fmt.Errorf("no span has the value %q: this trace has %s", value, strings.Join(known, ", "))
	}
	names := table.Names(func(name string) string {
		return strings.ReplaceAll(text.Name(name), ";", `\x3b`)
	})
	out := bufio.NewWriter(w)
	var line []byte
	for _, r := range table.Sorted() {
		if n := columns[i].Of(r); n > 0 {
			line = append(table.AppendPath(line[:0], r.Path, names, ';'), ' ')
			line = append(strconv.AppendInt(line, n, 10), '\n')
			if _, err := out.Write(line); err != nil {
				return err
			}
		}
	}
	return out.Flush()
}
