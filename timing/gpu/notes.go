package gpu

import "github.com/timingview/timingview/labels"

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

var noteTexts = [numNotes]string{
	noteNoDevice: "spans and marks show the host's wall time, since there is no GPU",
	noteBehind:   "spans and marks were not timed, since the device was too far behind",
	noteDeep:     "spans were not timed on the device, since they passed the cap on depth",
	noteCaptured: "spans and marks were not timed, since they were captured into a graph",
	noteFailed:   "spans and marks were not timed, since the device failed",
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
		t.note("the device failed: "+t.err.Error(), 0)
	}
	for n, count := range t.counts {
		if count > 0 {
			t.note(noteTexts[n], count)
		}
	}
	clear(t.counts[:])
}

func (t *Timeline) note(text string, count int64) {
	t.out.track.Note(labels.Note{Text: text, Name: t.name, Count: count})
}
