package html

import (
	"cmp"
	"container/heap"
	"slices"

	"github.com/timingview/timingview/labels"
)

// A band is a named group of rows on the timeline. Tracks of one name and run that
// follow each other in time share a band, so that a program that opens workers
// for every cycle shows its workers, and not a staircase of tracks.
type band struct {
	Name     string `json:"name"`
	Run      string `json:"run,omitempty"`
	Tracks   int    `json:"tracks"`
	Thread   int64  `json:"thread,omitempty"`
	MarkRows int    `json:"markRows"` // these come first
	Rows     int    `json:"rows"`

	firstRow int
	end      int64
	levels   [][]*lane
}

// A row is a lane, and whether its bars are marks.
type row struct {
	*lane
	marks bool
}

// collectorTracks come first, since the Go collector holds up all others.
var collectorTracks = []string{"GC", "GC pauses", "GC assists", "GC sweeps"}

// namesakes groups t's tracks by run and name. But for the collector's, the groups of a
// run are in order of their first span.
func (t *timeline) namesakes() (groups [][]*track) {
	slices.SortStableFunc(t.tracks, func(a, b *track) int { return cmp.Compare(a.start, b.start) })
	type key struct {
		run  *Run
		name string
	}
	index, runOrder := map[key]int{}, map[*Run]int{}
	for _, k := range t.tracks {
		i, ok := index[key{k.run, k.Name}]
		if !ok {
			i, groups = len(groups), append(groups, nil)
			index[key{k.run, k.Name}] = i
		}
		groups[i] = append(groups[i], k)
		if runOrder[k.run] == 0 {
			runOrder[k.run] = len(runOrder) + 1
		}
	}
	rank := func(k *track) int {
		if i := slices.Index(collectorTracks, k.Name); i >= 0 {
			return i
		}
		return len(collectorTracks)
	}
	slices.SortStableFunc(groups, func(a, b []*track) int {
		return cmp.Or(runOrder[a[0].run]-runOrder[b[0].run], rank(a[0])-rank(b[0]))
	})
	return groups
}

// layout moves the lanes of t's tracks into bands, and lists their rows from
// top to bottom.
func (t *timeline) layout() ([]*band, []row) {
	t.rescue()
	bands := []*band{}
	for _, group := range t.namesakes() {
		var free byEnd
		for _, k := range group {
			if len(free) == 0 || free[0].end > k.start {
				b := &band{Name: shown(k.Name), Thread: k.Thread, end: k.start}
				if k.run != nil {
					b.Run = shown(k.run.Name)
				}
				bands = append(bands, b)
				heap.Push(&free, b)
			}
			free[0].take(k)
			heap.Fix(&free, 0)
		}
	}
	rows := make([]row, 0, len(t.lanes))
	for _, b := range bands {
		b.firstRow = len(rows)
		for depth, lanes := range b.levels {
			for _, l := range lanes {
				rows = append(rows, row{l, depth == 0})
			}
		}
		b.Rows, b.MarkRows = len(rows)-b.firstRow, len(b.levels[0])
	}
	t.lanes, t.seats, t.tops = nil, nil, nil
	return bands, rows
}

// take moves the lanes of a track that starts after b's end into b.
func (b *band) take(k *track) {
	for depth, lv := range k.levels {
		b.takeLevel(depth, lv.lanes)
	}
	b.takeLevel(1, k.piles.appendLanes(nil))
	if b.Thread != k.Thread {
		b.Thread = 0
	}
	b.Tracks++
	b.end, k.band, k.levels, k.piles = k.end, b, nil, piles{}
}

func (b *band) takeLevel(depth int, lanes []*lane) {
	for len(b.levels) <= depth {
		b.levels = append(b.levels, nil)
	}
	for i, l := range lanes {
		if i == len(b.levels[depth]) {
			b.levels[depth] = append(b.levels[depth], l)
		} else {
			l.appendTo(b.levels[depth][i], -1)
		}
	}
}

// rowOf returns the row in which a span is drawn, by itself or in a cluster; or -1.
func (p *page) rowOf(want *bar, on *labels.Track) int {
	merged := -1
	for _, k := range []*track{p.timeline.byID[on.ID], p.timeline.overflow} {
		if k == nil {
			continue
		}
		for row := k.band.firstRow + k.band.MarkRows; row < k.band.firstRow+k.band.Rows; row++ {
			found := false
			p.rows[row].between(want.start, want.start, -1, func(b *bar) {
				found = found || b.count == 1 && b.start == want.start && b.end == want.end && b.path == want.path
				// Of the clusters around it, one with its path is likeliest its own.
				if b.count > 1 && b.end >= want.end && b.longest >= want.busy && (merged < 0 || b.path == want.path) {
					merged = row
				}
			})
			if found {
				return row
			}
		}
	}
	return merged
}

// byEnd is a heap of bands, with the one that ends first on top.
type byEnd []*band

func (h byEnd) Len() int           { return len(h) }
func (h byEnd) Less(i, j int) bool { return h[i].end < h[j].end }
func (h byEnd) Swap(i, j int)      { h[i], h[j] = h[j], h[i] }
func (h *byEnd) Push(b any)        { *h = append(*h, b.(*band)) }
func (h *byEnd) Pop() any          { panic("bands are never removed") }
