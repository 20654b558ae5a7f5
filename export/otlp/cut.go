package otlp

import (
	"cmp"
	"maps"

	"github.com/timingview/timingview/internal/events"
	"github.com/timingview/timingview/labels"
)

// maxHeld bounds the candidates and links that one replay holds. Traces that run
// side by side and would pass it wait for another replay.
var maxHeld = 1 << 20

// cut chooses the spans to keep in the traces above maxSpans.
func (p *plan) cut() error {
	// Leave room for the counted spans: one for each path at least, if half will do.
	room := min(max(p.src.Info().Paths.Len(), p.maxSpans/10), p.maxSpans/2)
	c := &cutter{plan: p, keep: p.maxSpans - room, waiting: maps.Clone(p.sizes)}
	for last := -1; len(c.waiting) > 0 && len(c.waiting) != last; {
		last = len(c.waiting)
		c.choices, c.held = map[labels.SpanID]*choice{}, 0
		if err := p.replay(c); err != nil {
			return err
		}
	}
	for more := c.lacksParents; more; {
		a := &ancestry{plan: p, parents: map[labels.SpanID]labels.SpanID{}}
		before := p.kept.size
		if err := p.replay(a); err != nil {
			return err
		}
		more = p.kept.size > before
	}
	return nil
}

// A cutter keeps the longest spans of each trace.
type cutter struct {
	labels.Discard
	*plan
	keep    int
	waiting map[labels.SpanID]int64   // the sizes of the traces yet to be cut
	choices map[labels.SpanID]*choice // of those that this replay has met; nil if put off
	held    int

	lacksParents bool // a kept span is longer than a parent that was not kept
}

func (c *cutter) End(s *labels.Span) {
	ch, met := c.choices[s.Root]
	if !met {
		size := c.waiting[s.Root]
		if size == 0 {
			return
		}
		if c.held == 0 || c.held+c.keep <= maxHeld {
			ch = &choice{size, events.Slowest[candidate]{Limit: c.keep, Tie: outerFirst}}
			c.held += c.keep
		}
		c.choices[s.Root] = ch
	}
	if ch == nil {
		return
	}
	if ch.longest.Admits(s.Wall) {
		ch.longest.Offer(s.Wall, &candidate{s.Path, s.ID, s.Parent})
	}
	ch.left--
	if ch.left > 0 {
		return
	}
	kept := ch.longest.Sorted()
	for _, k := range kept {
		c.kept.add(k.id)
	}
	for _, k := range kept {
		c.lacksParents = c.lacksParents || !c.kept.has(k.parent) && c.seen.has(k.parent)
	}
	c.held -= c.keep
	delete(c.choices, s.Root)
	delete(c.waiting, s.Root)
}

type candidate struct {
	path       labels.PathID
	id, parent labels.SpanID
}

// outerFirst puts a parent, whose path is the lower, before a child of its length.
func outerFirst(a, b *candidate) int {
	return cmp.Or(cmp.Compare(a.path, b.path), cmp.Compare(a.id, b.id))
}

// A choice holds the best candidates of one trace so far.
type choice struct {
	left    int64 // spans yet to come
	longest events.Slowest[candidate]
}

// An ancestry keeps the ancestors of kept spans. It remembers recent parents, or
// a chain of spans that each outlive their parent would take a replay for each.
type ancestry struct {
	labels.Discard
	*plan
	parents map[labels.SpanID]labels.SpanID
}

func (a *ancestry) Begin(s *labels.Span) {
	if a.sizes[s.Root] == 0 {
		return
	}
	if !a.kept.has(s.ID) {
		if len(a.parents) == maxHeld/2 {
			clear(a.parents)
		}
		a.parents[s.ID] = s.Parent
		return
	}
	for id := s.Parent; a.seen.has(id) && !a.kept.has(id); id = a.parents[id] {
		a.kept.add(id)
	}
}
