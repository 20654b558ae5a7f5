package gpu

import (
	"github.com/timingview/timingview/internal/notes"
	"github.com/timingview/timingview/labels"
)

// A note is a reason why spans and marks lack the device's time.
type note uint8

const (
	noteNoDevice note = iota
	noteBehind
	noteDeep
	noteCaptured
	noteFailed
	numNotes
)

var noteKinds = [numNotes]notes.Kind{
	noteNoDevice: notes.Define("gpu-none", "span or mark shows the host's wall time, since there is no GPU",
		"spans and marks show the host's wall time, since there is no GPU"),
	noteBehind: notes.Define("gpu-behind", "span or mark was not timed, since the device was too far behind",
		"spans and marks were not timed, since the device was too far behind"),
	noteDeep: notes.Define("gpu-deep", "span was not timed on the device, since it passed the cap on depth",
		"spans were not timed on the device, since they passed the cap on depth"),
	noteCaptured: notes.Define("gpu-captured", "span or mark was not timed, since it was captured into a graph",
		"spans and marks were not timed, since they were captured into a graph"),
	noteFailed: notes.Define("gpu-failed", "span or mark was not timed, since the device failed",
		"spans and marks were not timed, since the device failed"),
}

func (t *Timeline) count(n note) {
	t.counts[n]++
	t.arm()
}

// flushNotes writes the counts into the trace. It repeats a failure for every
// report, since a view that was reset has forgotten it.
func (t *Timeline) flushNotes() {
	if t.dev == nil {
		return
	}
	if t.err != nil {
		if len(t.pending) == 0 {
			t.counts[noteFailed] += t.out.stop()
		}
		t.out.note(labels.Note{Text: "the device failed: " + t.err.Error(), Name: t.name})
	}
	for n, count := range t.counts {
		if count > 0 {
			t.out.note(noteKinds[n].Note(t.name, count))
		}
	}
	clear(t.counts[:])
}
