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
	label uint32
}

// markSums is what is known of one name however many marks it has.
type markSums struct {
	name           string
	count, dropped int64
	last           int64
}

// markLog holds marks in blocks that are only ever appended to, so that a copy
// can share them.
type markLog struct {
	blocks [][]mark
	kept   int
	sums   []markSums // in order of first appearance
	labels map[string]uint32
}

func (l *markLog) add(track uint64, name string, time int64, all bool) {
	label, ok := l.labels[name]
	if !ok {
		if l.labels == nil {
			l.labels = map[string]uint32{}
		}
		label = uint32(len(l.sums))
		l.labels[name], l.sums = label, append(l.sums, markSums{name: name, last: time})
	}
	sums := &l.sums[label]
	sums.count++
	sums.last = max(sums.last, time)
	if l.kept >= MaxMarks && !all {
		sums.dropped++
		return
	}
	if l.kept%marksPerBlock == 0 {
		l.blocks = append(l.blocks, nil)
	}
	block := &l.blocks[len(l.blocks)-1]
	*block = append(*block, mark{time, uint32(track), label})
	l.kept++
}

func (l *markLog) clone() markLog {
	c := markLog{slices.Clone(l.blocks), l.kept, slices.Clone(l.sums), maps.Clone(l.labels)}
	if last := len(c.blocks) - 1; last >= 0 {
		c.blocks[last] = slices.Clip(c.blocks[last])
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
	noteMarksLost.Send(sink, "", unsent)
	if !each {
		return
	}
	var detail labels.Mark
	tracks := map[uint32]*labels.Track{}
	for _, block := range l.blocks {
		for _, m := range block {
			if tracks[m.track] == nil {
				tracks[m.track] = &labels.Track{ID: uint64(m.track)}
			}
			if l.sums[m.label].dropped == 0 {
				detail.Name = l.sums[m.label].name
				sink.Event(labels.Event{Track: tracks[m.track], Time: m.time, Detail: &detail})
			}
		}
	}
}

func (l *markLog) finish() Marks {
	if len(l.sums) == 0 {
		return Marks{}
	}
	return Marks{[]markLog{*l}}
}
