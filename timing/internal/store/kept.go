package store

import (
	"cmp"
	"maps"
	"math"
	"slices"

	"github.com/timingview/timingview/internal/events"
	"github.com/timingview/timingview/internal/notes"
	"github.com/timingview/timingview/labels"
	"github.com/timingview/timingview/timing/internal/wire"
)

// Kept is a subtree that is kept for good, as records of just its own spans. It is
// a source. Those of its spans that have been folded are also given one by one in a
// ring's checkpoints and in a [Copy].
type Kept struct {
	Wall int64

	info    labels.Info
	top     labels.SpanID
	records [][]byte
	size    int
	origins []origin // for each span, in order of beginning
	newest  uint64   // the last entry that any ended in
}

// An origin says where in the log a span was.
type origin struct {
	endedIn   uint64 // an entry's number, or stillOpen
	beforeCap bool   // a file with a cap has its beginning for good
}

const stillOpen = math.MaxUint64

// Compact returns the subtree of a span that took some time, in a form to keep. Its
// chunks must be entries.
func (t *Subtree) Compact(wall int64) *Kept {
	k := &Kept{Wall: wall, info: t.info, top: t.top.ID}
	records := wire.NewRecords(t.info.Paths, func(payload []byte) {
		k.records, k.size = append(k.records, slices.Clone(payload)), k.size+len(payload)
	})
	records.LateAttrs = t.info.LateAttrs
	r := replays.Get().(*replay)
	r.pick(t, &events.Tee{records, &originFinder{kept: k, chunks: &r.chunks}})
	replays.Put(r)
	records.EndChunk()
	return k
}

type originFinder struct {
	labels.Discard
	kept   *Kept
	chunks *chunksOf
	open   events.OpenSpans[int]
}

func (f *originFinder) Begin(s *labels.Span) {
	f.open.Push(s, len(f.kept.origins))
	e := f.chunks.current
	f.kept.origins = append(f.kept.origins, origin{stillOpen, e != nil && !e.pastCap})
}

func (f *originFinder) End(s *labels.Span) {
	if i, e := f.open.Pop(s), f.chunks.current; i != nil && e != nil {
		f.kept.origins[*i].endedIn, f.kept.newest = e.number, max(f.kept.newest, e.number)
	}
}

// Info implements labels.Source.
func (k *Kept) Info() labels.Info { return k.info }

// Replay implements labels.Source.
func (k *Kept) Replay(sink labels.Sink) error {
	d := wire.NewDecoder(k.info.Paths)
	for _, payload := range k.records {
		d.Decode(wire.KindRecords, payload, false, sink)
	}
	return nil
}

// A keptSet has the subtrees that a store is to keep.
type keptSet struct {
	all     map[*Kept]struct{}
	version int // rises with each change
}

// Keep adds a subtree to those that the store keeps, in place of one that may be nil.
func (s *Store) Keep(k, instead *Kept) {
	s.mu.Lock()
	defer s.mu.Unlock()
	if s.kept.all == nil {
		s.kept.all = map[*Kept]struct{}{}
	}
	s.kept.all[k] = struct{}{}
	delete(s.kept.all, instead)
	s.kept.version++
}

func (ks *keptSet) slowestFirst() []*Kept {
	return slices.SortedFunc(maps.Keys(ks.all), func(a, b *Kept) int {
		return cmp.Or(cmp.Compare(b.Wall, a.Wall), cmp.Compare(a.top, b.top))
	})
}

// keptChunks has the kept subtrees as a checkpoint holds them.
type keptChunks struct {
	chunks  []byte
	version int
	settled bool // all their spans have been folded
}

