package report

import (
	"github.com/timingview/timingview/internal/events"
	"github.com/timingview/timingview/labels"
	"github.com/timingview/timingview/timing/tree"
)

// A Census is a fold that also counts what a tree does not keep.
type Census struct {
	// OnlyUnusual keeps in the tree only the paths that draw a note, so that an
	// export need not hold more than it would by itself. All then sums every span.
	OnlyUnusual bool
	All         labels.Stats

	// OnlySummed counts the spans that did not come one by one: of Label, if it is set.
	Label         *string
	OnlySummed    int64
	Marks, Gauges int64
	// From the first span or mark to the end of the last, if there is any.
	Start, End int64
	Tracks     map[uint64]struct{}
	// Tree holds all sources that were read to their end; nil if there is none.
	Tree *tree.Tree
}

// Read reads a source.
func (c *Census) Read(src labels.Source) error { return c.Tap(src).Replay(labels.Discard{}) }

// Tap returns src, made to tell c of its first replay. That spares a reading.
func (c *Census) Tap(src labels.Source) labels.Source {
	tapped := false
	return &events.Derived{From: src, Play: func(sink labels.Sink) error {
		if tapped {
			return src.Replay(sink)
		}
		tapped = true
		counter := c.newCounter(src.Info().Paths, sink)
		if err := src.Replay(counter); err != nil {
			return err
		}
		if t := counter.fold.Finish(src.Info()); c.Tree == nil {
			c.Tree = t
		} else {
			c.Tree.Merge(t)
		}
		return nil
	}}
}

type counter struct {
	events.Forwarder
	census *Census
	paths  *labels.Paths
	fold   tree.Fold
	capped *events.PathMap[bool] // the path stands for others, or had its name cut
	track  *labels.Track         // the last one seen
}

func (c *Census) newCounter(paths *labels.Paths, next labels.Sink) *counter {
	c.All.SetHistogram(nil)
	return &counter{
		Forwarder: events.Forward(next, events.SamePath, nil),
		census:    c,
		paths:     paths,
		fold:      tree.Fold{NoMarks: true, NoHistograms: true},
		capped: events.NewPathMap(paths, false, func(_ bool, _ labels.PathID, name string) bool {
			return name == labels.Overflow || len(name) > labels.MaxName
		}),
	}
}

func (k *counter) End(s *labels.Span) {
	c := k.census
	if s.Flags&labels.Summed != 0 {
		k.summed(s.Path, -1)
	}
	if c.OnlyUnusual {
		c.All.Add(s)
	} else {
		k.see(s.Track, s.Start, s.Start+s.Wall)
	}
	if !c.OnlyUnusual || s.Flags&(labels.Open|labels.Forced|labels.Clipped) != 0 || k.capped.At(s.Path) {
		k.fold.End(s)
	}
	k.To.End(s)
}

func (k *counter) Event(e labels.Event) {
	c := k.census
	switch d := e.Detail.(type) {
	case *labels.Mark:
		c.Marks++
		k.see(e.Track, e.Time, e.Time)
	case *labels.Gauge:
		c.Gauges++
	case *labels.Stats:
		k.summed(e.Path, d.Count)
		c.All.Merge(d)
	}
	k.fold.Event(e)
	k.Forwarder.Event(e)
}

func (k *counter) see(track *labels.Track, start, end int64) {
	c := k.census
	if c.Tracks == nil {
		c.Tracks, c.Start, c.End = map[uint64]struct{}{}, start, end
	}
	c.Start, c.End = min(c.Start, start), max(c.End, end)
	if track != k.track {
		k.track, c.Tracks[track.ID] = track, struct{}{}
	}
}

func (k *counter) summed(path labels.PathID, n int64) {
	if c := k.census; c.Label == nil || *c.Label == k.paths.Name(path) {
		c.OnlySummed += n
	}
}
