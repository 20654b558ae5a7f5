package timing

import (
	"io"

	"github.com/timingview/timingview/internal/events"
	"github.com/timingview/timingview/labels"
	"github.com/timingview/timingview/timing/internal/record"
	"github.com/timingview/timingview/timing/tree"
)

// Snapshot returns the tree of the whole run so far. Open spans count what they
// have run, and are marked. It may be called at any time and any number of
// times, and folds only what is new. A nil recorder gives an empty tree.
func (r *Recorder) Snapshot() *tree.Tree {
	if r.off() {
		return new(tree.Tree)
	}
	return r.inner().Snapshot()
}

// A View is a recorder's tree since a baseline of its own, which is at first the
// start of the run. Moving the baseline removes nothing from the recorder, its
// file or other views. A nil View is empty.
type View record.View

// View returns a new view of r.
func (r *Recorder) View() *View {
	if r.off() {
		return nil
	}
	return (*View)(r.inner().View())
}

// Snapshot returns the tree since the baseline.
func (v *View) Snapshot() *tree.Tree { return (*record.View)(v).Snapshot() }

// Take returns the tree since the baseline, and moves the baseline to now in the
// same step, so that nothing is missed or counted twice. Labels named in keep go
// on accumulating. A span that is open counts in both trees, each with its part of
// the time; its whole length goes into the statistics of the tree that it ends in.
func (v *View) Take(keep ...string) *tree.Tree { return (*record.View)(v).Take(keep) }

// Events returns what r holds now, for an export: the newest spans one by one, and
// older ones as totals. While a growing file is open, that is as a rule all of its
// spans; once it is closed, the newest 16 MiB.
func (r *Recorder) Events() labels.Source {
	if r.off() {
		return events.NewLog(labels.Info{})
	}
	return r.inner().Copy()
}

// WriteTo writes what [Recorder.Events] returns as a trace.bin.
func (r *Recorder) WriteTo(w io.Writer) (int64, error) {
	if r.off() {
		r = New()
	}
	held := r.inner().Copy()
	defer held.Close()
	return held.WriteTo(w)
}

// OpenSpans returns only the spans that are open now, with what they have run.
func (r *Recorder) OpenSpans() labels.Source {
	if r.off() {
		return events.NewLog(labels.Info{})
	}
	return r.inner().OpenSpans()
}

// Slowest returns the subtrees that [WithSlowest] has kept for a name, slowest
// first.
func (r *Recorder) Slowest(name string) []labels.Source {
	if r.off() {
		return nil
	}
	return r.inner().Slowest(name)
}
