package report

import (
	"github.com/timingview/timingview/internal/caps"
	"github.com/timingview/timingview/internal/events"
	"github.com/timingview/timingview/labels"
	"github.com/timingview/timingview/timing/tree"
)

// A Census is a fold that also counts what a tree does not keep.
type Census struct {
	// OnlyUnusual keeps in the tree only the paths that draw a note, so that an
	// export need not hold more than it would by itself.
	OnlyUnusual bool
	// With it, Spans counts all, and Measured those that have a self value of Metric.
	Metric          labels.Metric
	Spans, Measured int64

	// OnlySummed counts the spans that did not come one by one: of the names that
	// Label matches, if it is set.
	Label         func(name string) bool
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
	passes bool // To looks at spans
	census *Census
	paths  *labels.Paths
	fold   tree.Fold
	capped *events.PathMap[bool] // the path stands for others, or had its name cut
	track  *labels.Track         // the last one seen
}

func (c *Census) newCounter(paths *labels.Paths, next labels.Sink) *counter {
	_, discards := next.(labels.Discard)
	return &counter{
		Forwarder: events.Forward(next, events.SamePath, nil),
		passes:    !discards,
		census:    c,
		paths:     paths,
		fold:      tree.Fold{NoMarks: true, NoHistograms: true},
		capped: events.NewPathMap(paths, false, func(_ bool, _ labels.PathID, name string) bool {
			return name == labels.Overflow || len(name) > caps.MaxName
		}),
	}
}

func (k *counter) Begin(s *labels.Span) {
	if k.passes {
		k.To.Begin(s)
	}
}

func (k *counter) End(s *labels.Span) {
	c := k.census
	if s.Flags&labels.Summed != 0 {
		k.summed(s.Path, -1)
	} else if c.OnlyUnusual {
		c.count(s)
	}
	if !c.OnlyUnusual {
		k.see(s.Track, s.Start, s.Start+s.Wall)
		k.fold.End(s)
	} else if s.Flags&(labels.Open|labels.Forced|labels.Clipped) != 0 || k.capped.At(s.Path) {
		k.fold.End(s)
	}
	if k.passes {
		k.To.End(s)
	}
}

func (c *Census) count(s *labels.Span) {
	c.Spans++
	switch m := c.Metric; {
	case m == labels.Wall, m == labels.CPU && s.SelfCPU >= 0, s.Values != nil && s.Values.Known.Has(m):
		c.Measured++
	}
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
		c.Spans, c.Measured = c.Spans+d.Count, c.Measured+d.Measure(c.Metric).SelfCount
	}
	k.fold.Event(e)
	k.Forwarder.Event(e)
}

func (k *counter) see(track *labels.Track, start, end int64) {
	c := k.census
	if track != k.track {
		if c.Tracks == nil {
			c.Tracks, c.Start, c.End = map[uint64]struct{}{}, start, end
		}
		k.track, c.Tracks[track.ID] = track, struct{}{}
	}
	c.Start, c.End = min(c.Start, start), max(c.End, end)
}

func (k *counter) summed(path labels.PathID, n int64) {
	if c := k.census; c.Label == nil || c.Label(k.paths.Name(path)) {
		c.OnlySummed += n
	}
}
