package query

import (
	"github.com/timingview/timingview/internal/events"
	"github.com/timingview/timingview/internal/notes"
	"github.com/timingview/timingview/labels"
	"github.com/timingview/timingview/timing/tree"
)

// foldRecursion keeps the quantiles of wall time, and of one more metric.
func foldRecursion(src labels.Source, quantiles labels.Metric) *events.Derived {
	paths := labels.NewPaths()
	return &events.Derived{From: src, Paths: paths, Play: func(sink labels.Sink) error {
		in := &summingSink{Fold: tree.Fold{QuantilesOf: quantiles}, out: sink}
		if err := src.Replay(in); err != nil {
			return err
		}
		in.notes.Replay(sink)
		var send func(parent labels.PathID, nodes []*tree.Node)
		send = func(parent labels.PathID, nodes []*tree.Node) {
			for _, n := range nodes {
				path := paths.Child(parent, n.Name)
				sink.Event(events.Totals(path, &n.Stats))
				send(path, n.Children())
			}
		}
		send(labels.Root, in.Finish(src.Info()).FoldRecursion().Roots)
		return nil
	}}
}

// A summingSink folds spans, gathers notes, and passes on the other events that
// have no path.
type summingSink struct {
	tree.Fold
	notes notes.List
	out   labels.Sink
}

func (v *summingSink) Event(e labels.Event) {
	switch note, isNote := e.Detail.(*labels.Note); {
	case isNote:
		v.notes.Add(*note)
	case e.Path != labels.Root:
		v.Fold.Event(e)
	default:
		e.Span = 0
		v.out.Event(e)
	}
}
