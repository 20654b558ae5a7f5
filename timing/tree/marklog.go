package tree

import (
	"encoding/binary"
	"maps"
	"slices"

	"github.com/timingview/timingview/labels"
)

// Any two names may be asked for, so only a log of every mark has every answer. A
// fold keeps that up to maxMarks, at two to five bytes each. From then on it keeps
// only the names with at most fewMarks, up to maxRareMarks, and a [pairing] answers
// for the others.
const (
	maxMarks     = 1 << 22
	maxRareMarks = 1 << 17
	fewMarks     = 1 << 12

	markBlockSize = 16 << 10
)

type mark struct {
	time  int64
	track uint32 // the low bits of its id
	name  uint32 // an index of markLog.names
}

// A markName is what is known of one name however many marks it has.
type markName struct {
	text        string
	count, last int64
	dropped     bool // from the log
}

// markLog holds marks in blocks that are only ever appended to, so that a copy
// can share them. A mark is its name plus one and its time less the one before, as
// varints. A 0 and a track come first if the track has changed.
type markLog struct {
	names   []markName // in order of first appearance
	numbers map[string]uint32

	blocks [][]byte
	kept   int
	last   mark

	pairing *pairing   // nil until the log is half full
	paired  markCursor // how far the pairing has got in the log
	thinned bool       // the pairing has caught up, and names have been dropped
}

type markCursor struct {
	mark
	block, offset, count int
}

func (l *markLog) add(track uint64, text string, time int64, all bool) {
	number, ok := l.numbers[text]
	if !ok {
		if l.numbers == nil {
			l.numbers = map[string]uint32{}
		}
		number = uint32(len(l.names))
		l.numbers[text], l.names = number, append(l.names, markName{text: text, last: time})
		if l.pairing != nil {
			l.pairing.follow(number)
		}
	}
	name, m := &l.names[number], mark{time, uint32(track), number}
	name.count, name.last = name.count+1, max(name.last, time)
	if !name.dropped {
		l.append(m)
	}
	switch {
	case l.thinned:
		l.pairing.add(m)
	case !all && l.kept > maxMarks/2:
		l.catchUp()
	}
	if !all && l.kept > maxMarks || l.thinned && l.kept > maxRareMarks {
		l.thin()
	}
}

func (l *markLog) append(m mark) {
	if n := len(l.blocks); n == 0 || len(l.blocks[n-1]) > markBlockSize-32 {
		l.blocks = append(l.blocks, make([]byte, 0, min(n, 1)*markBlockSize))
	}
	b := l.blocks[len(l.blocks)-1]
	if m.track != l.last.track {
		b = binary.AppendUvarint(append(b, 0), uint64(m.track))
	}
	l.blocks[len(l.blocks)-1] = binary.AppendVarint(binary.AppendUvarint(b, uint64(m.name)+1), m.time-l.last.time)
	l.last = m
	l.kept++
}

// next returns the mark after c, which must have one, and moves c there.
func (l *markLog) next(c *markCursor) mark {
	if c.offset == len(l.blocks[c.block]) {
		c.block, c.offset = c.block+1, 0
	}
	take := func() uint64 {
		v, size := binary.Uvarint(l.blocks[c.block][c.offset:])
		c.offset += size
		return v
	}
	name := take()
	if name == 0 {
		c.track = uint32(take())
		name = take()
	}
	zigzag := take()
	c.name, c.time, c.count = uint32(name-1), c.time+(int64(zigzag>>1)^-int64(zigzag&1)), c.count+1
	return c.mark
}

func (l *markLog) all(yield func(mark) bool) {
	for c := new(markCursor); c.count < l.kept; {
		if !yield(l.next(c)) {
			return
		}
	}
}

// catchUp gives the pairing two marks for each new one, so that it has them all when
// the log is full. All at once, they would hold up a recorder.
func (l *markLog) catchUp() {
	if l.pairing == nil {
		l.pairing = newPairing(l.names)
	}
	for range min(2, l.kept-l.paired.count) {
		l.pairing.add(l.next(&l.paired))
	}
}

// thin drops the frequent names from the log.
func (l *markLog) thin() {
	room := int64(maxRareMarks / 2)
	for i := range l.names {
		name := &l.names[i]
		name.dropped = name.dropped || name.count > min(fewMarks, room)
		if !name.dropped {
			room -= name.count
		}
	}
	old := *l
	l.blocks, l.kept, l.last, l.thinned = nil, 0, mark{}, true
	for m := range old.all {
		if !l.names[m.name].dropped {
			l.append(m)
		}
	}
}

func (l *markLog) clone() markLog {
	c := *l
	c.names, c.numbers, c.blocks = slices.Clone(l.names), maps.Clone(l.numbers), slices.Clone(l.blocks)
	if last := len(c.blocks) - 1; last >= 0 {
		c.blocks[last] = slices.Clip(c.blocks[last])
	}
	if l.pairing != nil {
		c.pairing = l.pairing.clone()
	}
	return c
}

// replay sends the marks on nameless tracks, if each is set, and counts those it
// does not send.
func (l *markLog) replay(sink labels.Sink, each bool) {
	var unsent int64
	for _, name := range l.names {
		if !each || name.dropped {
			unsent += name.count
		}
	}
	noteMarksLost.Send(sink, "", unsent)
	if !each {
		return
	}
	tracks, detail := map[uint32]*labels.Track{}, new(labels.Mark)
	for m := range l.all {
		if tracks[m.track] == nil {
			tracks[m.track] = &labels.Track{ID: uint64(m.track)}
		}
		detail.Name = l.names[m.name].text
		sink.Event(labels.Event{Track: tracks[m.track], Time: m.time, Detail: detail})
	}
}

func (l *markLog) finish() Marks {
	if len(l.names) == 0 {
		return Marks{}
	}
	if l.thinned {
		l.pairing.pairAcross(len(l.pairing.pending))
	}
	return Marks{[]markLog{*l}}
}
