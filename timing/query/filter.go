package query

import (
	"crypto/sha256"
	"errors"
	"fmt"
	"slices"
	"time"

	"github.com/timingview/timingview/internal/caps"
	"github.com/timingview/timingview/internal/events"
	"github.com/timingview/timingview/labels"
)

// Options say what [Filter] does. The steps apply in the order of the fields.
// The zero value changes nothing.
type Options struct {
	// From and To keep a window of time, counted from the start of the trace. A
	// To of 0 is its end. A span that crosses an edge is cut there; its CPU time
	// and counters are then unknown, and it is left out of min, max and percentiles. It
	// keeps the scheduler's split if the source has the execution trace.
	From, To time.Duration

	// Ignore drops the spans of these names and all that is under them. Each entry
	// is a name, or a regular expression that must match a whole name.
	Ignore []string
	// Deduct takes ignored time off the totals of the spans around it, which suits
	// sums. Without it they keep their real length, as a timeline needs, and the
	// gap is their self time.
	Deduct bool

	// Focus keeps only the spans of these names and all that is under them. The
	// outermost become roots. Entries are as in Ignore.
	Focus []string

	// Split maps a label to the key of an attribute. Spans that have the attribute
	// are renamed "label [key=value]", and take their descendants along. Labels are
	// as in Ignore, and "" stands for all others.
	Split map[string]string

	// ByTrack puts each span's path under a root that is named after its track.
	// Tracks of one name share a root, which has no spans of its own.
	ByTrack bool

	// FoldRecursion leaves no name twice in a path: see [tree.Tree.FoldRecursion].
	// The result has totals only, and no single spans.
	FoldRecursion bool

	// Invert makes each name a root that holds its self time, with its callers
	// below it. With Focus, the roots are only those names, each with all its time.
	// The result has totals only.
	Invert bool

	// Depth keeps this many levels, not counting the root that ByTrack adds.
	// MinShare keeps the paths that have this share, from 0 to 1, of the roots'
	// Metric. With both, what is dropped becomes its parent's self time.
	Depth    int
	MinShare float64

	// Metric is wall time unless it is set.
	Metric labels.Metric
}

// Check reports options that make no sense.
func (o Options) Check() error {
	switch {
	case o.From < 0 || o.To < 0:
		return errors.New("a time window cannot be negative")
	case o.To != 0 && o.To <= o.From:
		return fmt.Errorf("the time window from %v to %v is empty", o.From, o.To)
	case o.Depth < 0:
		return fmt.Errorf("a depth of %d is negative", o.Depth)
	case !(o.MinShare >= 0 && o.MinShare <= 1):
		return fmt.Errorf("a minimum share of %g%% is not between 0%% and 100%%", 100*o.MinShare)
	case o.Metric >= labels.NumMetrics:
		return fmt.Errorf("there is no metric %d", o.Metric)
	}
	return nil
}

// Filter returns a view of src, or src itself if the options change nothing.
// Marks survive every step but the window; one whose span is dropped moves to
// the nearest span that is left. If the options fail [Options.Check], so does
// Replay.
func Filter(src labels.Source, o Options) labels.Source { return FilterAll([]labels.Source{src}, o)[0] }

// FilterAll returns a view of each source. Together they hold what a [Filter] of
// their [Concat] does, for the window and the share are of them all; but each may
// be read by a goroutine of its own.
func FilterAll(sources []labels.Source, o Options) []labels.Source {
	views := slices.Clone(sources)
	if err := o.Check(); err != nil {
		for i, src := range sources {
			views[i] = &events.Derived{From: src, Play: func(labels.Sink) error { return err }}
		}
		return views
	}
	start := earliest(sources)
	for i, src := range sources {
		views[i] = o.narrow(src, start)
	}
	if o.MinShare > 0 {
		views = minShare(views, o.Metric, o.MinShare)
	}
	for i := range views {
		if changed, ok := views[i].(*events.Derived); ok && sources[i] != changed {
			views[i] = view{changed, fmt.Sprintf("%#v", o)}
		}
	}
	return views
}

// narrow applies every step but the share. The window counts from start.
func (o Options) narrow(src labels.Source, start time.Time) labels.Source {
	if o.From != 0 || o.To != 0 {
		src = window(src, o.From, o.To, startsAfter(src, start))
	}
	if len(o.Ignore) > 0 {
		src = ignore(src, o.Ignore, o.Deduct)
	}
	// Inverting needs the callers, which a focus drops.
	if len(o.Focus) > 0 && !o.Invert {
		src = focus(src, o.Focus)
	}
	if len(o.Split) > 0 {
		src = split(src, o.Split)
	}
	o.Depth = min(o.Depth, caps.MaxDepth+1)
	if o.ByTrack {
		src = byTrack(src)
		if o.Depth > 0 {
			o.Depth++
		}
	}
	switch {
	case o.Invert:
		return invert(src, o)
	case o.FoldRecursion:
		src = foldRecursion(src, o.Metric)
	}
	if o.Depth > 0 {
		src = limitDepth(src, o.Depth)
	}
	return src
}

// A view has an id of its own, so that two views of one recording do not merge
// where both are exported.
type view struct {
	labels.Source
	options string
}

func (v view) Info() labels.Info {
	info := v.Source.Info()
	sum := sha256.Sum256(append(info.ID[:], v.options...))
	info.ID = [16]byte(sum[:])
	return info
}
