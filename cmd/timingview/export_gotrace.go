package main

import (
	"errors"
	"io"

	"github.com/timingview/timingview/timing/input"
)

// gotrace copies the execution trace, and reads no spans.
func (e *exporter) gotrace(w io.Writer) error {
	b, err := e.newBatch(e.files, e.filter, withoutAttrs)
	if err != nil {
		return err
	}
	if len(b.all) != 1 {
		return errors.New("a Go execution trace is of one process: name one file")
	}
	return b.open(func(_ *candidate, f *input.File, _ func() error) error {
		defer f.Close()
		notes, err := f.WriteGoTrace(w, e.filter.From, e.filter.To)
		e.app.printNotes("", notes)
		return err
	})
}
