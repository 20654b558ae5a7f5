package chrometrace

import (
	"math"
	"slices"
	"time"

	"github.com/timingview/timingview/labels"
)

// This file nests spans by their times. Tools round a span's start and its length
// apart, and some put several tasks on one thread, so spans often overlap. The rules:
//
//  1. Every span keeps the times that the file gives it.
//  2. Its parent is the shortest span that is no shorter and holds it, give or take
//     its slack at either end. Without that, 1 ns of rounding would move a subtree.
//  3. A parent's self time is what none of its children covers. So siblings may
//     overlap by any amount, and no time is taken off twice.
//  4. Of two siblings that overlap by more than slack, the shorter goes to a loose
//     track, with its children. That changes no sum.

// A nester holds what nesting one list needs. Spans are known by their place in it.
type nester struct {
	*builder
	ids     []eventID
	parents []int32
	// holders lists the spans that may yet get children. Each ends no later than the
	// one before it, and is no longer.
	holders []holder
	// unit is what times were rounded to, or 0 until two spans cross.
	unit int64
	// moves is how many holders may still be moved to make room for a longer span. It
	// keeps thousands of spans that all cross each other from taking quadratic time.
	moves int
}

type holder struct {
	start, end int64
	place      int32
	// The earliest start among it and its descendants, and the earliest end among it
	// and its ancestors. Slack counts from these, or a row of tasks that each begin a
	// moment later would be taken for a deep recursion.
	firstStart, firstEnd int64
}

const (
	noParent     = -1
	movesPerSpan = 8
)

func (h holder) length() int64 { return h.end - h.start }
func (e *event) length() int64 { return e.end - e.start }

// nest gives each of ids, which are in order of start, its depth, and moves it
// behind its parent.
func (b *builder) nest(ids []eventID) {
	b.sortTies(ids)
	n := &b.nester
	*n = nester{builder: b, ids: ids, parents: slices.Grow(n.parents[:0], len(ids)), holders: n.holders[:0]}
	for place := range ids {
		n.add(int32(place))
	}
	if n.unit != 0 {
		n.walk()
	}
}

func (n *nester) at(place int32) *event { return n.events.at(n.ids[place]) }

// slack is how far rounding may have moved one of e's ends against another span's. A
// length may also be from another clock than its start, and drift. Slack is under half
// of the span, so that a parent holds most of it.
func (e *event) slack(unit int64) int64 {
	slack := 2 * unit
	if e.kind == complete {
		slack = max(slack, e.length()/1000)
	}
	return min(slack, (e.length()-1)/2)
}

func shorterOf(a, b *event) *event {
	if a.length() < b.length() {
		return a
	}
	return b
}

// roundingUnit is a microsecond, the format's own unit, unless all times are whole
// milliseconds.
func (b *builder) roundingUnit(ids []eventID) int64 {
	const milli = int64(time.Millisecond)
	for _, id := range ids {
		if e := b.events.at(id); e.start%milli != 0 || e.end%milli != 0 {
			return int64(time.Microsecond)
		}
	}
	return milli
}

// add finds a span's parent. The depth that it sets holds only if no spans cross.
func (n *nester) add(place int32) {
	e := n.at(place)
	n.moves += movesPerSpan
	for len(n.holders) > 0 && n.holders[len(n.holders)-1].end <= e.start {
		n.holders = n.holders[:len(n.holders)-1]
	}
	e.depth = uint16(min(len(n.holders), maxDepth))
	parent := holder{end: math.MaxInt64, place: noParent, firstEnd: math.MaxInt64}
	if len(n.holders) > 0 {
		parent = n.holders[len(n.holders)-1]
	}
	if e.end > parent.end && e.kind == unclosed {
		e.end, e.flags = parent.end, e.flags&^labels.Open|labels.Forced
	}
	span := holder{e.start, e.end, place, e.start, min(e.end, parent.firstEnd)}
	if e.end > parent.end {
		n.addCrossing(span)
		return
	}
	n.parents = append(n.parents, parent.place)
	if e.kind != mark {
		n.holders = append(n.holders, span)
	}
}

