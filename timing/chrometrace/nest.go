package chrometrace

import (
	"cmp"
	"fmt"
	"slices"
	"sort"

	"github.com/timingview/timingview/labels"
)

// arrange leaves a thread's list with whole spans and marks only, each after
// the spans that enclose it, and gives each its depth.
func (b *builder) arrange(th *thread) error {
	b.sortByStart(th.events)
	last := b.last
	if th.async {
		last = max(last, b.lastAsync)
		b.sortByGroup(th.events)
	}
	rest := th.events
	th.events = th.events[:0]
	for len(rest) > 0 {
		n := len(rest)
		if th.async {
			n = b.groupLen(rest)
		}
		ids, nested := b.pair(rest[:n], last)
		if !nested {
			b.nest(ids)
		}
		for _, id := range ids {
			if e := b.events.at(id); e.depth == maxDepth && e.kind != mark {
				return fmt.Errorf("spans are nested more than %d deep, at %.80q", maxDepth, b.name(e.label))
			}
			if b.cpu.get(id).or(0) < 0 {
				b.cpu.set(id, optional{})
				b.note(noteNegativeCPU, b.name(b.events.at(id).label), 1)
			}
		}
		th.events, rest = append(th.events, ids...), rest[n:]
	}
	return nil
}

// sortByStart is a stable merge sort. A thread's events are nearly in order, so
// most merges touch little; the library's stable sort would be as quick on
// those, but several times slower on a shuffled file.
func (b *builder) sortByStart(ids []eventID) {
	if len(ids) < 2 {
		return
	}
	middle := len(ids) / 2
	b.sortByStart(ids[:middle])
	b.sortByStart(ids[middle:])
	start := func(id eventID) int64 { return b.events.at(id).start }
	out := middle
	for first := start(ids[middle]); out > 0 && start(ids[out-1]) > first; {
		out--
	}
	b.merging = append(b.merging[:0], ids[out:middle]...)
	for left, right := b.merging, ids[middle:]; len(left) > 0; out++ {
		if len(right) > 0 && start(right[0]) < start(left[0]) {
			ids[out], right = right[0], right[1:]
		} else {
			ids[out], left = left[0], left[1:]
		}
	}
}

// sortByGroup brings the events of each async id together, and keeps the ids in
// order of first appearance.
func (b *builder) sortByGroup(ids []eventID) {
	ranks := map[uint64]uint64{}
	for _, id := range ids {
		hash := b.groups.get(id)
		if ranks[hash] == 0 {
			ranks[hash] = uint64(len(ranks) + 1)
		}
		b.groups.set(id, ranks[hash])
	}
	slices.SortStableFunc(ids, func(x, y eventID) int { return cmp.Compare(b.groups.get(x), b.groups.get(y)) })
}

func (b *builder) groupLen(ids []eventID) int {
	n := 1
	for n < len(ids) && b.groups.get(ids[n]) == b.groups.get(ids[0]) {
		n++
	}
	return n
}

// nest works out depths from containment, for ids in order of start. A span
// that starts inside another and outlasts it keeps its whole length, and
// becomes an overlap under the innermost span that does contain it.
func (b *builder) nest(ids []eventID) {
	b.sortTies(ids)
	ends := b.enclosingEnds[:0]
	for _, id := range ids {
		e := b.events.at(id)
		for len(ends) > 0 && ends[len(ends)-1] <= e.start {
			ends = ends[:len(ends)-1]
		}
		e.depth = uint16(min(len(ends), maxDepth))
		if len(ends) > 0 && e.end > ends[len(ends)-1] {
			if e.kind != unclosed {
				e.kind = overlap
				e.depth = uint16(sort.Search(int(e.depth), func(i int) bool { return ends[i] < e.end }))
				b.note(noteOverlap, b.name(e.label), 1)
				continue
			}
			e.end, e.flags = ends[len(ends)-1], e.flags&^labels.Open|labels.Forced
		}
		if e.kind != mark {
			ends = append(ends, e.end)
		}
	}
	b.enclosingEnds = ends
}

// sortTies puts the outer first among events that start together. It is stable,
// so the file's order has the last word.
func (b *builder) sortTies(ids []eventID) {
	outerFirst := func(x, y eventID) int {
		ex, ey := b.events.at(x), b.events.at(y)
		return cmp.Or(cmp.Compare(ey.end, ex.end), cmp.Compare(ex.kind.rank(), ey.kind.rank()))
	}
	for len(ids) > 0 {
		n, start := 1, b.events.at(ids[0]).start
		for n < len(ids) && b.events.at(ids[n]).start == start {
			n++
		}
		if n > 1 {
			slices.SortStableFunc(ids[:n], outerFirst)
		}
		ids = ids[n:]
	}
}

func (k kind) rank() kind {
	if k == unclosed {
		return begin
	}
	return k
}
