package record

import (
	"slices"

	"github.com/timingview/timingview/labels"
	"github.com/timingview/timingview/timing/internal/arch"
	"github.com/timingview/timingview/timing/internal/store"
	"github.com/timingview/timingview/timing/internal/wire"
)

// Subtree returns s and every span under it.
func (s Span) Subtree() labels.Source {
	return s.writer().subtree(store.Top{ID: s.ID, Root: s.root, Index: s.Index()})
}

func (w *writer) subtree(top store.Top) *store.Subtree {
	if recent := w.copyRecent(&top); recent != nil {
		return store.RecentSubtree(w.rec.Info(), top, recent)
	}
	return w.sealedSubtree(top)
}

// A bookmark is where the last subtree was taken from an open chunk. With a preamble of
// its own, the events after it are a chunk too, so the next subtree needs none before.
type bookmark struct {
	chunk    labels.SpanID // the chunk's first id
	offset   int           // in its payload
	nextID   labels.SpanID // of the first span after the offset
	track    uint64
	preamble []byte // empty at offset 0, where the chunk has its own
}

// copyRecent returns the events since the bookmark as a chunk, if they hold all of a
// subtree, and moves the bookmark. That costs much less than sealing.
func (w *writer) copyRecent(top *store.Top) []byte {
	w.lock.Lock()
	defer w.lock.Unlock()
	if w.chunk.Used() == 0 || w.unannounced || w.shared.Load() >= uint64(top.ID) || w.spans.isOpen(top.ID, top.Index) {
		return nil
	}
	if w.bookmark == nil {
		w.bookmark = new(bookmark)
	}
	b := w.bookmark
	if b.chunk != w.index.First {
		*b = bookmark{chunk: w.index.First, nextID: w.index.First, track: w.track.ID, preamble: b.preamble[:0]}
	}
	// No preamble describes the moment between the end of one track and the start of the next.
	if top.ID < b.nextID || b.track != w.track.ID {
		return nil
	}
	events := w.chunk.Events().From(b.offset)
	recent := w.rec.store.AppendEvents(append(make([]byte, 0, len(b.preamble)+events.Len()), b.preamble...), events)
	if ln, ok := w.part.(*lane); ok {
		top.Until, _ = ln.readIfOpen()
	}
	p := preambleBuffers.Get().(*preambleBuffer)
	defer preambleBuffers.Put(p)
	w.describe(&p.Preamble)
	b.offset, b.nextID, b.preamble = b.offset+events.Len(), w.nextID, p.Append(b.preamble[:0])
	return recent
}

// sealedSubtree reads a subtree from the log. It seals only the chunks that may hold a
// part of it.
func (w *writer) sealedSubtree(top store.Top) *store.Subtree {
	w.lock.Lock()
	w.seal(true)
	top.Writer, top.Track, top.InLane = w.index.Writer, w.track.ID, w.track.Loose
	open := w.spans.isOpen(top.ID, top.Index)
	w.lock.Unlock()
	top.Shared = w.shared.Load() >= uint64(top.ID)
	if open || top.Shared || top.InLane {
		top.Readings = wire.Readings{}
		w.part.flush(top.Readings, nil)
	}
	if top.Shared {
		for p := range w.rec.linked.parts() {
			p.flush(top.Readings, nil)
		}
	}
	return w.rec.store.Subtree(w.rec.Info(), top)
}

// linkedWriters lists those whose open chunks have spans under remote parents. Only
// they can add to a subtree, which so costs nothing for all the tracks that are idle.
type linkedWriters struct {
	mu  arch.Lock
	all []*writer
}

// addRemote says that the open chunk has a span under a remote parent, unless that is none.
func (w *writer) addRemote(parent labels.SpanID) {
	w.index.AddRemote(parent)
	if !w.linked && len(w.index.Remote) > 0 {
		w.rec.linked.add(w)
	}
}

func (ws *linkedWriters) add(w *writer) {
	ws.mu.LockSoon()
	defer ws.mu.Unlock()
	w.linked, w.linkedAt = true, int32(len(ws.all))
	ws.all = append(ws.all, w)
}

func (ws *linkedWriters) remove(w *writer) {
	ws.mu.LockSoon()
	defer ws.mu.Unlock()
	last := len(ws.all) - 1
	moved := ws.all[last]
	ws.all[w.linkedAt], moved.linkedAt = moved, w.linkedAt
	ws.all, w.linked = slices.Delete(ws.all, last, last+1), false
}

func (ws *linkedWriters) parts() map[part]struct{} {
	ws.mu.LockSoon()
	writers := slices.Clone(ws.all)
	ws.mu.Unlock()
	parts := map[part]struct{}{}
	for _, w := range writers {
		parts[w.part] = struct{}{}
	}
	return parts
}
