package html

import (
	"errors"

	"github.com/timingview/timingview/internal/events"
	"github.com/timingview/timingview/labels"
	"github.com/timingview/timingview/timing/query"
)

// views holds a trace as each part of the page sees it, which is as the command that
// prints the same does. With most filters all three are one, and are read once.
type views struct {
	tree  *view // as "timingview tree"
	sums  *view // as "top" and "why": not turned around or folded
	spans *view // as "slowest": also with their real lengths

	filter   query.Options
	from, to int64 // the edges of the window; 0 where there is none
}

func newViews(src labels.Source, filter query.Options, since *moment) views {
	v := views{filter: filter, from: int64(filter.From), to: int64(filter.To)}
	if since != nil {
		src, v.from = since.after(src), max(v.from, since.at)
	}
	filtered := func() *view { return &view{Source: query.Filter(src, filter)} }
	filter.Deduct = true
	v.tree = filtered()
	v.sums = v.tree
	if filter.Invert || filter.FoldRecursion {
		if filter.Invert {
			filter.Focus = nil // the tree shows its callers too
		}
		filter.Invert, filter.FoldRecursion, filter.Depth, filter.MinShare = false, false, 0, 0
		v.sums = filtered()
	}
	v.spans = v.sums
	if len(filter.Ignore) > 0 {
		// Shares of other sums would keep other paths. The tree says which stay.
		filter.Deduct, filter.MinShare = false, 0
		v.spans = filtered()
	}
	return v
}

var errChanged = errors.New("the trace has changed since it was read")

// A view is a source that fails if a replay has other spans than the first had, as
// when its file is written anew. Otherwise a page could mix two traces.
type view struct {
	labels.Source
	replayed bool
	checksum int64
}

func (v *view) Replay(sink labels.Sink) error {
	c := &checksummer{Forwarder: events.Forward(sink, events.SamePath, nil)}
	if err := v.Source.Replay(c); err != nil {
		return err
	}
	if v.replayed && c.sum != v.checksum {
		return errChanged
	}
	v.replayed, v.checksum = true, c.sum
	return nil
}

type checksummer struct {
	events.Forwarder
	sum int64
}

func (c *checksummer) End(s *labels.Span) {
	c.sum += (s.Start | 1) * (s.Wall + 1)
	c.To.End(s)
}
