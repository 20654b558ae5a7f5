package query

import (
	"math"

	"github.com/timingview/timingview/internal/events"
	"github.com/timingview/timingview/labels"
)

func minShare(src labels.Source, share float64) *events.Derived {
	var tops *events.PathMap[labels.PathID]
	return &events.Derived{From: src, Play: func(sink labels.Sink) error {
		if tops == nil {
			var w weights
			if err := src.Replay(&w); err != nil {
				return err
			}
			tops = w.below(src.Info(), share)
		}
		return (&pruner{tops: tops}).run(src, sink)
	}}
}

// weights is a sink that finds the wall time of each path.
type weights struct {
	labels.Discard
	byPath events.ByPath[weight]
}

type weight struct {
	wall           float64
	hasSpans, open bool
}

func (w *weights) add(path labels.PathID, wall float64, open bool) {
	sum := w.byPath.At(path)
	*sum = weight{sum.wall + wall, true, sum.open || open}
}

func (w *weights) End(s *labels.Span) {
	if s.Flags&(labels.Summed|labels.Within) == 0 {
		w.add(s.Path, float64(s.Wall), s.Flags&labels.Open != 0)
	}
}

func (w *weights) Event(e labels.Event) {
	if s, ok := e.Detail.(*labels.Stats); ok {
		w.add(e.Path, s.Measure(labels.Wall).Total.Float64(), s.Flagged(labels.Open) > 0)
	}
}

// below maps each path to its shortest prefix in which nothing has the share. A
// small path stays if it leads to a large one, as concurrent children can be.
func (w *weights) below(info labels.Info, share float64) *events.PathMap[labels.PathID] {
	w.byPath.At(labels.Root)
	largest := make([]float64, len(w.byPath))
	for path := labels.PathID(len(largest) - 1); path != labels.Root; path-- {
		own, parent := w.byPath[path], info.Paths.Parent(path)
		if !w.byPath[parent].hasSpans {
			w.byPath[parent].wall += own.wall
		}
		if own.open && info.State == labels.Died {
			own.wall = math.Inf(1) // the program may have hung there
		}
		largest[path] = max(largest[path], own.wall)
		largest[parent] = max(largest[parent], largest[path])
	}
	total := w.byPath[labels.Root].wall
	return events.NewPathMap(info.Paths, labels.Root, func(top, path labels.PathID, _ string) labels.PathID {
		if top == labels.Root && int(path) < len(largest) && largest[path]/total < share {
			return path
		}
		return top
	})
}
