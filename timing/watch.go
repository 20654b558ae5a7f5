package timing

import (
	"slices"
	"sync"
	"sync/atomic"

	"github.com/timingview/timingview/labels"
)

// A watch is what WithSlowest and WithBudget ask of one name.
type watch struct {
	budget int64
	over   func(labels.Source)
	keep   int
	report func(*track, caught)

	bar     atomic.Int64 // the least wall time that would be kept
	mu      sync.Mutex
	slowest []kept // slowest first
}

type kept struct {
	wall    int64
	subtree labels.Source
}

// caught is a span that a watch wants, until its track's lock is let go of.
type caught struct {
	watch    *watch
	id, root labels.SpanID
	wall     int64
}

func (w *watch) isOver(wall int64) bool { return w.over != nil && wall > w.budget }

func (w *watch) isSlowest(wall int64) bool { return w.keep > 0 && wall >= w.bar.Load() }

// catch shows a span that has just ended to its watch, if it has one.
func (s *stream) catch(index int, root labels.SpanID) {
	f := &s.frames[index]
	if w, wall := f.label.watch, s.wall-f.start; w != nil && (w.isOver(wall) || w.isSlowest(wall)) {
		s.track.caught = append(s.track.caught, caught{w, f.id, root, wall})
	}
}

func (t *track) unlockAndReport() {
	all := t.caught
	t.caught = nil
	t.mu.Unlock()
	for _, c := range all {
		c.watch.report(t, c)
	}
}

func (t *track) report(c caught) {
	subtree := t.rec.subtree(c.id, c.root)
	c.watch.offer(kept{c.wall, subtree})
	switch {
	case !c.watch.isOver(c.wall):
	case t.device:
		// A device may be recording from within Sync, which a snapshot waits for.
		go c.watch.over(subtree)
	default:
		c.watch.over(subtree)
	}
}

func (w *watch) offer(k kept) {
	w.mu.Lock()
	defer w.mu.Unlock()
	if !w.isSlowest(k.wall) {
		return
	}
	at := len(w.slowest)
	for at > 0 && w.slowest[at-1].wall < k.wall {
		at--
	}
	if w.slowest = slices.Insert(w.slowest, at, k); len(w.slowest) >= w.keep {
		w.slowest = slices.Delete(w.slowest, w.keep, len(w.slowest))
		w.bar.Store(w.slowest[w.keep-1].wall + 1)
	}
}

// Slowest returns the subtrees that [WithSlowest] has kept for a name, slowest
// first.
func (r *Recorder) Slowest(name string) []labels.Source {
	if r.off() || r.cfg.watches[name] == nil {
		return nil
	}
	w := r.cfg.watches[name]
	w.mu.Lock()
	defer w.mu.Unlock()
	subtrees := make([]labels.Source, len(w.slowest))
	for i, k := range w.slowest {
		subtrees[i] = k.subtree
	}
	return subtrees
}
