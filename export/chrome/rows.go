package chrome

import (
	"github.com/timingview/timingview/internal/events"
	"github.com/timingview/timingview/labels"
)

// A rowWriter carries out a layout. A source keeps order only within a track, and a
// thread's events must be in order of time, so one that comes early waits its turn.
type rowWriter struct {
	*writer
	spans placements
	begun int32
	open  events.OpenSpans[*placement]

	threads []rowThread
	spare   []*labels.Span // copies that no longer wait
}

type rowThread struct {
	thread
	turn uint32 // the one that is due
	// waiting has a place for each turn from that one on, as far as the last that came.
	waiting []waitingEvent
}

type waitingEvent struct {
	span  *labels.Span
	isEnd bool
}

func newRowWriter(w *writer, l *layout) *rowWriter {
	rw := &rowWriter{writer: w, spans: l.spans, threads: make([]rowThread, len(l.rows))}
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
	if w.begun < w.spans.count && w.spans.at(w.begun).id == s.ID {
		p := w.spans.at(w.begun)
		w.open.Push(s, p)
		w.offer(&w.threads[p.row], p.beginTurn, waitingEvent{s, false})
	}
	w.begun++
}

func (w *rowWriter) End(s *labels.Span) {
	if p := w.open.Pop(s); p != nil {
		w.offer(&w.threads[(*p).row], (*p).endTurn, waitingEvent{s, true})
		return
	}
	// The layout lacks it, since the trace is damaged or has changed.
	alone := w.newAsync()
	w.begin(&alone, s)
	w.end(&alone, s)
}

// offer writes an event if it is due, and then those that waited for it.
func (w *rowWriter) offer(th *rowThread, turn uint32, e waitingEvent) {
	if ahead := int(turn - th.turn); ahead > 0 {
		th.waiting = append(th.waiting, make([]waitingEvent, max(ahead+1-len(th.waiting), 0))...)
		th.waiting[ahead] = waitingEvent{w.copy(e.span), e.isEnd}
		return
	}
	w.write(&th.thread, e)
	written := 1
	for ; written < len(th.waiting) && th.waiting[written].span != nil; written++ {
		w.write(&th.thread, th.waiting[written])
		w.spare = append(w.spare, th.waiting[written].span)
	}
	th.turn, th.waiting = th.turn+uint32(written), th.waiting[min(written, len(th.waiting)):]
}

func (w *rowWriter) copy(s *labels.Span) *labels.Span {
	if len(w.spare) == 0 {
		return new(s.Clone())
	}
	c := w.spare[len(w.spare)-1]
	*c, w.spare = s.Clone(), w.spare[:len(w.spare)-1]
	return c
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
	for i := range w.threads {
		for _, e := range w.threads[i].waiting {
			if e.span != nil {
				w.write(&w.threads[i].thread, e)
			}
		}
	}
}
