package wire

import (
	"iter"
	"slices"

	"github.com/timingview/timingview/labels"
)

// Tracks share nothing while their events are decoded. So several decoders can each take
// a chunk at once, if they pass a track's state on with its next chunk.

// A Handover is a track's state between two of its chunks. The zero value is that of a
// track before its first.
type Handover struct{ track *track }

// Fork returns a decoder without tracks, for more of d's chunks of events.
func (d *Decoder) Fork(sink labels.Sink) *Decoder {
	d.closeGap(sink)
	return &Decoder{
		Quiet: d.Quiet, Selective: d.Selective, unlisted: d.unlisted,
		version: d.version, metrics: d.metrics, paths: d.paths, ofFile: d.ofFile, ids: d.ids, known: d.known,
	}
}

// Join adds what a fork has counted to d.
func (d *Decoder) Join(fork *Decoder) {
	d.Restated += fork.Restated
	d.Skipped += fork.Skipped
	d.Nameless = d.Nameless || fork.Nameless
	d.Latest = max(d.Latest, fork.Latest)
}

// HandOver takes all tracks out of d, and yields them with their ids. d may take them
// over again meanwhile.
func (d *Decoder) HandOver() iter.Seq2[uint64, Handover] {
	return func(yield func(uint64, Handover) bool) {
		tracks := d.tracks
		d.tracks = trackList{}
		for t := range tracks.all {
			if !yield(t.Track.ID, Handover{t}) {
				return
			}
		}
	}
}

// TakeOver gives d a track.
func (d *Decoder) TakeOver(h Handover) {
	if h.track == nil {
		return
	}
	// What every event writes is copied, so that it shares no cache line with a track
	// that was made beside it and is now on another core.
	const shallow = 32
	t := new(*h.track)
	if len(t.Spans) < shallow {
		t.Spans = slices.Clone(t.Spans)
	}
	t.values = &d.ended
	d.tracks.add(t)
}
