package main

import (
	"fmt"
	"slices"

	"github.com/timingview/timingview/pretty"
)

func (w *why) printText() error {
	fmt.Fprintln(w.stdout, pretty.Text(w.Heading()))
	for _, t := range w.Tables(w.limit) {
		var columns []pretty.Column
		for _, title := range t.Numbers {
			columns = append(columns, pretty.Column{Title: title})
		}
		columns = append(columns, pretty.Column{Title: t.Text, Left: true})
		fmt.Fprintln(w.stdout)
		if err := pretty.Table(w.stdout, columns, slices.Values(t.Rows), w.style()...); err != nil {
			return err
		}
	}
	return nil
}
