package table

import (
	"io"

	"github.com/timingview/timingview/timing/tree"
)

// Tree writes a row for each node, parents first. The first column is the
// node's [Path].
func Tree(w io.Writer, t *tree.Tree, f Format) error {
	columns := columnsFor(t.Metrics())
	out := NewWriter(w, f, header("path", columns)...)
	var path []byte
	ends := []int{0} // where the path of each ancestor ends, its slash included
	for n := range t.All() {
		depth := len(n.Path()) - 1
		path = append(path[:ends[depth]], pathEscaper.Replace(n.Name)...)
		out.Text(string(path))
		for _, c := range columns {
			c.write(out, &n.Stats)
		}
		path = append(path, '/')
		ends = append(ends[:depth+1], len(path))
	}
	return out.Close()
}

// Top writes the rows of [tree.Tree.Flat] in the order given. See [Sort].
func Top(w io.Writer, rows []tree.Row, f Format) error {
	columns := columnsFor(metricsOf(rows))
	out := NewWriter(w, f, header("name", columns)...)
	for i := range rows {
		out.Text(rows[i].Name)
		for _, c := range columns {
			c.write(out, &rows[i].Stats)
		}
	}
	return out.Close()
}

func header(first string, columns []column) []string {
	names := []string{first}
	for _, c := range columns {
		names = append(names, c.name)
	}
	return names
}

// Laps writes the checkpoint report that [tree.Marks.Report] made.
func Laps(w io.Writer, laps []tree.Lap, f Format) error {
	out := NewWriter(w, f, "label", "wall_ns", "pairs")
	for _, lap := range laps {
		out.Text(lap.Label)
		out.Int(int64(lap.Wall))
		if lap.Pairs > 0 {
			out.Int(lap.Pairs)
		} else {
			out.Unknown()
		}
	}
	return out.Close()
}
