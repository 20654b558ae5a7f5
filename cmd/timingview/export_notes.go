package main

import "github.com/timingview/timingview/internal/notes"

var (
	noteNoMarks  = notes.Define("no-place-for-marks", "mark has no place in this format", "marks have no place in this format")
	noteNoGauges = notes.Define("no-place-for-gauges", "reading of a process-wide value has no place in this format",
		"readings of process-wide values have no place in this format")
	noteOnlySums = notes.Define("only-sums", "span is held only as sums, and has no times of its own",
		"spans are held only as sums, and have no times of their own")
)

// printNotes tells of the sources that were read, and of what the format left out.
func (e *exporter) printNotes() {
	c := &e.census
	if c.Tree == nil {
		return
	}
	if c.Spans == 0 {
		e.notef("no spans")
	}
	e.lead(c.Tree)
	var list notes.List
	list.Add(c.Tree.Notes()...)
	if e.sumsOnly {
		list.Count(noteNoMarks, "", c.Marks)
		list.Count(noteNoGauges, "", c.Gauges)
	} else {
		list.Count(noteOnlySums, "", c.OnlySummed)
	}
	if c.Measured > 0 {
		list.Count(notes.Kind{
			Singular: "span has no " + e.summed + " value, and adds nothing to it",
			Text:     "spans have no " + e.summed + " value, and add nothing to it",
		}, "", c.Spans-c.Measured)
	}
	list.Add(e.unseen...)
	e.app.printNotes("", list.All)
}
