package html

import (
	"encoding/binary"
	"math"
	"slices"
	"sort"

	"github.com/timingview/timingview/labels"
)

// A bar is what the timeline draws: one span or mark, or a cluster of neighbours
// too short to tell apart. A cluster takes the path of its longest member.
type bar struct {
	start, end int64
	count      int64
	busy       int64 // the sum of the members' lengths
	longest    int64
	cpu        int64         // unknown for a cluster
	path       labels.PathID // for a mark, the number of its name
	flags      labels.Flags
	attrs      labels.Attrs
}

// A merger joins neighbouring bars that together are no longer than grain, so
// a stretch of time yields at most two bars for each grain in it.
type merger struct {
	grain   int64
	emit    func(*bar)
	cluster bar
}

func (m *merger) add(b *bar) {
	cluster := &m.cluster
	if cluster.count == 0 || b.end-cluster.start > m.grain {
		m.flush()
		*cluster = *b
		return
	}
	if b.longest > cluster.longest {
		cluster.longest, cluster.path = b.longest, b.path
	}
	cluster.end, cluster.cpu, cluster.flags, cluster.attrs = b.end, labels.Unknown, 0, nil
	cluster.count += b.count
	cluster.busy += b.busy
}

func (m *merger) flush() {
	if m.cluster.count > 0 {
		m.emit(&m.cluster)
		m.cluster.count = 0
	}
}

// blockBars balances the memory that sums take against the bars that a zoom
// must decode.
const blockBars = 32

// A block is up to blockBars bars, packed, with their sum as one cluster.
type block struct {
	start, end, count, busy, longest int64
	path                             labels.PathID
	bars                             int32
	data                             []byte
}

// A lane is one row of the timeline: bars in order of time, none overlapping.
type lane struct{ blocks []block }

// The bits of a packed bar's first byte, above its flags.
const (
	isCluster = 1 << 7
	hasAttrs  = 1 << 6
)

func (l *lane) add(b *bar) {
	if n := len(l.blocks); n == 0 {
		l.blocks = append(l.blocks, block{start: b.start, end: b.start, path: b.path})
	} else if full := &l.blocks[n-1]; full.bars == blockBars {
		// The full block gets a tight copy, and the new one its buffer.
		buffer := full.data
		full.data = slices.Clone(buffer)
		l.blocks = append(l.blocks, block{start: b.start, end: b.start, path: b.path, data: buffer[:0]})
	}
	k := &l.blocks[len(l.blocks)-1]
	head := byte(b.flags)
	if b.count > 1 {
		head = isCluster
	} else if len(b.attrs) > 0 {
		head |= hasAttrs
	}
	data := append(k.data, head)
	data = binary.AppendUvarint(data, uint64(b.start-k.end))
	data = binary.AppendUvarint(data, uint64(b.end-b.start))
	data = binary.AppendUvarint(data, uint64(b.path))
	if head == isCluster {
		data = binary.AppendUvarint(data, uint64(b.count))
		data = binary.AppendUvarint(data, uint64(b.busy))
		data = binary.AppendUvarint(data, uint64(b.longest))
	} else {
		data = binary.AppendUvarint(data, uint64(b.cpu+1))
	}
	if head&hasAttrs != 0 {
		data = append(binary.AppendUvarint(data, uint64(len(b.attrs))), b.attrs...)
	}
	if b.longest > k.longest {
		k.longest, k.path = b.longest, b.path
	}
	k.data, k.end = data, b.end
	k.count += b.count
	k.busy += b.busy
	k.bars++
}

// unpack gives m the block's bars that touch the time from..to.
func (k *block) unpack(from, to int64, m *merger) {
	data := k.data
	next := func() int64 {
		v, n := binary.Uvarint(data)
		data = data[n:]
		return int64(v)
	}
	b := bar{end: k.start}
	for len(data) > 0 {
		head := data[0]
		data = data[1:]
		b.start = b.end + next()
		b.end = b.start + next()
		b.path = labels.PathID(next())
		b.flags, b.attrs = labels.Flags(head&^(isCluster|hasAttrs)), nil
		if head == isCluster {
			b.count, b.busy, b.longest, b.cpu = next(), next(), next(), labels.Unknown
		} else {
			b.count, b.busy, b.longest, b.cpu = 1, b.end-b.start, b.end-b.start, next()-1
		}
		if head&hasAttrs != 0 {
			size := next()
			b.attrs, data = data[:size], data[size:]
		}
		if b.end >= from && b.start <= to {
			m.add(&b)
		}
	}
}

// appendPairs appends the length of each two neighbours in the block, with their gap.
func (k *block) appendPairs(lengths []int64) []int64 {
	var before bar
	m := merger{grain: -1, emit: func(b *bar) {
		if before.count > 0 {
			lengths = append(lengths, b.end-before.start)
		}
		before = *b
	}}
	k.unpack(math.MinInt64, math.MaxInt64, &m)
	m.flush()
	return lengths
}

// between emits the bars that touch the time from..to, merged to a grain. A
// negative grain merges nothing. It unpacks only blocks longer than the grain,
// so its cost follows the size of the answer and not the number of spans.
func (l *lane) between(from, to, grain int64, emit func(*bar)) {
	m := merger{grain: grain, emit: emit}
	first := sort.Search(len(l.blocks), func(i int) bool { return l.blocks[i].end >= from })
	for i := first; i < len(l.blocks) && l.blocks[i].start <= to; i++ {
		k := &l.blocks[i]
		if k.bars == 1 || k.end-k.start > grain {
			k.unpack(from, to, &m)
			continue
		}
		m.add(&bar{
			start: k.start, end: k.end, count: k.count, busy: k.busy,
			longest: k.longest, cpu: labels.Unknown, path: k.path,
		})
	}
	m.flush()
}

// appendTo adds all of l's bars to another lane, merged to a grain, and returns
// how many that made.
func (l *lane) appendTo(other *lane, grain int64) (bars int) {
	l.between(math.MinInt64, math.MaxInt64, grain, func(b *bar) {
		other.add(b)
		bars++
	})
	return bars
}