// update needs foldMu. The result is of about room bytes at most.
func (c *keptChunks) update(s *Store, room int) []byte {
	s.mu.Lock()
	if c.version == s.kept.version && (c.settled || len(s.kept.all) == 0) {
		s.mu.Unlock()
		return c.chunks
	}
	kept, log := s.kept.slowestFirst(), slices.Clone(s.log)
	c.version = s.kept.version
	s.mu.Unlock()

	c.chunks = c.chunks[:0]
	c.settled = !slices.ContainsFunc(kept, func(k *Kept) bool { return len(log) > 0 && k.newest >= log[0].number })
	w := wire.NewRecords(s.paths, func(payload []byte) { c.chunks = wire.AppendChunk(c.chunks, wire.KindRecords, payload) })
	w.LateAttrs = slices.ContainsFunc(kept, func(k *Kept) bool { return k.info.LateAttrs })
	sendFolded(kept, log, s.file.ring.offset > 0, room, w)
	w.EndChunk()
	return c.chunks
}

var noteNoRoomToKeep = notes.Define("no-room-to-keep",
	"of the slowest spans is in the ring without its subtree, or not at all, for lack of room",
	"of the slowest spans are in the ring without their subtrees, or not at all, for lack of room")

// sendFolded gives a sink the spans of kept subtrees that have left the log. With
// pastCap it leaves out those that began before the file's cap. Once the subtrees
// would take more than room bytes, it gives only their tops.
func sendFolded(kept []*Kept, log []entry, pastCap bool, room int, sink labels.Sink) {
	const topBytes = 128 // about
	f := &foldedSender{
		to: sink, log: log, pastCap: pastCap,
		sent: map[labels.SpanID]bool{}, twins: map[uint64]*twin{}, depths: map[labels.SpanID]int32{},
	}
	var cut int64
	for i, k := range kept {
		f.kept, f.begun, f.topOnly = k, 0, k.size > room-topBytes*min(len(kept)-i-1, room/topBytes/2)
		before := len(f.sent)
		if room >= topBytes {
			_ = k.Replay(f) // it is in memory
		}
		switch {
		case !f.topOnly && len(f.sent) > before:
			room -= k.size
		case f.topOnly && f.hasLeft(k.newest):
			room -= topBytes
			cut++
		}
	}
	noteNoRoomToKeep.Send(sink, "", cut)
}

// keptTrack is set in the id of a track's twin, which has its folded spans. The
// track itself may have open spans, and events still to come.
const keptTrack = 1 << 61

type twin struct {
	labels.Track
	open int32
}

// A foldedSender passes on the folded spans of one subtree after another, each once.
// Their marks and all other events are in the totals.
type foldedSender struct {
	labels.Discard
	to      labels.Sink
	log     []entry
	pastCap bool

	kept    *Kept
	topOnly bool
	begun   int

	sent   map[labels.SpanID]bool
	twins  map[uint64]*twin
	depths map[labels.SpanID]int32 // of those that are open
}

func (f *foldedSender) hasLeft(number uint64) bool {
	_, inLog := slices.BinarySearchFunc(f.log, number, func(e entry, n uint64) int { return cmp.Compare(e.number, n) })
	return number != stillOpen && !inLog
}

func (f *foldedSender) Begin(s *labels.Span) {
	from := f.kept.origins[f.begun]
	f.begun++
	if !f.hasLeft(from.endedIn) || f.pastCap && from.beforeCap || f.sent[s.ID] || f.topOnly && s.ID != f.kept.top {
		return
	}
	t := f.twins[s.Track.ID]
	if t == nil {
		t = &twin{Track: *s.Track}
		t.ID |= keptTrack
		f.twins[s.Track.ID] = t
	}
	depth := t.open
	if t.Loose {
		depth = 0
		if above, ok := f.depths[s.Parent]; ok && s.Flags&labels.Concurrent == 0 {
			depth = above + 1
		}
	}
	t.open++
	f.sent[s.ID], f.depths[s.ID] = true, depth
	f.to.Begin(f.onTwin(*s))
}

func (f *foldedSender) End(s *labels.Span) {
	if _, open := f.depths[s.ID]; open {
		f.to.End(f.onTwin(*s))
		f.twins[s.Track.ID].open--
		delete(f.depths, s.ID)
	}
}

func (f *foldedSender) onTwin(s labels.Span) *labels.Span {
	s.Track, s.Depth = &f.twins[s.Track.ID].Track, f.depths[s.ID]
	s.Flags |= labels.Summed
	return &s
}
