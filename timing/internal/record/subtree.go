package record

import (
	"github.com/timingview/timingview/labels"
	"github.com/timingview/timingview/timing/internal/store"
	"github.com/timingview/timingview/timing/internal/wire"
)

// Subtree returns s and every span under it.
func (s Span) Subtree() labels.Source {
	return s.writer().subtree(store.Top{ID: s.ID, Root: s.root, Index: s.Index()})
}

// subtree seals only the chunks that may hold a part of it.
func (w *writer) subtree(top store.Top) *store.Subtree {
	w.lock.Lock()
	w.seal(true)
	top.Writer, top.Track, top.InLane = w.index.Writer, w.track.ID, w.track.Loose
	open := w.spans.isOpen(top.ID, top.Index)
	w.lock.Unlock()
	top.Shared = w.shared.Load() >= uint64(top.ID)
	if open || top.Shared || top.InLane {
		top.Readings = wire.Readings{}
		w.part.flush(top.Readings, false)
	}
	if top.Shared {
		for _, p := range w.rec.liveParts() {
			p.flush(top.Readings, true)
		}
	}
	return w.rec.store.Subtree(w.rec.Info(), top)
}
