// Package bench writes the Go benchmark format, for benchstat.
//
// Each path is one benchmark, with its iterations and its wall time for each.
// CPU time, self time and every [labels.Metric] follow where they are known.
// One call writes one run: append several runs to a file for benchstat to tell
// change from noise.
package bench

import (
	"bufio"
	"io"
	"math"
	"strconv"
	"strings"
	"unicode"

	"github.com/timingview/timingview/export/internal/sums"
	"github.com/timingview/timingview/export/internal/text"
	"github.com/timingview/timingview/internal/report"
	"github.com/timingview/timingview/labels"
	"github.com/timingview/timingview/timing/tree"
)

// Write writes a line for each path that has a finished iteration.
func Write(w io.Writer, t *tree.Tree) error { return write(w, sums.Between(nil, t)) }

// WriteSource is like [Write] for a source.
func WriteSource(w io.Writer, src labels.Source) error {
	table, err := sums.Read(src, sums.Split{})
	if err != nil {
		return err
	}
	return write(w, table)
}

func write(w io.Writer, table *sums.Table) error {
	names := spell(table)
	out := bufio.NewWriter(w)
	var line []byte
	for _, r := range table.Sorted() {
		if r.PerIteration.Iterations == 0 {
			continue
		}
		line = table.AppendPath(append(line[:0], "BenchmarkSpan/"...), r.Path, names, '/')
		line = append(appendValues(line, r), '\n')
		if _, err := out.Write(line); err != nil {
			return err
		}
	}
	return out.Flush()
}

func appendValues(line []byte, r *sums.Row) []byte {
	each := r.PerIteration
	line = strconv.AppendInt(append(line, '\t'), each.Iterations, 10)
	perOp := func(total float64, name, unit string) {
		line = strconv.AppendFloat(append(line, '\t'), total/float64(each.Iterations), 'f', -1, 64)
		line = append(append(append(append(line, ' '), name...), unit...), "/op"...)
	}
	perOp(each.Sum, "", "ns")
	wall, self := report.Both(&r.Stats, labels.Wall)
	if wall.AtLeast() || math.Abs(wall.Float64()-each.Sum) > 1e-9*each.Sum {
		return line // the other sums include open spans or empty batches
	}
	if r.HasCPU() {
		perOp(report.Total(&r.Stats, labels.CPU).Float64(), "cpu", "-ns")
	}
	perOp(self.Float64(), "self", "-ns")
	for m := range r.Metrics().All() {
		switch total := report.Total(&r.Stats, m); {
		case !total.Whole():
		case m.Unit() == labels.Nanoseconds:
			perOp(total.Float64(), m.String(), "-ns")
		default:
			perOp(total.Float64(), m.String(), "")
		}
	}
	return line
}

// spell returns each path's last name as one word. Spaces become underscores, as
// in go test, unless benchstat would then take two siblings for one.
func spell(table *sums.Table) []string {
	names := table.Names(func(name string) string {
		return strings.ReplaceAll(text.Name(name), "/", `\x2f`)
	})
	type sibling struct {
		parent labels.PathID
		word   string
	}
	taken := map[sibling]bool{}
	risky := map[labels.PathID]bool{} // the parents under which two spellings can meet
	for path, name := range names {
		parent := table.Info.Paths.Parent(labels.PathID(path))
		if strings.Contains(name, "_") {
			taken[sibling{parent, name}] = true
		}
		if strings.ContainsFunc(name, func(r rune) bool { return r != ' ' && underscore(r) == '_' }) {
			risky[parent] = true
		}
	}
	for path, name := range names {
		if !strings.ContainsFunc(name, unicode.IsSpace) {
			continue
		}
		s := sibling{table.Info.Paths.Parent(labels.PathID(path)), strings.Map(underscore, name)}
		for n, plain := 2, s.word; taken[s]; n++ {
			s.word = plain + "#" + strconv.Itoa(n)
		}
		names[path] = s.word
		if risky[s.parent] {
			taken[s] = true
		}
	}
	return names
}

func underscore(r rune) rune {
	if unicode.IsSpace(r) {
		return '_'
	}
	return r
}
