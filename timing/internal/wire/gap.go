package wire

import (
	"bytes"

	"github.com/timingview/timingview/labels"
)

// A file that reached its cap holds its first events, then totals for a stretch,
// then perhaps its newest events. A span that was open at the start of that gap
// either is restated after it, and goes on, or is among the totals.

// cutByGap marks a span whose end is in the gap.
const cutByGap = labels.Open | labels.Summed

func (d *Decoder) openGap(sink labels.Sink) {
	d.closeGap(sink)
	d.beforeGap, d.tracks = d.tracks, trackList{}
}

// continuesOverGap reports whether a restated span has begun already. If not, it
// ends those that were in its place.
func (d *Decoder) continuesOverGap(sp *labels.Span, index uint64, sink labels.Sink) bool {
	before := d.beforeGap.byID[sp.Track.ID]
	if before == nil || before.Track != sp.Track {
		return false
	}
	var old *labels.Span
	if s := before.findSlot(index); s != nil && s.open && s.ID == sp.ID {
		old, s.open = &s.Span, false
	} else if index == uint64(before.goingOn) && index < uint64(len(before.Spans)) && before.Spans[index].ID == sp.ID {
		old = &before.Spans[index]
		before.goingOn++
	} else {
		before.endStack(before.goingOn, cutByGap, sink)
		return false
	}
	if !bytes.HasPrefix(sp.Attrs, old.Attrs) {
		sp.Attrs = old.Attrs // a checkpoint may have had no room for them
	}
	return true
}

// closeGap ends the spans that were not restated.
func (d *Decoder) closeGap(sink labels.Sink) {
	for t := range d.beforeGap.all {
		t.endStack(t.goingOn, cutByGap, sink)
		t.endSlots(cutByGap, sink)
	}
	d.beforeGap = trackList{}
}
