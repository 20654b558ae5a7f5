package pretty

import (
	"bufio"
	"io"
	"iter"
	"unicode/utf8"
)

// A Column of a [Table] is aligned right unless Left is set.
type Column struct {
	Title string
	Left  bool
}

// maxWidth keeps one huge cell from padding every other row.
const maxWidth = 60

// Table prints a header and rows in aligned columns, each cell through [Text].
// It ranges over rows twice and keeps none, so they may share one slice. Names
// do best in a last, left-aligned column, where their width does not matter.
func Table(w io.Writer, columns []Column, rows iter.Seq[[]string], opts ...Option) error {
	return printTable(w, columns, rows, styleOf(opts), appendCell)
}

func appendCell(b []byte, row []string, column int) []byte {
	if column >= len(row) {
		return b
	}
	return append(b, Text(row[column])...)
}

// printTable is Table for any kind of row. cell appends text that is safe to print.
func printTable[R any](w io.Writer, columns []Column, rows iter.Seq[R], s style, cell func(b []byte, row R, column int) []byte) error {
	l := layout{columns: columns, widths: make([]int, len(columns))}
	header := make([]string, len(columns))
	for i, c := range columns {
		header[i] = c.Title
		l.measure(i, appendCell(nil, header, i))
	}
	measured := len(columns)
	if measured > 0 && columns[measured-1].Left {
		measured--
	}
	var text []byte
	for row := range rows {
		for i := range measured {
			text = cell(text[:0], row, i)
			l.measure(i, text)
		}
	}

	out := bufio.NewWriterSize(w, 32<<10)
	l.line = s.paint(nil, bold)
	for i := range columns {
		l.place(i, appendCell(nil, header, i))
	}
	_, _ = out.Write(append(s.paint(l.line, plain), '\n')) // Flush reports the error
	for row := range rows {
		l.line, l.owed = l.line[:0], 0
		for i := range columns {
			text = cell(text[:0], row, i)
			l.place(i, text)
		}
		l.line = append(l.line, '\n')
		if _, err := out.Write(l.line); err != nil {
			return err
		}
	}
	return out.Flush()
}

// A layout aligns the cells of one line after another.
type layout struct {
	columns []Column
	widths  []int
	line    []byte
	owed    int // spaces before the next cell that has text, so that no line ends in them
}

func (l *layout) measure(column int, cell []byte) {
	if len(cell) <= l.widths[column] {
		return
	}
	if width := utf8.RuneCount(cell); width <= maxWidth {
		l.widths[column] = max(l.widths[column], width)
	}
}

func (l *layout) place(column int, cell []byte) {
	padding := max(l.widths[column]-utf8.RuneCount(cell), 0)
	if !l.columns[column].Left {
		l.owed, padding = l.owed+padding, 0
	}
	for ; l.owed > 0 && len(cell) > 0; l.owed-- {
		l.line = append(l.line, ' ')
	}
	l.line = append(l.line, cell...)
	l.owed += padding + 2
}
