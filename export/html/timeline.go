package html

import (
	"cmp"
	"math"
	"slices"

	"github.com/timingview/timingview/internal/events"
	"github.com/timingview/timingview/labels"
)

const (
	// maxLanes bounds the rows of the whole timeline.
	maxLanes = 1 << 19
	// maxRescued is how many of the spans that found no row are drawn all the same.
	maxRescued = 10_000
	// maxTime keeps the difference of any two instants within an int64.
	maxTime = math.MaxInt64 / 4
)

// A timeline sorts spans and marks into lanes. Whenever it passes its budget it
// merges short neighbours, so its memory does not follow the number of spans.
type timeline struct {
	budget     budget
	run        *Run // of the events that are arriving
	tracks     []*track
	byID       map[uint64]*track
	recent     *track
	start, end int64 // start is above end while there is nothing
	lanes      []*lane
	bars       int
	attrBytes  int

	// These are of loose tracks: see requests.go.
	seats map[labels.SpanID]seat  // of the open spans
	tops  map[labels.SpanID]*pile // by the span that last started each

	grain    int64               // what has been merged is no longer than this
	bare     int64               // spans whose attributes were past the budget
	undrawn  int64               // spans and marks that found no row
	longest  events.Slowest[bar] // of those spans
	overflow *track              // where they end up; nil if there are none
}

// A track holds the lanes of one labels.Track.
type track struct {
	*labels.Track
	run        *Run
	start, end int64
	levels     []level // marks, then the spans that nest by depth
	piles      piles   // the spans of a loose track
	band       *band   // where the layout put it
}

// A level holds as many lanes as its bars need in order not to overlap.
type level struct {
	lanes []*lane
	free  firstFit
}

func newTimeline(b budget) timeline {
	b.lanes = cmp.Or(b.lanes, maxLanes)
	return timeline{
		budget: b, byID: map[uint64]*track{}, start: maxTime, end: -maxTime,
		seats: map[labels.SpanID]seat{}, tops: map[labels.SpanID]*pile{}, longest: events.Slowest[bar]{Limit: maxRescued},
	}
}

func confined(instant int64) int64 { return min(max(instant, -maxTime), maxTime) }

// setSpan fills b in place, since copying a bar would slow every span.
func (b *bar) setSpan(s *labels.Span) {
	start, wall := confined(s.Start), confined(max(s.Wall, 0))
	b.start, b.end, b.count, b.busy, b.longest = start, start+wall, 1, wall, wall
	b.cpu, b.path = s.CPU, s.Path
}

func (t *timeline) span(s *labels.Span, flags labels.Flags) {
	b := bar{flags: flags}
	b.setSpan(s)
	if len(s.Attrs) > 0 {
		if t.attrBytes+len(s.Attrs) <= t.budget.attrBytes {
			t.attrBytes += len(s.Attrs)
			b.attrs = s.Attrs
		} else {
			t.bare++
		}
	}
	k := t.trackOf(s.Track, b.start)
	var l *lane
	if s.Track.Loose {
		l = t.leave(s, &b)
	} else {
		l = t.lane(k, int(s.Depth)+1, &b)
	}
	if !t.add(k, l, &b) && t.longest.Admits(b.busy) {
		t.longest.Offer(b.busy, new(b)).attrs = slices.Clone(b.attrs)
	}
}

func (t *timeline) mark(m labels.Event, name int32) {
	at := confined(m.Time)
	b := bar{start: at, end: at, count: 1, cpu: labels.Unknown, path: labels.PathID(name)}
	k := t.trackOf(m.Track, at)
	t.add(k, t.lane(k, 0, &b), &b)
}

// add puts a bar in a lane of a track, and reports whether there was one.
func (t *timeline) add(k *track, l *lane, b *bar) bool {
	if k == nil || l == nil {
		t.undrawn++
		return false
	}
	l.add(b)
	k.start, k.end = min(k.start, b.start), max(k.end, b.end)
	t.start, t.end = min(t.start, b.start), max(t.end, b.end)
	t.bars++
	if t.bars > t.budget.bars+len(t.lanes) {
		t.coarsen()
	}
	return true
}

func (t *timeline) isFull() bool { return len(t.lanes) >= t.budget.lanes }

func (t *timeline) newLane() *lane {
	l := new(lane)
	t.lanes = append(t.lanes, l)
	return l
}

// trackOf returns a track, which is new if this is the time of its first event. It
// returns nil if there is no room for one.
func (t *timeline) trackOf(on *labels.Track, at int64) *track {
	if t.recent != nil && t.recent.Track == on {
		return t.recent
	}
	k := t.byID[on.ID]
	switch {
	case k == nil && t.isFull():
		return nil
	case k == nil:
		k = &track{Track: on, run: t.run, start: at, end: at}
		t.byID[on.ID], t.tracks = k, append(t.tracks, k)
	case k.Name == "":
		// Marks that a source kept from long ago know only their track's id.
		k.Track = on
	}
	t.recent = k
	return k
}

// lane reserves room for b in the first lane of a level that has it. It returns nil
// if there is none.
func (t *timeline) lane(k *track, depth int, b *bar) *lane {
	if k == nil || depth >= len(k.levels) && t.isFull() {
		return nil
	}
	if missing := depth + 1 - len(k.levels); missing > 0 {
		k.levels = append(k.levels, make([]level, missing)...)
	}
	lv := &k.levels[depth]
	i := lv.free.find(b.start)
	if i == len(lv.lanes) {
		if t.isFull() {
			return nil
		}
		lv.lanes = append(lv.lanes, t.newLane())
	}
	lv.free.set(i, b.end)
	return lv.lanes[i]
}

// rescue draws the longest of the spans that found no row, on a track of their own.
func (t *timeline) rescue() {
	bars := t.longest.Sorted()
	if len(bars) == 0 {
		return
	}
	slices.SortStableFunc(bars, func(a, b bar) int { return cmp.Compare(a.start, b.start) })
	t.budget.lanes, t.undrawn = len(t.lanes)+len(bars), t.undrawn-int64(len(bars))
	t.overflow = &track{Track: &labels.Track{Name: "(longest of the rest)"}, start: bars[0].start, end: bars[0].end}
	t.tracks = append(t.tracks, t.overflow)
	for i := range bars {
		t.add(t.overflow, t.lane(t.overflow, 1, &bars[i]), &bars[i])
	}
}

// coarsen merges bars until half of the budget is free, which keeps its cost
// linear over the whole trace. It ends at the latest when each lane is one bar.
func (t *timeline) coarsen() {
	grain := max(t.grain, (t.end-t.start)/int64(t.budget.bars), 2*t.medianPair(), 1)
	for ; t.bars > t.budget.bars/2+len(t.lanes); grain += min(grain, math.MaxInt64-grain) {
		t.grain, t.bars = grain, 0
		for _, l := range t.lanes {
			var merged lane
			t.bars += l.appendTo(&merged, grain)
			*l = merged
		}
	}
}

// medianPair returns the median length of two neighbours, in a sample of the blocks, or 0.
// A grain of that merges only half of them, so coarsen starts at twice as much.
func (t *timeline) medianPair() int64 {
	const sampledBlocks = 500
	var lengths []int64
	every, seen := t.bars/blockBars/sampledBlocks+1, 0
	for _, l := range t.lanes {
		for i := range l.blocks {
			seen++
			if seen%every == 0 {
				lengths = l.blocks[i].appendPairs(lengths)
			}
		}
	}
	if len(lengths) == 0 {
		return 0
	}
	slices.Sort(lengths)
	return lengths[len(lengths)/2]
}
