package html

import (
	"math"

	"github.com/timingview/timingview/labels"
)

const (
	// maxLanes bounds the rows of the whole timeline.
	maxLanes = 1 << 19
	// maxOverlap bounds the rows that overlapping spans take at one depth.
	maxOverlap = 256
	// maxTime keeps the difference of any two instants within an int64.
	maxTime = math.MaxInt64 / 4
)

// A timeline sorts spans and marks into lanes. Whenever it passes its budget it
// merges short neighbours, so its memory does not follow the number of spans.
type timeline struct {
	budget     budget
	tracks     []*track
	byID       map[uint64]*track
	recent     *track
	start, end int64 // start is above end while there is nothing
	lanes      int
	bars       int
	attrBytes  int

	grain   int64 // what has been merged is no longer than this
	undrawn int64 // spans and marks past maxLanes or maxOverlap
	bare    int64 // spans whose attributes were past the budget
}

// A track holds the lanes of one labels.Track.
type track struct {
	*labels.Track
	start, end int64
	levels     []level // marks, then spans by depth
	band       int     // where the layout put it
}

// A level holds as many lanes as its bars need in order not to overlap.
type level struct {
	lanes []lane
	ends  []int64 // of each lane's last bar, side by side for a quick search
}

func newTimeline(b budget) timeline {
	return timeline{budget: b, byID: map[uint64]*track{}, start: maxTime, end: -maxTime}
}

func (t *timeline) span(s *labels.Span, depth int) {
	start := min(max(s.Start, -maxTime), maxTime)
	wall := min(max(s.Wall, 0), maxTime)
	b := bar{
		start: start, end: start + wall, count: 1, busy: wall, longest: wall,
		cpu: s.CPU, path: s.Path, flags: s.Flags & (labels.Open | labels.Forced),
	}
	if len(s.Attrs) > 0 {
		if t.attrBytes+len(s.Attrs) <= t.budget.attrBytes {
			t.attrBytes += len(s.Attrs)
			b.attrs = s.Attrs
		} else {
			t.bare++
		}
	}
	t.add(s.Track, depth+1, &b)
}

func (t *timeline) mark(m labels.Event, name int32) {
	at := min(max(m.Time, -maxTime), maxTime)
	t.add(m.Track, 0, &bar{start: at, end: at, count: 1, cpu: labels.Unknown, path: labels.PathID(name)})
}

func (t *timeline) add(on *labels.Track, level int, b *bar) {
	l := t.lane(on, level, b)
	if l == nil {
		t.undrawn++
		return
	}
	l.add(b)
	t.recent.start, t.recent.end = min(t.recent.start, b.start), max(t.recent.end, b.end)
	t.start, t.end = min(t.start, b.start), max(t.end, b.end)
	t.bars++
	if t.bars > t.budget.bars+t.lanes {
		t.coarsen()
	}
}

// lane reserves room for b in the first lane that has it, and makes its track
// the recent one. It returns nil past a cap.
func (t *timeline) lane(on *labels.Track, depth int, b *bar) *lane {
	if t.recent == nil || t.recent.Track != on {
		t.recent = t.byID[on.ID]
		if t.recent == nil {
			if t.lanes >= maxLanes {
				return nil
			}
			t.recent = &track{Track: on, start: b.start, end: b.end}
			t.byID[on.ID] = t.recent
			t.tracks = append(t.tracks, t.recent)
		} else if t.recent.Name == "" {
			// Marks that a source kept from long ago know only their track's id.
			t.recent.Track = on
		}
	}
	k := t.recent
	if missing := depth + 1 - len(k.levels); missing > 0 {
		if t.lanes >= maxLanes {
			return nil
		}
		k.levels = append(k.levels, make([]level, missing)...)
	}
	lv := &k.levels[depth]
	for i, end := range lv.ends {
		if end <= b.start {
			lv.ends[i] = b.end
			return &lv.lanes[i]
		}
	}
	if len(lv.lanes) == maxOverlap || t.lanes >= maxLanes {
		return nil
	}
	t.lanes++
	lv.lanes, lv.ends = append(lv.lanes, lane{}), append(lv.ends, b.end)
	return &lv.lanes[len(lv.lanes)-1]
}

// coarsen merges bars until half of the budget is free, which keeps its cost
// linear over the whole trace. It ends at the latest when each lane is one bar.
func (t *timeline) coarsen() {
	grain := max(t.grain, (t.end-t.start)/int64(t.budget.bars), 1)
	for ; t.bars > t.budget.bars/2+t.lanes; grain += min(grain, math.MaxInt64-grain) {
		t.grain, t.bars = grain, 0
		for _, k := range t.tracks {
			for _, lv := range k.levels {
				for i := range lv.lanes {
					var merged lane
					t.bars += lv.lanes[i].appendTo(&merged, grain)
					lv.lanes[i] = merged
				}
			}
		}
	}
}
