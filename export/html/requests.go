package html

import (
	"cmp"

	"github.com/timingview/timingview/labels"
)

// The spans of a loose track may overlap in any way. To keep each request's together,
// they are laid out in piles as they begin:
//
//   - A span goes in the row under its parent, if that is free.
//   - Otherwise it starts a pile beside its parent's, which is drawn right below.
//   - A span whose parent is not on the track starts one of the track's own piles.
//
// A pile is used again once all its spans have ended.

// A pile is some rows in which spans nest.
type pile struct {
	rows []pileRow
	open int   // spans
	end  int64 // of those that have ended
	top  labels.SpanID

	track  *track
	among  *piles
	index  int
	beside piles
}

type pileRow struct {
	*lane
	freeFrom int64
}

type piles struct {
	all  []*pile
	free firstFit
}

// A seat is where a span is drawn. It has no pile if there was no room.
type seat struct {
	pile  *pile
	depth int
}

// begin finds a seat for a span of a loose track.
func (t *timeline) begin(s *labels.Span) { t.seats[s.ID] = t.takeSeat(s) }

func (t *timeline) takeSeat(s *labels.Span) seat {
	start := confined(s.Start)
	k := t.trackOf(s.Track, start)
	if k == nil {
		return seat{}
	}
	among := &k.piles
	parent := t.parentSeat(s)
	if parent.pile != nil && parent.pile.track == k {
		if under := (seat{parent.pile, parent.depth + 1}); t.sit(under, start) {
			return under
		}
		among = &parent.pile.beside
	}
	i := among.free.find(start)
	if i == len(among.all) {
		if t.isFull() {
			return seat{}
		}
		among.all = append(among.all, &pile{track: k, among: among, index: i, end: start})
	}
	p := among.all[i]
	delete(t.tops, p.top)
	p.top, t.tops[s.ID] = s.ID, p
	t.sit(seat{pile: p}, start)
	return seat{pile: p}
}

// parentSeat returns the seat of a span's parent, which has no pile if that is not known.
func (t *timeline) parentSeat(s *labels.Span) seat {
	if s.Parent == 0 {
		return seat{}
	}
	if open := t.seats[s.Parent]; open.pile != nil {
		return open
	}
	// It has ended, but its request's pile may not be in use again yet.
	return seat{pile: cmp.Or(t.tops[s.Parent], t.tops[s.Root])}
}

// sit takes a seat from a time on, and reports whether it was free.
func (t *timeline) sit(s seat, start int64) bool {
	p := s.pile
	if s.depth == len(p.rows) && !t.isFull() {
		p.rows = append(p.rows, pileRow{t.newLane(), start})
	}
	if s.depth == len(p.rows) || p.rows[s.depth].freeFrom > start {
		return false
	}
	p.rows[s.depth].freeFrom = taken
	p.open++
	if p.open == 1 {
		p.among.free.set(p.index, taken)
	}
	return true
}

// leave frees the seat of a span that ends, and returns its lane, or nil if it had none.
func (t *timeline) leave(s *labels.Span, b *bar) *lane {
	seat, ok := t.seats[s.ID]
	if !ok { // only in a damaged trace
		seat = t.takeSeat(s)
	}
	delete(t.seats, s.ID)
	p := seat.pile
	if p == nil {
		return nil
	}
	p.rows[seat.depth].freeFrom, p.end = b.end, max(p.end, b.end)
	p.open--
	if p.open == 0 {
		p.among.free.set(p.index, p.end)
	}
	return p.rows[seat.depth].lane
}

// appendLanes lists the rows of some piles from top to bottom.
func (ps *piles) appendLanes(lanes []*lane) []*lane {
	for _, p := range ps.all {
		for _, r := range p.rows {
			lanes = append(lanes, r.lane)
		}
		lanes = p.beside.appendLanes(lanes)
	}
	return lanes
}
