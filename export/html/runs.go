package html

import (
	"slices"

	"github.com/timingview/timingview/internal/events"
	"github.com/timingview/timingview/labels"
	"github.com/timingview/timingview/timing/query"
)

// A Run is one recording of several.
type Run struct {
	Name string
	labels.Source
}

// Join is like [query.Concat], but a page of the result says from which run each
// track and each slow span is.
func Join(runs ...Run) labels.Source {
	if len(runs) == 1 {
		return runs[0].Source
	}
	j := &joined{runs: slices.Clone(runs)}
	sources := make([]labels.Source, len(runs))
	for i, run := range runs {
		sources[i] = &events.Derived{From: run.Source, Play: func(sink labels.Sink) error {
			j.current = &j.runs[i]
			return run.Replay(sink)
		}}
	}
	j.Source = query.Concat(sources...)
	return j
}

type joined struct {
	labels.Source
	runs    []Run
	current *Run
}

// replaying returns the run whose events are arriving. A nil j has none.
func (j *joined) replaying() *Run {
	if j == nil {
		return nil
	}
	return j.current
}

// startOf returns how long after the earliest run one starts.
func (j *joined) startOf(run *Run) int64 {
	if start := run.Info().Start; !start.IsZero() {
		return int64(start.Sub(j.Info().Start))
	}
	return 0
}