// addCrossing is add for a span that begins inside some holders and outlasts them.
func (n *nester) addCrossing(span holder) {
	if n.unit == 0 {
		n.unit = n.roundingUnit(n.ids)
	}
	// Those that are shorter stay. They may be its children, and have begun early.
	longer := len(n.holders)
	for longer > 0 && n.holders[longer-1].length() < span.length() {
		longer--
	}
	shorter := n.holders[longer:]
	shorter = shorter[max(len(shorter)-n.moves, 0):]
	n.moves -= len(shorter)
	for _, h := range shorter {
		parent := &n.parents[h.place]
		isHeld := span.start-h.firstStart <= n.at(h.place).slack(n.unit)
		if isHeld && (*parent == noParent || n.at(*parent).length() > span.length()) {
			*parent, span.firstStart = span.place, min(span.firstStart, h.firstStart)
		}
	}

	// The others go, since the span holds all that they still could. One of them may
	// be its parent, and end early.
	parent, slack := int32(noParent), n.at(span.place).slack(n.unit)
	span.firstEnd = span.end
	for _, h := range slices.Backward(n.holders[:longer]) {
		if parent == noParent && (h.end >= span.end || span.end-h.firstEnd <= slack) {
			parent, span.firstEnd = h.place, min(span.end, h.firstEnd)
		}
		if h.end >= span.end {
			break
		}
		longer--
	}
	n.parents = append(n.parents, parent)
	n.holders = slices.Insert(append(n.holders[:longer], shorter...), longer, span)
}

// A family is a span whose children are being walked.
type family struct {
	next int32 // the child to visit
	// From here to the span's end, none of the children so far covers it.
	uncovered, end int64
	previous       *event // the latest child that stays on the track
}

// walk puts the list in the order of the tree, and applies rules 3 and 4.
func (n *nester) walk() {
	const none = -1
	firstRoot := int32(none)
	firstChild, nextSibling := slices.Repeat([]int32{none}, len(n.ids)), n.parents
	for place, parent := range slices.Backward(n.parents) {
		first := &firstRoot
		if parent != noParent {
			first = &firstChild[parent]
		}
		nextSibling[place], *first = *first, int32(place)
	}

	ordered := slices.Grow(n.merging[:0], len(n.ids))
	families := []family{{next: firstRoot, uncovered: math.MinInt64, end: math.MaxInt64}}
	for len(families) > 0 {
		f := &families[len(families)-1]
		place := f.next
		if place == none {
			families = families[:len(families)-1]
			continue
		}
		f.next = nextSibling[place]
		e := n.at(place)
		e.depth = uint16(min(len(families)-1, maxDepth))
		ordered = append(ordered, n.ids[place])
		if e.length() > 0 {
			n.fit(f, n.ids[place])
			families = append(families, family{next: firstChild[place], uncovered: e.start, end: e.end})
		}
	}
	copy(n.ids, ordered)
	n.merging = ordered
}

// fit adds the next child to a family.
func (n *nester) fit(f *family, id eventID) {
	e := n.events.at(id)
	covers := max(min(e.end, f.end)-max(e.start, f.uncovered), 0)
	f.uncovered = max(f.uncovered, e.end)
	n.excess.set(id, e.length()-covers)

	previous := f.previous
	f.previous = e
	if covers == e.length() {
		return
	}
	if previous == nil || previous.end-e.start <= shorterOf(previous, e).slack(n.unit) {
		n.rounded++
		return
	}
	shorter := shorterOf(previous, e)
	if shorter == e {
		f.previous = previous
	}
	shorter.kind = overlap
	n.overlaps.set(shorter.label, n.overlaps.get(shorter.label)+1)
}

func (b *builder) noteOverlaps() {
	b.notes.Count(noteRounding, "", b.rounded)
	for label := range uint32(len(b.labels)) {
		b.notes.Count(noteOverlap, b.name(label), b.overlaps.get(label))
	}
}
