package pretty

import (
	"bytes"
	"io"
	"runtime"
	"slices"
	"sync"

	"github.com/timingview/timingview/timing/tree"
)

// A field is a column, and how to append its cell: text that is safe to print, and so
// has no line break.
type field struct {
	Column
	cell func([]byte, *tree.Row) []byte
}

// printFields prints rows as a table. A table reads each cell twice, and a sorted row's
// figures lie far apart in memory, so the text is made once and kept.
func printFields(w io.Writer, rows []tree.Row, s style, fields []field) error {
	columns := make([]Column, len(fields))
	for i, f := range fields {
		columns[i] = f.Column
	}
	blocks := formatCells(rows, fields)
	all := func(yield func([][]byte) bool) {
		cells := make([][]byte, len(fields))
		for _, text := range blocks {
			for len(text) > 0 {
				for i := range cells {
					end := bytes.IndexByte(text, '\n')
					cells[i], text = text[:end], text[end+1:]
				}
				if !yield(cells) {
					return
				}
			}
		}
	}
	return printTable(w, columns, all, s, func(b []byte, cells [][]byte, column int) []byte { return append(b, cells[column]...) })
}

const rowsPerBlock = 1024

// formatCells returns the cells of each block of rows, a line each. It uses all cores.
func formatCells(rows []tree.Row, fields []field) [][]byte {
	parts := slices.Collect(slices.Chunk(rows, rowsPerBlock))
	blocks, workers := make([][]byte, len(parts)), min(runtime.GOMAXPROCS(0), len(parts))
	var wg sync.WaitGroup
	for first := range workers {
		wg.Go(func() {
			var text []byte
			for i := first; i < len(parts); i += workers {
				for row := range parts[i] {
					for _, f := range fields {
						text = append(f.cell(text, &parts[i][row]), '\n')
					}
				}
				blocks[i], text = slices.Clone(text), text[:0]
			}
		})
	}
	wg.Wait()
	return blocks
}
