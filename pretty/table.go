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
	s := styleOf(opts)
	header := make([]string, len(columns))
	widths := make([]int, len(columns))
	measure := func(row []string) {
		for i, cell := range row {
			if width := utf8.RuneCountInString(Text(cell)); width <= maxWidth {
				widths[i] = max(widths[i], width)
			}
		}
	}
	for i, c := range columns {
		header[i] = c.Title
	}
	measure(header)
	for row := range rows {
		measure(row)
	}

	out := bufio.NewWriterSize(w, 32<<10)
	line := s.paint(appendRow(s.paint(nil, bold), columns, widths, header), plain)
	_, _ = out.Write(append(line, '\n')) // Flush reports the error
	for row := range rows {
		line = append(appendRow(line[:0], columns, widths, row), '\n')
		if _, err := out.Write(line); err != nil {
			return err
		}
	}
	return out.Flush()
}

func appendRow(b []byte, columns []Column, widths []int, row []string) []byte {
	spaces := 0 // owed to the next cell that has text, so that no line ends in them
	for i, cell := range row {
		cell = Text(cell)
		padding := max(widths[i]-utf8.RuneCountInString(cell), 0)
		if !columns[i].Left {
			spaces, padding = spaces+padding, 0
		}
		for ; spaces > 0 && cell != ""; spaces-- {
			b = append(b, ' ')
		}
		b = append(b, cell...)
		spaces += padding + 2
	}
	return b
}
