package query

import (
	"math"
	"runtime"
	"sync"

	"golang.org/x/sync/errgroup"

	"github.com/timingview/timingview/internal/events"
	"github.com/timingview/timingview/internal/notes"
	"github.com/timingview/timingview/labels"
)

// minShare keeps, in each source, the paths that have a share of a metric in all
// of them together.
func minShare(sources []labels.Source, m labels.Metric, share float64) []labels.Source {
	weigh := sync.OnceValues(func() (*scale, error) { return newScale(sources, m) })
	views := make([]labels.Source, len(sources))
	for i, src := range sources {
		views[i] = &events.Derived{From: src, Play: func(sink labels.Sink) error {
			s, err := weigh()
			if err != nil {
				return err
			}
			if m != labels.Wall && s.total == 0 {
				notes.Say(sink, notes.Unmatched, "no span has any "+m.String()+" to take a share of", "")
			}
			return (&pruner{tops: s.below(src.Info().Paths, share)}).run(src, sink)
		}}
	}
	return views
}

// weights is a sink that finds each path's total of a metric.
type weights struct {
	labels.Discard
	metric labels.Metric
	died   bool
	byPath events.ByPath[weight]
}

type weight struct {
	total float64
	known bool
	hung  bool // the program may have spent any time there
}

func (w *weight) add(o weight) { *w = weight{w.total + o.total, w.known || o.known, w.hung || o.hung} }

func (w *weights) End(s *labels.Span) {
	if s.Flags&(labels.Summed|labels.Within) == 0 {
		total := s.Total(w.metric)
		w.byPath.At(s.Path).add(weight{float64(max(total, 0)), total >= 0, w.died && s.Flags&labels.Open != 0})
	}
}

func (w *weights) Event(e labels.Event) {
	if s, ok := e.Detail.(*labels.Stats); ok {
		sums := s.Measure(w.metric)
		w.byPath.At(e.Path).add(weight{sums.Total.Float64(), sums.Count > 0, w.died && s.Flagged(labels.Open) > 0})
	}
}

// A scale knows how large the paths of some sources are in all.
type scale struct {
	paths *labels.Paths
	// For each path, the total of the largest at or below it. A small path stays if
	// it leads to a large one, as concurrent children can be.
	largest []float64
	total   float64
}

func newScale(sources []labels.Source, m labels.Metric) (*scale, error) {
	each := make([]weights, len(sources))
	var readers errgroup.Group
	readers.SetLimit(runtime.GOMAXPROCS(0))
	for i, src := range sources {
		each[i] = weights{metric: m, died: src.Info().State == labels.Died}
		readers.Go(func() error { return src.Replay(&each[i]) })
	}
	if err := readers.Wait(); err != nil {
		return nil, err
	}
	s, all := &scale{paths: sources[0].Info().Paths}, each[0].byPath
	if len(sources) > 1 {
		s.paths, all = labels.NewPaths(), nil
		for i, src := range sources {
			common := copyPaths(src.Info().Paths, s.paths, labels.Root)
			for path, w := range each[i].byPath {
				all.At(common.At(labels.PathID(path))).add(w)
			}
		}
	}
	all.At(labels.Root)
	s.largest = make([]float64, len(all))
	for path := labels.PathID(len(all) - 1); path != labels.Root; path-- {
		own, parent := all[path], s.paths.Parent(path)
		if !all[parent].known {
			all[parent].total += own.total
		}
		if own.hung {
			own.total = math.Inf(1)
		}
		s.largest[path] = max(s.largest[path], own.total)
		s.largest[parent] = max(s.largest[parent], s.largest[path])
	}
	s.total = all[labels.Root].total
	return s, nil
}

// below maps each path of a source to its shortest prefix in which nothing has the share.
func (s *scale) below(paths *labels.Paths, share float64) *events.PathMap[labels.PathID] {
	common := copyPaths(paths, s.paths, labels.Root)
	return events.NewPathMap(paths, labels.Root, func(top, path labels.PathID, _ string) labels.PathID {
		if top != labels.Root {
			return top
		}
		weighed := path
		if paths != s.paths {
			weighed = common.At(path)
		}
		if int(weighed) < len(s.largest) && s.largest[weighed]/s.total < share {
			return path
		}
		return labels.Root
	})
}
