package record

import (
	"github.com/timingview/timingview/internal/notes"
	"github.com/timingview/timingview/labels"
	"github.com/timingview/timingview/timing/internal/wire"
)

var (
	kindPinLimit = notes.Define("pin-limit",
		"track has no CPU time: 1,024 goroutines were pinned", "tracks have no CPU time: 1,024 goroutines were pinned")
	kindBorrowed = notes.Define("borrowed-track",
		"track has no CPU time since another goroutine than its opener began a span on it",
		"tracks have no CPU time since other goroutines than their openers began spans on them")
	kindForgotten = notes.Define("forgotten",
		"span was dropped by the program without End, and counts until that was noticed",
		"spans were dropped by the program without End, and count until that was noticed")
	kindEvicted = notes.Define("evicted",
		"span was given up among a million open ones, and counts until then",
		"spans were given up among a million open ones, and count until then")
)

func noteTooManyPins(track string) labels.Note { return kindPinLimit.Note(track, 1) }
func noteBorrowed(track string) labels.Note    { return kindBorrowed.Note(track, 1) }
func noteForgotten(name string) labels.Note    { return kindForgotten.Note(name, 1) }

// givenUpRoom is the room for the note on a span that is forgotten or evicted.
const givenUpRoom = 256 + wire.MaxShort

// These are said once for a recording.
var (
	noteIterPull = labels.Note{Kind: "iter-pull", Text: "tracks have no CPU time, since the program can call iter.Pull, " +
		"and pinning a goroutine could then end it: use `timingview run`, or timing.WithPinning " +
		"(TIMING_OPTIONS=pinning) if no such iterator is made and used on different sides of a track's opening or Close"}
	noteBubble = labels.Note{Kind: "bubble", Text: "spans in a bubble of testing/synctest have its fake time, " +
		"in which work takes none, and no CPU time"}
	noteCoarse = labels.Note{Kind: "coarse-clock", Text: "spans under " + wire.MinCoarseSpan.String() +
		" have no CPU time, since this system's thread clock moves only at the kernel's tick"}
)

// noteOnce adds a note to the recording, unless it has one with that text. The
// caller holds no lock of a track or a lane.
func (r *Recorder) noteOnce(n labels.Note) {
	if r.isNews(n.Text) {
		r.note(n)
	}
}

// isNews reports true only the first time that it is given a text.
func (r *Recorder) isNews(text string) bool {
	_, said := r.said.Load(text) // which, unlike a store, allocates nothing
	if !said {
		_, said = r.said.LoadOrStore(text, true)
	}
	return !said
}

func (r *Recorder) note(n labels.Note) { r.system().record(wire.NoteRoom(n), wire.NoteEvent(n)) }

// Report says once, in the trace and in the error of Close, why an option is not honoured.
func (r *Recorder) Report(err error) {
	if r.isNews(err.Error()) {
		r.store.Refuse(err)
		r.note(labels.Note{Kind: "option-refused", Text: err.Error()})
	}
}
