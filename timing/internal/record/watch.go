package record

import (
	"slices"
	"sort"
	"sync"
	"sync/atomic"
	"time"

	"github.com/timingview/timingview/labels"
	"github.com/timingview/timingview/timing/internal/hook"
	"github.com/timingview/timingview/timing/internal/store"
)

// A Watch is what is asked of the spans of one name.
type Watch struct {
	// Over gets the subtree of each that takes longer than Budget.
	Budget time.Duration
	Over   func(labels.Source)
	// Keep is how many of the slowest to keep.
	Keep int
}

type watch struct {
	Watch
	bar     atomic.Int64 // the least wall time that would be kept
	mu      sync.Mutex
	slowest []*store.Kept // slowest first
}

func (w *watch) isOver(wall int64) bool { return w.Over != nil && wall > int64(w.Budget) }

func (w *watch) isSlowest(wall int64) bool { return w.Keep > 0 && wall >= w.bar.Load() }

// holds has, for each watched span that has outlasted a chunk, the hold that
// keeps the chunks of its subtree in the store until it ends.
type holds map[labels.SpanID]*store.Hold

func (hs *holds) of(id labels.SpanID) *store.Hold {
	if *hs == nil {
		*hs = holds{}
	}
	if (*hs)[id] == nil {
		(*hs)[id] = new(store.Hold)
	}
	return (*hs)[id]
}

// take returns nil if the span has no hold.
func (hs holds) take(id labels.SpanID) *store.Hold {
	hold := hs[id]
	delete(hs, id)
	return hold
}

// watched lists spans that have ended and that a watch wants. They are reported
// once the lock of their track or lane is free.
type watched []watchedSpan

type watchedSpan struct {
	watch  *watch
	writer *writer
	top    store.Top
	wall   int64
	hold   *store.Hold
}

// add lists a span if its watch wants it. A nil list takes none.
func (all *watched) add(from *writer, w *watch, top store.Top, wall int64, hold *store.Hold) {
	if all != nil && (w.isOver(wall) || w.isSlowest(wall)) {
		*all = append(*all, watchedSpan{w, from, top, wall, hold})
	} else {
		hold.Release()
	}
}

func (all watched) release() {
	for _, s := range all {
		s.hold.Release()
	}
}

func (all watched) report() {
	if len(all) > 0 {
		all.reportEach()
	}
}

func (all watched) reportEach() {
	defer all.release()
	for _, s := range all {
		var subtree *store.Subtree
		if s.watch.isSlowest(s.wall) {
			// What is kept must know where in the log its spans are.
			subtree = s.writer.sealedSubtree(s.top)
			s.watch.offer(s.writer.rec.store, subtree.Compact(s.wall))
		} else {
			subtree = s.writer.subtree(s.top)
		}
		switch {
		case !s.watch.isOver(s.wall):
		case s.writer.ofDevice:
			// A device may be recording from within Sync, which a snapshot waits for.
			go hook.Outside(func() { s.watch.Over(subtree) })
		default:
			hook.Outside(func() { s.watch.Over(subtree) })
		}
	}
}

func (w *watch) offer(s *store.Store, k *store.Kept) {
	w.mu.Lock()
	defer w.mu.Unlock()
	if !w.isSlowest(k.Wall) {
		return
	}
	at := sort.Search(len(w.slowest), func(i int) bool { return w.slowest[i].Wall < k.Wall })
	w.slowest = slices.Insert(w.slowest, at, k)
	var dropped *store.Kept
	if len(w.slowest) > w.Keep {
		dropped = w.slowest[w.Keep]
		w.slowest = slices.Delete(w.slowest, w.Keep, len(w.slowest))
	}
	if len(w.slowest) == w.Keep {
		w.bar.Store(w.slowest[w.Keep-1].Wall + 1)
	}
	s.Keep(k, dropped)
}

// Slowest returns the subtrees that are kept for a name, slowest first.
func (r *Recorder) Slowest(name string) []labels.Source {
	w := r.names.watches[name]
	if w == nil {
		return nil
	}
	w.mu.Lock()
	defer w.mu.Unlock()
	subtrees := make([]labels.Source, len(w.slowest))
	for i, k := range w.slowest {
		subtrees[i] = k
	}
	return subtrees
}
