package store

import (
	"cmp"
	"slices"
	"sort"

	"github.com/timingview/timingview/labels"
	"github.com/timingview/timingview/timing/internal/wire"
)

// maxWindow is how many bytes of chunks are copied for one purpose.
const maxWindow = 4 * history

// spared has the entries that left the log while they were held, oldest first.
type spared struct {
	entries []entry
	size    int64
}

func (s *spared) add(e entry) {
	s.entries = append(s.entries, e)
	s.size += int64(e.used)
}

// dropReleased also drops the oldest of too many.
func (s *spared) dropReleased() {
	s.entries = slices.DeleteFunc(s.entries, func(e entry) bool {
		drop := !e.isHeld() || s.size > 2*maxWindow
		if drop {
			s.size -= int64(e.used)
		}
		return drop
	})
}

// folded bounds the ids in the entries that have left the log.
type folded struct {
	next labels.SpanID // above every span's

	// Of those with spans under remote parents, the highest parent and the highest newestID.
	parent, newestID labels.SpanID
}

func (f *folded) add(e *entry) {
	f.next = max(f.next, e.next)
	if e.links != nil && len(e.links.Remote) > 0 {
		f.parent, f.newestID = max(f.parent, slices.Max(e.links.Remote)), max(f.newestID, e.newestID)
	}
}

// mayBeUnder reports whether a part of a subtree may have been folded, given the entries
// that were found.
func (f *folded) mayBeUnder(top *Top, found []entry) bool {
	switch {
	case f.next > top.ID:
		return true
	case f.newestID < top.ID:
		return false // they were sealed before the top began
	}
	// A chunk's ids are reserved when it is opened, so a slow writer's span may have a lower
	// id than its parent.
	return f.parent >= top.ID ||
		slices.ContainsFunc(found, func(e entry) bool { return e.writer != top.Writer && f.parent >= e.first })
}

// A Top is a span whose subtree is wanted.
type Top struct {
	ID, Root      labels.SpanID
	Index         int // its depth or slot
	Writer, Track uint64
	InLane        bool
	// Shared says that it, or a later span of its writer, is the parent of spans that
	// only Links.Remote leads to.
	Shared   bool
	Readings wire.Readings
	Until    int64 // what open spans without a reading have run to
}

// A Subtree is a source. It holds the chunks that have a part of one span's subtree,
// and picks that out of them.
type Subtree struct {
	info    labels.Info
	top     Top
	start   *wire.Decoder // has the top open, if it began before entries
	entries []entry
	recent  []byte // in place of entries: events copied from an open chunk
	whole   bool
}

// RecentSubtree returns the subtree of a span, all of which is in one chunk of events.
func RecentSubtree(info labels.Info, top Top, events []byte) *Subtree {
	return &Subtree{info: info, top: top, recent: events, whole: true}
}

// Subtree returns the subtree of a span, whose chunks have been sealed.
func (s *Store) Subtree(info labels.Info, top Top) *Subtree {
	t := &Subtree{info: info, top: top}
	if !s.gather(t) {
		// Only what was folded knows the attributes of the top, and that it is open.
		s.lockFold()
		s.gather(t)
		t.start = s.decoder.CloneTrack(top.Track)
		s.unlockFold()
	}
	return t
}

// gather copies the subtree's chunks, and reports false if the first has been folded.
func (s *Store) gather(t *Subtree) (hasFirst bool) {
	s.mu.Lock()
	since := sort.Search(len(s.log), func(i int) bool { return s.log[i].newestID >= t.top.ID })
	t.entries, hasFirst = t.top.choose(s.spared.entries, s.log[since:])
	t.whole = hasFirst && (!t.top.Shared || !s.folded.mayBeUnder(&t.top, t.entries))
	s.copying++
	s.mu.Unlock()
	for size := sizeOf(t.entries); size > maxWindow; t.entries = t.entries[1:] {
		size -= int64(t.entries[0].used)
		t.whole = false
	}
	// The file may be overwritten meanwhile: a checksum tells if it was.
	for i, e := range t.entries {
		t.entries[i] = s.withOwnBytes(e)
	}
	copied := slices.DeleteFunc(t.entries, func(e entry) bool { return e.data == nil })
	t.entries, t.whole = copied, t.whole && len(copied) == len(t.entries)
	s.mu.Lock()
	defer s.mu.Unlock()
	s.copying--
	return hasFirst
}

// choose returns the entries that may have a part of the subtree, in order.
func (top *Top) choose(lists ...[]entry) (chosen []entry, hasFirst bool) {
	var others []*entry // that have spans under remote parents
	ended := false
	for _, list := range lists {
		for i := range list {
			switch e := &list[i]; {
			case e.writer == top.Writer && e.first <= top.ID && top.ID < e.next:
				chosen, hasFirst = append(chosen, *e), true
			case e.writer == top.Writer && e.first > top.ID && !ended && top.reaches(e):
				chosen = append(chosen, *e)
			default:
				ended = ended || e.writer == top.Writer && e.first > top.ID && !top.InLane
				if top.Shared && e.links != nil && len(e.links.Remote) > 0 {
					others = append(others, e)
				}
			}
		}
	}
	if len(others) > 0 {
		chosen = top.followRemote(chosen, others)
	}
	return chosen, hasFirst
}

// reaches reports whether a later chunk of the top's writer has a part of its subtree.
func (top *Top) reaches(e *entry) bool {
	if !top.InLane {
		return int(e.depth) > top.Index
	}
	if e.links == nil {
		return false
	}
	_, found := slices.BinarySearch(e.links.Under, top.ID)
	return found
}

// followRemote adds the entries that have spans under those of the chosen ones.
func (top *Top) followRemote(chosen []entry, others []*entry) []entry {
	byID := func(a, b entry) int { return cmp.Compare(a.first, b.first) }
	for searched := -1; searched < len(chosen); {
		slices.SortFunc(chosen, byID)
		searched = len(chosen)
		isChosen := func(id labels.SpanID) bool {
			after := sort.Search(searched, func(i int) bool { return chosen[i].first > id })
			if after == 0 || id >= chosen[after-1].next {
				return id == top.ID
			}
			return id >= top.ID || chosen[after-1].writer != top.Writer
		}
		others = slices.DeleteFunc(others, func(e *entry) bool {
			under := slices.ContainsFunc(e.links.Remote, isChosen)
			if under {
				chosen = append(chosen, *e)
			}
			return under
		})
	}
	slices.SortFunc(chosen, func(a, b entry) int { return cmp.Compare(a.number, b.number) })
	return chosen
}
