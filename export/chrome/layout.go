package chrome

import (
	"cmp"
	"math"
	"slices"

	"github.com/timingview/timingview/internal/events"
	"github.com/timingview/timingview/labels"
)

// On a thread, spans must nest. Those of loose tracks need not, so a layout spreads
// them over rows, each of which becomes a thread:
//
//   - A span goes under its parent, on that one's row, if it fits there.
//   - Otherwise it goes to a side row of its request, which viewers list next to it.
//   - A span without a loose parent starts a request, on the first main row that is
//     free among those of its track's name.

// maxRows bounds the main rows of one name, and again their side rows. Further rows
// are async events, which Perfetto lays out by itself and speedscope skips.
const maxRows = 256

// Where one goroutine hands work to another, the next span often begins just before
// the last one ends. It stays in its request's row, and is drawn from that end on, if
// that takes no more than one part in handOver off it.
const handOver = 20

// A layout knows spans by their number in the order of Begin, which is the same in
// each replay.
type layout struct {
	spans placements
	pools []*pool
	rows  []*row

	// These serve only while the source is read.
	open       events.OpenSpans[int32]
	poolNamed  map[string]int32
	farParents []farParent
}

const none = -1

type placement struct {
	id         labels.SpanID
	start, end int64
	path       labels.PathID
	parent     int32 // none unless it is loose too
	pool, row  int32
	// The turns of its two events among those of its row.
	beginTurn, endTurn uint32
}

// placements is a list that grows without copying, since it may have millions.
type placements struct {
	blocks [][]placement
	count  int32
}

const blockSize = 512

func (ps *placements) at(number int32) *placement {
	return &ps.blocks[number/blockSize][number%blockSize]
}

func (ps *placements) add(p placement) {
	if ps.count%blockSize == 0 {
		ps.blocks = append(ps.blocks, make([]placement, blockSize))
	}
	*ps.at(ps.count) = p
	ps.count++
}

// A farParent was not open when its child began.
type farParent struct {
	id    labels.SpanID
	child int32
}

// A pool holds the rows of the loose tracks of one name.
type pool struct {
	name     string
	main     rowList
	sideRows int
}

type rowList struct {
	rows   []int32
	freeAt []int64
	// Async rows may be too many to search, so only the first is tried, and goes to the back.
	async []int32
}

type row struct {
	async bool
	main  int32   // the main row that it is, or is a side row of
	sides rowList // of a main row
	pool  *pool
	open  []int32
	turns uint32
}

func (l *layout) Begin(s *labels.Span) {
	if l.open.Find(s.Track, s.ID) != nil {
		return // only in a damaged trace
	}
	number := l.spans.count
	p := placement{id: s.ID, start: s.Start, path: s.Path, parent: none, pool: l.poolOf(s.Track), row: none}
	if parent := l.open.Find(s.Track, s.Parent); parent != nil {
		p.parent = *parent
	} else if s.Parent != 0 {
		l.farParents = append(l.farParents, farParent{s.Parent, number})
	}
	l.spans.add(p)
	l.open.Push(s, number)
}

func (l *layout) End(s *labels.Span) {
	if number := l.open.Pop(s); number != nil {
		l.spans.at(*number).end = l.spans.at(*number).start + s.Wall
	}
}

func (l *layout) poolOf(t *labels.Track) int32 {
	number, ok := l.poolNamed[t.Name]
	if !ok {
		number = int32(len(l.pools))
		l.poolNamed[t.Name], l.pools = number, append(l.pools, &pool{name: t.Name})
	}
	return number
}

