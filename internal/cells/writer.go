// Package cells writes CSV and JSON, one cell at a time.
package cells

import (
	"bufio"
	"fmt"
	"io"
	"math"
	"strconv"

	"github.com/timingview/timingview/internal/report"
)

// A Writer writes a table cell by cell. A row ends with its last column.
type Writer struct {
	out  *bufio.Writer
	json bool
	err  error

	prefixes [][]byte // what goes before each column's value
	cells    int      // written so far
	line     []byte
}

// NewWriter starts a table with the given columns, as "csv" or "json". Call Close to finish it.
func NewWriter(w io.Writer, format string, columns ...string) *Writer {
	t := &Writer{out: bufio.NewWriterSize(w, 32<<10), json: format == "json"}
	t.prefixes = make([][]byte, len(columns))
	if format != "csv" && format != "json" {
		t.err = fmt.Errorf("unknown table format %q", format)
	}
	for i, name := range columns {
		if i > 0 {
			t.prefixes[i] = []byte{','}
		}
		if t.json {
			t.prefixes[i] = append(appendJSON(t.prefixes[i], name), ':')
		}
	}
	if !t.json {
		for _, name := range columns {
			t.Text(name)
		}
	}
	return t
}

// Text writes a string. In CSV, one that a spreadsheet could take for a formula
// gets an apostrophe in front, and characters that could steer a terminal become
// escapes such as \x1b.
func (t *Writer) Text(s string) {
	if t.json {
		t.end(appendJSON(t.begin(), s))
	} else {
		t.end(appendCSV(t.begin(), s))
	}
}

// Int writes an integer.
func (t *Writer) Int(n int64) { t.end(strconv.AppendInt(t.begin(), n, 10)) }

// Figure writes a sum, if it is known.
func (t *Writer) Figure(f report.Figure) {
	if f.Known {
		t.end(f.Append(t.begin()))
	} else {
		t.Unknown()
	}
}

// Float writes a number with at most three decimals, and none from 1000 up. NaN
// and the infinities are unknown.
func (t *Writer) Float(v float64) {
	switch size := math.Abs(v); {
	case math.IsNaN(v) || math.IsInf(v, 0):
		t.Unknown()
	case size >= 1<<62:
		t.end(strconv.AppendFloat(t.begin(), v, 'f', 0, 64))
	case size >= 1000 || size < 0.0005:
		t.Int(int64(math.Round(v)))
	default:
		t.end(strconv.AppendFloat(t.begin(), math.Round(v*1000)/1000, 'f', -1, 64))
	}
}

// Unknown writes a cell that has no value.
func (t *Writer) Unknown() {
	b := t.begin()
	if t.json {
		b = append(b, "null"...)
	}
	t.end(b)
}

func (t *Writer) begin() []byte {
	b, column := t.line, t.cells%len(t.prefixes)
	switch {
	case !t.json || column > 0:
	case t.cells == 0:
		b = append(b, "[\n{"...)
	default:
		b = append(b, ",\n{"...)
	}
	return append(b, t.prefixes[column]...)
}

func (t *Writer) end(b []byte) {
	t.line = b
	t.cells++
	if t.cells%len(t.prefixes) != 0 {
		return
	}
	if t.json {
		b = append(b, '}')
	} else {
		b = append(b, '\n')
	}
	t.write(b)
	t.line = b[:0]
}

func (t *Writer) write(b []byte) {
	if t.err == nil {
		_, t.err = t.out.Write(b)
	}
}

// Close finishes the table and returns the first error. It does not close the
// underlying writer.
func (t *Writer) Close() error {
	switch {
	case len(t.line) > 0:
		return fmt.Errorf("table: the last row lacks some of its %d cells", len(t.prefixes))
	case t.json && t.cells == 0:
		t.write([]byte("[]\n"))
	case t.json:
		t.write([]byte("\n]\n"))
	}
	if t.err != nil {
		return t.err
	}
	return t.out.Flush()
}
