// Package folded writes folded stacks, the input of flamegraph.pl, inferno and
// speedscope: a line for each path, with its names joined by semicolons, then a
// space and its self value.
package folded

import (
	"bufio"
	"fmt"
	"io"
	"slices"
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

// WriteSource is like [Write] for a source.
func WriteSource(w io.Writer, src labels.Source, value string) error {
	table, err := sums.Read(src, sums.Split{ByCPU: value == "off_cpu"})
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
	var sum labels.Sum
	rows := table.Sorted()
	for j, r := range rows {
		sum = sum.Add(columns[i].Of(r))
		if lastOfPath := j+1 == len(rows) || rows[j+1].Path != r.Path; lastOfPath && sum != (labels.Sum{}) {
			line = append(table.AppendPath(line[:0], r.Path, names, ';'), ' ')
			line, sum = append(sum.Append(line), '\n'), labels.Sum{}
			if _, err := out.Write(line); err != nil {
				return err
			}
		}
	}
	return out.Flush()
}