// arrange places every span, once all have been read.
func (l *layout) arrange() {
	l.findFarParents()
	order := make([]int32, l.spans.count)
	for i := range order {
		order[i] = int32(i)
	}
	slices.SortFunc(order, func(x, y int32) int {
		a, b := l.spans.at(x), l.spans.at(y)
		if a.start != b.start {
			return cmp.Compare(a.start, b.start)
		}
		// A parent's path is lower than its children's.
		return cmp.Or(cmp.Compare(b.end, a.end), cmp.Compare(a.path, b.path), cmp.Compare(x, y))
	})
	for _, number := range order {
		p := l.spans.at(number)
		p.row = l.chooseRow(p)
		r := l.rows[p.row]
		p.beginTurn, r.turns, r.open = r.turns, r.turns+1, append(r.open, number)
	}
	for _, r := range l.rows {
		l.endSpans(r, math.MaxInt64, none)
	}
}

func (l *layout) findFarParents() {
	if len(l.farParents) == 0 {
		return
	}
	numbers := map[labels.SpanID]int32{}
	for _, far := range l.farParents {
		numbers[far.id] = none
	}
	for i := range l.spans.count {
		if _, wanted := numbers[l.spans.at(i).id]; wanted {
			numbers[l.spans.at(i).id] = i
		}
	}
	for _, far := range l.farParents {
		l.spans.at(far.child).parent = numbers[far.id]
	}
	l.farParents = nil
}

// endSpans ends the spans of a row that are over by now, short of one that is kept.
func (l *layout) endSpans(r *row, now int64, keep int32) {
	for len(r.open) > 0 {
		top := r.open[len(r.open)-1]
		if top == keep || l.spans.at(top).end > now {
			return
		}
		l.spans.at(top).endTurn, r.turns, r.open = r.turns, r.turns+1, r.open[:len(r.open)-1]
	}
}

func (l *layout) chooseRow(p *placement) int32 {
	if p.parent == none || l.spans.at(p.parent).row == none {
		pool := l.pools[p.pool]
		return l.freeRow(&pool.main, p, row{main: int32(len(l.rows)), pool: pool, async: len(pool.main.rows) == maxRows})
	}
	parent := l.spans.at(p.parent)
	r := l.rows[parent.row]
	if latestStart := p.start + (p.end-p.start)/handOver; p.end <= parent.end && l.hasRoom(r, parent, latestStart) {
		l.endSpans(r, latestStart, p.parent)
		return parent.row
	}
	main := l.rows[r.main]
	return l.freeRow(&main.sides, p, row{main: r.main, pool: main.pool, async: main.async || main.pool.sideRows == maxRows})
}

// hasRoom reports whether a span of a row is open, and has no child there after some time.
func (l *layout) hasRoom(r *row, parent *placement, after int64) bool {
	depth, isOpen := slices.BinarySearchFunc(r.open, parent.beginTurn, func(number int32, turn uint32) int {
		return cmp.Compare(l.spans.at(number).beginTurn, turn)
	})
	switch {
	case !isOpen, r.async && depth+1 == perfettoDepth:
		return false
	case depth+1 == len(r.open):
		return true
	}
	return l.spans.at(r.open[depth+1]).end <= after
}

// freeRow returns the first row of a list that is free for a span, or else adds spare.
func (l *layout) freeRow(list *rowList, p *placement, spare row) int32 {
	for i, freeAt := range list.freeAt {
		if freeAt <= p.start {
			list.freeAt[i] = p.end
			l.endSpans(l.rows[list.rows[i]], p.start, none)
			return list.rows[i]
		}
	}
	if len(list.async) > 0 {
		number := list.async[0]
		list.async = append(list.async[1:], number)
		if r := l.rows[number]; len(r.open) == 0 || l.spans.at(r.open[0]).end <= p.start {
			l.endSpans(r, p.start, none)
			return number
		}
	}
	number := int32(len(l.rows))
	l.rows = append(l.rows, new(spare))
	if spare.async {
		list.async = append(list.async, number)
		return number
	}
	list.rows, list.freeAt = append(list.rows, number), append(list.freeAt, p.end)
	if spare.main != number {
		spare.pool.sideRows++
	}
	return number
}
