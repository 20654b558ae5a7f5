package html

import (
	"cmp"
	"container/heap"
	"slices"
)

// A band is a named group of rows on the timeline. Tracks of one name that
// follow each other in time share a band, so that a program that opens workers
// for every cycle shows its workers, and not a staircase of tracks.
type band struct {
	Name     string `json:"name"`
	Tracks   int    `json:"tracks"`
	Thread   int64  `json:"thread,omitempty"`
	MarkRows int    `json:"markRows"` // these come first
	Rows     int    `json:"rows"`

	index  int
	end    int64
	levels []level
}

// A row is a lane, and whether its bars are marks.
type row struct {
	*lane
	marks bool
}

// layout moves the lanes of t's tracks into bands, and lists their rows from
// top to bottom. The Go collector's come first, since it holds up all others.
// The rest are in order of their first span, namesakes together.
func (t *timeline) layout() ([]*band, []row) {
	slices.SortStableFunc(t.tracks, func(a, b *track) int { return cmp.Compare(a.start, b.start) })
	names := []string{"GC", "GC pauses", "GC assists", "GC sweeps"}
	byName := map[string][]*track{}
	for _, name := range names {
		byName[name] = []*track{}
	}
	for _, k := range t.tracks {
		if byName[k.Name] == nil {
			names = append(names, k.Name)
		}
		byName[k.Name] = append(byName[k.Name], k)
	}
	bands := []*band{}
	for _, name := range names {
		var free byEnd
		for _, k := range byName[name] {
			if len(free) == 0 || free[0].end > k.start {
				b := &band{Name: shown(name), Thread: k.Thread, index: len(bands), end: k.start}
				bands = append(bands, b)
				heap.Push(&free, b)
			}
			free[0].take(k)
			heap.Fix(&free, 0)
		}
	}
	rows := make([]row, 0, t.lanes)
	for _, b := range bands {
		for depth, lv := range b.levels {
			for i := range lv.lanes {
				rows = append(rows, row{&lv.lanes[i], depth == 0})
			}
			b.Rows += len(lv.lanes)
		}
		b.MarkRows = len(b.levels[0].lanes)
	}
	return bands, rows
}

// take moves the lanes of a track that starts after b's end into b.
func (b *band) take(k *track) {
	for depth, from := range k.levels {
		if depth == len(b.levels) {
			b.levels = append(b.levels, level{})
		}
		into := &b.levels[depth]
		for i := range from.lanes {
			if i == len(into.lanes) {
				into.lanes = append(into.lanes, from.lanes[i])
			} else {
				from.lanes[i].appendTo(&into.lanes[i], -1)
			}
		}
	}
	if b.Thread != k.Thread {
		b.Thread = 0
	}
	b.Tracks++
	b.end, k.band, k.levels = k.end, b.index, nil
}

// byEnd is a heap of bands, with the one that ends first on top.
type byEnd []*band

func (h byEnd) Len() int           { return len(h) }
func (h byEnd) Less(i, j int) bool { return h[i].end < h[j].end }
func (h byEnd) Swap(i, j int)      { h[i], h[j] = h[j], h[i] }
func (h *byEnd) Push(b any)        { *h = append(*h, b.(*band)) }
func (h *byEnd) Pop() any          { panic("bands are never removed") }
