package chrome

import (
	"cmp"
	"maps"
	"slices"

	"github.com/timingview/timingview/internal/events"
	"github.com/timingview/timingview/labels"
)

// A rowWriter carries out a layout. A source keeps order only within a track, and a
// thread's events must be in order of time, so one that comes early waits its turn.
type rowWriter struct {
	*writer
	spans []placement
	begun int
	open  events.OpenSpans[*placement]

	threads []rowThread
	waiting map[turn]waitingEvent
}

type rowThread struct {
	thread
	turn uint32 // the one that is due
}

type turn struct {
	row    int32
	number uint32
}

type waitingEvent struct {
	span  *labels.Span
	isEnd bool
}

func newRowWriter(w *writer, l *layout) *rowWriter {
	rw := &rowWriter{writer: w, spans: l.spans, threads: make([]rowThread, len(l.rows)), waiting: map[turn]waitingEvent{}}
	// Viewers sort threads by id, so each main row gets its id just before its side rows.
	for _, pool := range l.pools {
		for _, main := range pool.main.rows {
			rw.threads[main].thread = w.newThread(pool.name, 0)
			for _, side := range l.rows[main].sides.rows {
				rw.threads[side].thread = w.newThread(pool.name+" (beside)", 0)
			}
		}
	}
	for i, r := range l.rows {
		if r.async {
			rw.threads[i].thread = w.newAsync()
		}
	}
	return rw
}

func (w *rowWriter) Begin(s *labels.Span) {
	if w.open.Find(s.Track, s.ID) != nil {
		return
	}
	if w.begun < len(w.spans) && w.spans[w.begun].id == s.ID {
		p := &w.spans[w.begun]
		w.open.Push(s, p)
		w.offer(turn{p.row, p.beginTurn}, s, false)
	}
	w.begun++
}

func (w *rowWriter) End(s *labels.Span) {
	if p := w.open.Pop(s); p != nil {
		w.offer(turn{(*p).row, (*p).endTurn}, s, true)
		return
	}
	// The layout lacks it, since the trace is damaged or has changed.
	alone := w.newAsync()
	w.begin(&alone, s)
	w.end(&alone, s)
}

// offer writes an event if it is due, and then those that waited for it.
func (w *rowWriter) offer(t turn, s *labels.Span, isEnd bool) {
	th := &w.threads[t.row]
	if t.number != th.turn {
		w.waiting[t] = waitingEvent{new(s.Clone()), isEnd}
		return
	}
	for e, due := (waitingEvent{s, isEnd}), true; due; e, due = w.waiting[t] {
		delete(w.waiting, t)
		w.write(&th.thread, e)
		t.number++
	}
	th.turn = t.number
}

func (w *rowWriter) write(th *thread, e waitingEvent) {
	if e.isEnd {
		w.end(th, e.span)
	} else {
		w.begin(th, e.span)
	}
}

// writeRest writes the events that wait for some which this replay did not have.
func (w *rowWriter) writeRest() {
	byTurn := func(a, b turn) int { return cmp.Or(cmp.Compare(a.row, b.row), cmp.Compare(a.number, b.number)) }
	for _, t := range slices.SortedFunc(maps.Keys(w.waiting), byTurn) {
		w.write(&w.threads[t.row].thread, w.waiting[t])
	}
}
