package store

import (
	"slices"
	"sort"

	"github.com/timingview/timingview/labels"
	"github.com/timingview/timingview/timing/internal/wire"
	"github.com/timingview/timingview/timing/tree"
)

// A View folds the log ahead of the base, and the open chunks ahead of the log, so that
// each snapshot pays only for what is new. Store.foldMu guards it.
type View struct {
	fold    *tree.Fold
	spare   *tree.Fold // empty; it changes places with fold at each Take
	decoder *wire.Decoder
	next    uint64 // the first entry that it has not seen

	// overtaken says that the base has folded entries which the decoder has not
	// seen. A view that was never reset then starts again from the base. One that
	// was has been given those entries' spans as they were folded.
	overtaken bool
	wasReset  bool

	// counted holds what open spans had run at the last reset.
	counted map[labels.SpanID]labels.Span

	// begun has the chunks of which it has read a part, by their first ids.
	begun map[labels.SpanID]*progress

	// These serve one snapshot at a time. They are here to spare it allocations.
	readings wire.Readings
	shown    []*progress // of the open chunks with new events
	fileIsOK bool
	reset    reset
}

// A progress is how far a view has got in a chunk that was open.
type progress struct {
	cursor wire.Cursor // how far the decoder has read; a restart takes it back to 0
	folded int         // the offset up to which the fold has the events
	unread OpenEvents  // what Show found past the cursor
}

// A Flush reads the clocks of the tracks with open spans. It offers each open chunk to
// [View.Show], and seals those that are refused. A nil view refuses all.
type Flush func(wire.Readings, *View)

// NewView returns a view of the whole run.
func (s *Store) NewView() *View {
	return &View{overtaken: true, begun: map[labels.SpanID]*progress{}, readings: wire.Readings{}}
}

// Drop stops the store from keeping v up to date.
func (s *Store) Drop(v *View) {
	s.foldMu.Lock()
	defer s.foldMu.Unlock()
	delete(s.views, v)
}

func (v *View) sink() labels.Sink {
	if len(v.counted) == 0 {
		return v.fold
	}
	return remainder{v.fold, v.counted}
}

// A remainder counts only the part of a span that follows a reset.
type remainder struct {
	*tree.Fold
	counted map[labels.SpanID]labels.Span
}

func (r remainder) End(s *labels.Span) {
	before, ok := r.counted[s.ID]
	if !ok {
		r.Fold.End(s)
		return
	}
	if s.Flags&labels.Open == 0 {
		delete(r.counted, s.ID)
	}
	r.At(s.Path).AddRest(s, &before)
}

// lockFold takes foldMu for a reader.
func (s *Store) lockFold() {
	s.reading.Add(1)
	s.foldMu.Lock()
}

func (s *Store) unlockFold() {
	s.foldMu.Unlock()
	s.reading.Add(-1)
}

// Show takes note of the events that c has now, for v to read after the owner has let go
// of its lock. first is the chunk's first id. Show reports false if c has to be sealed
// instead: in a file that has failed, only a checksum tells whether it is whole.
func (v *View) Show(c *Chunk, first labels.SpanID) bool {
	if v == nil || c.Used() == 0 || c.mapped && !v.fileIsOK {
		return false
	}
	p := v.begun[first]
	if p == nil {
		p = new(progress)
		v.begun[first] = p
	}
	if unread := c.Events().From(p.cursor.Offset); unread.Len() > 0 {
		p.unread, v.shown = unread, append(v.shown, p)
	}
	return true
}

// A map that has held more than fewReadings is not reused, since it stays slow to clear.
const fewReadings = 8

// catchUp gives v the events that it has not seen, and new readings.
func (s *Store) catchUp(v *View, flush Flush) {
	from := v.next
	if v.overtaken {
		s.restart(v)
		from = 0
	}
	_, v.fileIsOK = s.fileSize()
	if len(v.readings) > fewReadings {
		v.readings = wire.Readings{}
	}
	clear(v.readings)
	flush(v.readings, v)

	var entries []entry
	s.mu.Lock()
	if from < s.sealed {
		entries = slices.Clone(s.log[sort.Search(len(s.log), func(i int) bool { return s.log[i].number >= from }):])
	}
	sealed := s.sealed
	s.mu.Unlock()
	for i := range entries {
		switch e := &entries[i]; {
		case e.number < v.next:
			e.decode(v.decoder, s.reader(), &s.scratch, labels.Discard{})
		case v.begun[e.first] != nil:
			s.readRest(v, e)
		default:
			e.decode(v.decoder, s.reader(), &s.scratch, v.sink())
		}
	}
	v.next = sealed
	for _, p := range v.shown {
		s.readShown(v, p)
	}
	clear(v.shown)
	v.shown = v.shown[:0]
}

// restart takes v's decoder back to the base.
func (s *Store) restart(v *View) {
	s.views[v] = struct{}{}
	v.decoder, v.overtaken = s.decoder.Clone(), false
	if !v.wasReset {
		v.fold, v.next = s.base.Clone(), 0
		clear(v.begun)
	}
	for _, p := range v.begun {
		p.cursor = wire.Cursor{}
	}
}

// readShown reads the new events of a chunk that is still open.
func (s *Store) readShown(v *View, p *progress) {
	b := p.unread.bytes
	if b == nil {
		return // the chunk has been sealed since, and read as an entry
	}
	if p.unread.mapped {
		s.scratch = s.AppendEvents(s.scratch[:0], p.unread)
		b = s.scratch
	}
	if b == nil {
		s.Lost()
	}
	v.read(p, b, p.cursor.Offset+p.unread.Len())
}

// readRest finishes a chunk that v began while it was open.
func (s *Store) readRest(v *View, e *entry) {
	p := v.begun[e.first]
	delete(v.begun, e.first)
	b := e.payload(s.reader(), &s.scratch)
	if b != nil {
		b = b[p.cursor.Offset:]
	}
	v.read(p, b, int(e.used))
}

// read decodes b, a chunk's bytes from p's cursor up to the offset end, or nil if they are
// lost. Those that the fold has already only bring the decoder up to date.
func (v *View) read(p *progress, b []byte, end int) {
	again := p.folded - p.cursor.Offset
	whole := b != nil && v.decoder.DecodeMore(&p.cursor, b[:again], labels.Discard{}) &&
		v.decoder.DecodeMore(&p.cursor, b[again:], v.sink())
	if !whole {
		noteLostBytes.Send(v.fold, "", int64(end-p.folded))
		p.cursor = wire.Cursor{Offset: end}
	}
	p.folded, p.unread = end, OpenEvents{}
}
