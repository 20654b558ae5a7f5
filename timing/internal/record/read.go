package record

import (
	"runtime"
	"slices"

	"github.com/timingview/timingview/internal/events"
	"github.com/timingview/timingview/labels"
	"github.com/timingview/timingview/timing/internal/hook"
	"github.com/timingview/timingview/timing/internal/store"
	"github.com/timingview/timingview/timing/tree"
)

// Snapshot returns the tree of the whole run so far.
func (r *Recorder) Snapshot() *tree.Tree { return r.snapshot(r.whole) }

func (r *Recorder) snapshot(v *store.View) *tree.Tree {
	r.settle(false)
	return r.finish(r.store.Snapshot(v, r.flush))
}

func (r *Recorder) finish(fold *tree.Fold) *tree.Tree {
	// Only a reader of the file can put the mark in their names.
	for _, path := range r.store.Partial() {
		kindPartial.Send(fold, r.names.paths.Name(path), 1)
	}
	return fold.Finish(r.Info())
}

// A View is a recorder's tree since a baseline of its own.
type View struct {
	rec  *Recorder
	view *store.View
}

// View returns a view whose baseline is the start of the run.
func (r *Recorder) View() *View {
	v, s := &View{r, r.store.NewView()}, r.store
	runtime.AddCleanup(v, func(view *store.View) {
		defer hook.SetInRecorder(hook.SetInRecorder(true))
		go s.Drop(view)
	}, v.view)
	return v
}

// Snapshot returns the tree since the baseline. A nil or zero view is empty.
func (v *View) Snapshot() *tree.Tree {
	if v == nil || v.rec == nil {
		return new(tree.Tree)
	}
	defer runtime.KeepAlive(v)
	return v.rec.snapshot(v.view)
}

// Take is Snapshot, and moves the baseline to now for all but the labels to keep.
func (v *View) Take(keep []string) *tree.Tree {
	if v == nil || v.rec == nil {
		return new(tree.Tree)
	}
	defer runtime.KeepAlive(v)
	r, keeps := v.rec, func(labels.PathID) bool { return false }
	if len(keep) > 0 {
		keeps = func(path labels.PathID) bool { return slices.Contains(keep, r.names.paths.Name(path)) }
	}
	r.settle(false)
	return r.store.Take(v.view, r.flush, keeps, r.finish)
}

// Copy returns all that r holds now.
func (r *Recorder) Copy() *store.Copy {
	r.settle(false)
	return r.store.Copy(r.Info, r.flush)
}

// OpenSpans returns the spans that are open now.
func (r *Recorder) OpenSpans() labels.Source {
	log := events.NewLog(r.Info())
	r.store.OpenSpans(r.whole, r.flush, log)
	return log
}
