package store

import (
	"time"

	"github.com/timingview/timingview/internal/notes"
	"github.com/timingview/timingview/labels"
	"github.com/timingview/timingview/timing/internal/arch"
	"github.com/timingview/timingview/timing/tree"
)

// Snapshot returns a copy of v's fold, with the open spans run up to now.
func (s *Store) Snapshot(v *View, flush Flush) *tree.Fold {
	s.lockFold()
	defer s.unlockFold()
	s.checkFile()
	s.catchUp(v, flush)
	fold := v.fold.Clone()
	s.noteFailure(fold)
	v.decoder.EndOpen(v.readings, 0, remainder{fold, v.counted})
	return fold
}

// takesCheckEvery spares a rapid series of Takes a system call each. Events that are lost
// are noticed without it.
const takesCheckEvery = time.Millisecond

// Take is Snapshot, but hands v's own fold to finish, which must leave it empty. v goes on
// with only the gauges and the paths to keep.
func (s *Store) Take(v *View, flush Flush, keep func(labels.PathID) bool, finish func(*tree.Fold) *tree.Tree) *tree.Tree {
	s.lockFold()
	defer s.unlockFold()
	if s.file != nil && arch.Nanotime() >= s.checkDue {
		s.checkFile()
		s.checkDue = arch.Nanotime() + int64(takesCheckEvery)
	}
	s.catchUp(v, flush)
	if !v.wasReset {
		v.wasReset, v.spare = true, new(tree.Fold)
	}
	taken := v.fold
	v.fold, v.spare = v.spare, taken

	v.reset = reset{taken: remainder{taken, v.counted}, next: v.fold, keep: keep}
	taken.ReplayTotals(&v.reset)
	s.noteFailure(taken)
	v.decoder.EndOpen(v.readings, 0, &v.reset)
	v.counted, v.reset = v.reset.counted, reset{}
	return finish(taken)
}

// A reset is a sink that moves a view's baseline. It is given the totals of the fold that
// is taken, and then the ends of the open spans.
type reset struct {
	labels.Discard
	taken remainder
	next  *tree.Fold
	keep  func(labels.PathID) bool

	// counted is the view's next. It is made anew, so that it has only spans that are open.
	counted map[labels.SpanID]labels.Span
}

func (r *reset) Event(e labels.Event) {
	switch e.Detail.(type) {
	case *labels.Gauge:
		r.next.Event(e)
	case *labels.Stats:
		if r.keep(e.Path) {
			r.next.Event(e)
		}
	}
}

func (r *reset) End(s *labels.Span) {
	r.taken.End(s)
	if r.counted == nil {
		r.counted = map[labels.SpanID]labels.Span{}
	}
	if !r.keep(s.Path) {
		r.counted[s.ID] = s.Clone()
	} else if before, ok := r.taken.counted[s.ID]; ok {
		r.counted[s.ID] = before
	}
}

// OpenSpans sends sink the spans that are open, as Snapshot counts them.
func (s *Store) OpenSpans(v *View, flush Flush, sink labels.Sink) {
	s.lockFold()
	defer s.unlockFold()
	s.catchUp(v, flush)
	v.decoder.BeginOpen(sink)
	v.decoder.EndOpen(v.readings, 0, sink)
}

// checkFile needs foldMu, which keeps the file open.
func (s *Store) checkFile() {
	size, mapped := s.fileSize()
	if !mapped {
		return
	}
	if err := s.file.check(size); err != nil {
		s.mu.Lock()
		defer s.mu.Unlock()
		s.fail(err)
	}
}

func (s *Store) noteFailure(sink labels.Sink) {
	s.mu.Lock()
	defer s.mu.Unlock()
	if s.err != nil {
		notes.Say(sink, "write-failed", s.err.Error(), "")
	}
}
