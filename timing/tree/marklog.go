package tree

import (
	"maps"
	"slices"

	"github.com/timingview/timingview/labels"
)

// MaxMarks is how many marks a fold keeps one by one, at 16 bytes each. Later
// ones are still counted, and their names refuse to be paired.
const MaxMarks = 1 << 22

const marksPerBlock = 1 << 12

type mark struct {
	time  int64
	track uint32 // the low bits of its id
	label labels.PathID
}

// markSums is what is known of one name however many marks it has.
type markSums struct {
	count, dropped int64
	last           int64
}

// markLog holds marks in blocks that are only ever appended to, so that a copy
// can share them.
type markLog struct {
	blocks [][]mark
	kept   int
	sums   map[labels.PathID]*markSums
}

func (l *markLog) add(m *labels.Mark, all bool) {
	sums := l.sums[m.Label]
	if sums == nil {
		if l.sums == nil {
			l.sums = map[labels.PathID]*markSums{}
		}
		sums = &markSums{last: m.Time}
		l.sums[m.Label] = sums
	}
	sums.count++
	sums.last = max(sums.last, m.Time)
	if l.kept >= MaxMarks && !all {
		sums.dropped++
		return
	}
	if l.kept%marksPerBlock == 0 {
		l.blocks = append(l.blocks, nil)
	}
	block := &l.blocks[len(l.blocks)-1]
	*block = append(*block, mark{m.Time, uint32(m.Track.ID), m.Label})
	l.kept++
}

func (l *markLog) clone() markLog {
	c := markLog{slices.Clone(l.blocks), l.kept, maps.Clone(l.sums)}
	if last := len(c.blocks) - 1; last >= 0 {
		c.blocks[last] = slices.Clip(c.blocks[last])
	}
	for label, sums := range c.sums {
		c.sums[label] = new(*sums)
	}
	return c
}

// replay sends the marks on nameless tracks, if each is set, and counts those it
// does not send. A name that lost some marks sends none, lest they be paired.
func (l *markLog) replay(sink labels.Sink, each bool) {
	var unsent int64
	for _, sums := range l.sums {
		if !each || sums.dropped > 0 {
			unsent += sums.count
		}
	}
	if unsent > 0 {
		sink.Note(labels.Note{Text: "marks were not kept, and are missing from reports", Count: unsent})
	}
	if !each {
		return
	}
	tracks := map[uint32]*labels.Track{}
	for _, block := range l.blocks {
		for _, m := range block {
			if tracks[m.track] == nil {
				tracks[m.track] = &labels.Track{ID: uint64(m.track)}
			}
			if l.sums[m.label].dropped == 0 {
				sink.Mark(&labels.Mark{Track: tracks[m.track], Label: m.label, Time: m.time})
			}
		}
	}
}

func (l *markLog) finish(paths *labels.Paths) Marks {
	if len(l.sums) == 0 {
		return Marks{}
	}
	run := markRun{*l, map[string]labels.PathID{}}
	for label := range l.sums {
		run.labels[paths.Name(label)] = label
	}
	return Marks{[]markRun{run}}
}
