package timing

import (
	"io"
	"runtime"
	"slices"

	"github.com/timingview/timingview/internal/events"
	"github.com/timingview/timingview/labels"
	"github.com/timingview/timingview/timing/internal/store"
	"github.com/timingview/timingview/timing/tree"
)

// Snapshot returns the tree of the whole run so far. Open spans count what they
// have run, and are marked. It may be called at any time and any number of
// times, and folds only what is new. A nil recorder gives an empty tree.
func (r *Recorder) Snapshot() *tree.Tree {
	if r.off() {
		return new(tree.Tree)
	}
	return r.snapshot(r.whole, nil)
}

func (r *Recorder) snapshot(v *store.View, keep func(labels.PathID) bool) *tree.Tree {
	r.settle(false)
	return r.store.Snapshot(v, r.flush, keep).Finish(r.describe())
}

// A View is a recorder's tree since a baseline of its own, which is at first the
// start of the run. Moving the baseline removes nothing from the recorder, its
// file or other views. A nil View is empty.
type View struct {
	rec  *Recorder
	view *store.View
}

// View returns a new view of r.
func (r *Recorder) View() *View {
	if r.off() {
		return nil
	}
	v := &View{r, r.store.NewView()}
	s := r.store
	runtime.AddCleanup(v, func(view *store.View) { go s.Drop(view) }, v.view)
	return v
}

// Snapshot returns the tree since the baseline.
func (v *View) Snapshot() *tree.Tree { return v.snapshot(nil) }

// Take returns the tree since the baseline, and moves the baseline to now in the
// same step, so that nothing is missed or counted twice. Labels named in keep go
// on accumulating. A span that is open counts in both trees, each with its part
// of the time.
func (v *View) Take(keep ...string) *tree.Tree {
	return v.snapshot(func(path labels.PathID) bool {
		return len(keep) > 0 && slices.Contains(keep, v.rec.names.paths.Name(path))
	})
}

func (v *View) snapshot(keep func(labels.PathID) bool) *tree.Tree {
	if v == nil || v.rec == nil {
		return new(tree.Tree)
	}
	defer runtime.KeepAlive(v)
	return v.rec.snapshot(v.view, keep)
}

// Events returns what r holds now, for an export: the newest spans one by one,
// and older ones as totals. A growing file holds its newest 131,072 chunks (up
// to 8 GiB) one by one for this purpose.
func (r *Recorder) Events() labels.Source { return r.hold() }

// WriteTo writes what [Recorder.Events] returns as a trace.bin.
func (r *Recorder) WriteTo(w io.Writer) (int64, error) { return r.hold().WriteTo(w) }

func (r *Recorder) hold() *store.Held {
	if r.off() {
		r = New()
	}
	r.settle(false)
	return r.store.Hold(r.describe(), r.flush)
}

// OpenSpans returns only the spans that are open now, with what they have run.
func (r *Recorder) OpenSpans() labels.Source {
	if r.off() {
		return events.NewLog(labels.Info{})
	}
	log := events.NewLog(r.describe())
	r.store.OpenSpans(r.whole, r.flush, log)
	return log
}
