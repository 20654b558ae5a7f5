package gpu

import (
	"sync/atomic"
	"time"

	"github.com/timingview/timingview/labels"
	"github.com/timingview/timingview/timing"
	"github.com/timingview/timingview/timing/internal/record"
)

type kind uint8

const (
	begin kind = iota
	end
	mark
	anchor // ties the device's clock to the recorder's
	tick   // says how far the open spans have run
)

// A step is one call on a timeline, kept until the device reaches its event.
type step struct {
	kind       kind
	name       string
	attrs      []labels.Attr
	depth      int // of the span that ends
	iterations int

	event    Event
	queuedAt time.Duration
	at       time.Duration // once resolved
}

// labelled reports whether s counts as one span or mark.
func (s *step) labelled() bool { return s.kind == begin || s.kind == mark }

func countLabelled(steps []step) (n int64) {
	for i := range steps {
		if steps[i].labelled() {
			n++
		}
	}
	return n
}

// A replay makes the calls that steps stand for, on a track whose clock it sets.
type replay struct {
	track  *timing.Track
	prefix string
	now    atomic.Int64
	open   []timing.Span

	// held has the begins that nothing has followed yet. A begin cannot be taken
	// back, and if the device then failed, its span would show as zero.
	held []step
}

func (r *replay) play(s step) {
	if s.kind == begin {
		r.held = append(r.held, s)
		return
	}
	for _, b := range r.held {
		r.now.Store(int64(b.at))
		r.open = append(r.open, r.track.Begin(r.prefix+b.name, b.attrs...))
	}
	clear(r.held)
	r.held = r.held[:0]

	r.now.Store(int64(s.at))
	switch s.kind {
	case end:
		r.open[s.depth].EndN(s.iterations)
		r.open = r.open[:s.depth]
	case mark:
		r.track.Mark(r.prefix + s.name)
	}
}

func (r *replay) note(n labels.Note) {
	if r.track != nil {
		(*record.Handle)(r.track).Note(n)
	}
}

// stop says that no step will follow, and returns how many begins are lost. The
// spans that have begun stay open, and count as far as they are known to have run.
func (r *replay) stop() int64 {
	lost := len(r.held)
	r.held = nil
	return int64(lost)
}
