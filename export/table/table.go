// Package table writes trees and reports as CSV and JSON, for spreadsheets and
// scripts.
//
// Both formats have the same columns. JSON is an array with an object for each
// row. An unknown value is empty in CSV and null in JSON, never 0.
package table

import (
	"io"
	"iter"

	"github.com/timingview/timingview/internal/cells"
	"github.com/timingview/timingview/internal/report"
	"github.com/timingview/timingview/labels"
	"github.com/timingview/timingview/timing/tree"
)

// A Format is a way to write a table.
type Format string

// The formats.
const (
	CSV  Format = "csv"
	JSON Format = "json"
)

// Tree writes a row for each node, parents first. The first column is the node's
// names joined with "/", where a "/" or "\" in a name has a "\" in front.
func Tree(w io.Writer, t *tree.Tree, f Format) error {
	out := newWriter(w, f, "path", func(yield func(*labels.Stats) bool) {
		t.All()(func(n *tree.Node) bool { return yield(&n.Stats) })
	})
	var path []byte
	var write func(nodes []*tree.Node)
	write = func(nodes []*tree.Node) {
		above := len(path)
		for _, n := range nodes {
			path = append(path[:above], cells.Path(n.Name)...)
			out.row(string(path), &n.Stats)
			path = append(path, '/')
			write(n.Children())
		}
	}
	write(t.Roots)
	return out.Close()
}

// Top writes the rows of [tree.Tree.Flat] in the order given. See [Sort].
func Top(w io.Writer, rows []tree.Row, f Format) error {
	out := newWriter(w, f, "name", report.StatsOf(rows))
	for i := range rows {
		out.row(rows[i].Name, &rows[i].Stats)
	}
	return out.Close()
}

// Sort orders rows by a column of [Top]: by name rising, by any other falling,
// with unknown values last and ties by name. The "_ns" or "_wall_ns" that ends a
// column's name may be left out, as in "self", "cpu" and "p99".
func Sort(rows []tree.Row, by string) error { return report.Sort(rows, by, nil) }

type writer struct {
	*cells.Writer
	columns []report.Column
}

func newWriter(w io.Writer, f Format, first string, rows iter.Seq[*labels.Stats]) writer {
	columns, names := report.Columns(rows), []string{first}
	for _, c := range columns {
		names = append(names, c.Name)
	}
	return writer{cells.NewWriter(w, string(f), names...), columns}
}

func (w writer) row(name string, s *labels.Stats) {
	w.Text(name)
	for _, c := range w.columns {
		if c.Real != nil {
			w.Float(c.Real(s))
		} else {
			w.Figure(c.Sum(s))
		}
	}
}
