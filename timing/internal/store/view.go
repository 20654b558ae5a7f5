package store

import (
	"slices"
	"sort"

	"github.com/timingview/timingview/internal/events"
	"github.com/timingview/timingview/internal/notes"
	"github.com/timingview/timingview/labels"
	"github.com/timingview/timingview/timing/internal/wire"
	"github.com/timingview/timingview/timing/tree"
)

// A View folds the log ahead of the base, so that each snapshot pays only for
// what is new. Store.foldMu guards it.
type View struct {
	fold    *tree.Fold
	decoder *wire.Decoder
	next    uint64 // the first entry that it has not seen

	// overtaken says that the base has folded entries which the decoder has not
	// seen. A view that was never reset then starts again from the base. One that
	// was has been given those entries' spans as they were folded.
	overtaken bool
	wasReset  bool

	// counted holds what open spans had run at the last reset.
	counted map[labels.SpanID]labels.Span
}

// NewView returns a view of the whole run.
func (s *Store) NewView() *View { return &View{overtaken: true} }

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

// lockFold takes foldMu for a reader, and returns the function that frees it.
func (s *Store) lockFold() (unlock func()) {
	s.reading.Add(1)
	s.foldMu.Lock()
	return func() {
		s.foldMu.Unlock()
		s.reading.Add(-1)
	}
}

// catchUp decodes the entries that v has not seen.
func (s *Store) catchUp(v *View) {
	from := v.next
	if v.overtaken {
		s.views[v] = struct{}{}
		v.decoder, v.overtaken, from = s.decoder.Clone(), false, 0
		if !v.wasReset {
			v.fold, v.next = s.base.Clone(), 0
		}
	}
	s.mu.Lock()
	entries := slices.Clone(s.log[sort.Search(len(s.log), func(i int) bool { return s.log[i].number >= from }):])
	sealed := s.sealed
	s.mu.Unlock()
	for _, e := range entries {
		if e.number < v.next {
			e.decode(v.decoder, s.reader(), &s.scratch, labels.Discard{})
		} else {
			e.decode(v.decoder, s.reader(), &s.scratch, v.sink())
		}
	}
	v.next = sealed
}

// Snapshot returns a copy of v's fold, with the open spans run up to the
// readings that flush returns after sealing every chunk. If keep is not nil, v
// then forgets all but the paths to keep.
func (s *Store) Snapshot(v *View, flush func() wire.Readings, keep func(labels.PathID) bool) *tree.Fold {
	defer s.lockFold()()
	readings := flush()
	s.catchUp(v)
	fold := v.fold.Clone()
	s.noteFailure(fold)
	v.decoder.EndOpen(readings, 0, remainder{fold, v.counted})
	if keep != nil {
		v.fold.Reset(keep)
		v.wasReset = true
		counted := map[labels.SpanID]labels.Span{}
		v.decoder.EndOpen(readings, 0, events.OnEnd(func(sp *labels.Span) {
			if !keep(sp.Path) {
				counted[sp.ID] = sp.Clone()
			} else if before, ok := v.counted[sp.ID]; ok {
				counted[sp.ID] = before
			}
		}))
		v.counted = counted
	}
	return fold
}

// OpenSpans sends sink the spans that are open, as Snapshot counts them.
func (s *Store) OpenSpans(v *View, flush func() wire.Readings, sink labels.Sink) {
	defer s.lockFold()()
	readings := flush()
	s.catchUp(v)
	v.decoder.BeginOpen(sink)
	v.decoder.EndOpen(readings, 0, sink)
}

// noteFailure needs foldMu, which keeps the file open.
func (s *Store) noteFailure(sink labels.Sink) {
	var err error
	if size, mapped := s.fileSize(); mapped {
		err = s.file.check(size)
	}
	s.mu.Lock()
	defer s.mu.Unlock()
	if err != nil {
		s.fail(err)
	}
	if s.err != nil {
		notes.Say(sink, "write-failed", s.err.Error(), "")
	}
}
