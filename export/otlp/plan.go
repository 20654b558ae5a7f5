package otlp

import (
	"cmp"
	"context"
	"math"

	"github.com/timingview/timingview/internal/events"
	"github.com/timingview/timingview/labels"
)

// A plan says what becomes of each span. It takes replays of its own because
// tracks arrive in any order: no trace is known to be whole before the end.
type plan struct {
	ctx      context.Context
	src      labels.Source
	maxSpans int

	seen        idSet // every span
	marked      idSet // those with marks
	first, last int64 // the times of the earliest and latest events

	roots   idSet                   // of the traces to export
	leftOut int64                   // how many others there are
	slowest []ranked                // some of them, slowest first
	sizes   map[labels.SpanID]int64 // of those above maxSpans, by root
	kept    idSet                   // the spans of such traces that are not summed
}

func makePlan(ctx context.Context, src labels.Source, maxSpans, maxTraces int) (*plan, error) {
	p := &plan{ctx: ctx, src: src, maxSpans: maxSpans, first: math.MaxInt64, last: math.MinInt64}
	c := &firstPass{plan: p, traces: newLongestTraces(maxTraces)}
	if maxTraces == math.MaxInt {
		c.traces = newLongestTraces(listedTraces)
	}
	if err := p.replay(c); err != nil {
		return nil, err
	}
	if p.first > p.last {
		p.first, p.last = 0, 0
	}
	p.slowest = c.traces.top()
	if p.roots.size > int64(maxTraces) {
		p.leftOut, p.roots = p.roots.size-int64(maxTraces), idSet{}
		for _, r := range p.slowest {
			p.roots.add(r.root)
		}
	}
	if p.seen.size <= int64(maxSpans) {
		return p, nil
	}
	if err := p.measure(); err != nil {
		return nil, err
	}
	return p, p.cut()
}

func (p *plan) replay(sink labels.Sink) error {
	if err := p.ctx.Err(); err != nil {
		return err
	}
	return p.src.Replay(sink)
}

// measure finds the traces above maxSpans.
func (p *plan) measure() error {
	// Too many roots to count one by one first share counters. Most of them then
	// have a counter that stays under the limit.
	const counters = 1 << 20
	var shared []int64
	if p.roots.size > counters/16 {
		shared = make([]int64, counters)
		if err := p.replay(events.OnEnd(func(s *labels.Span) { shared[mix(uint64(s.Root))%counters]++ })); err != nil {
			return err
		}
	}
	p.sizes = map[labels.SpanID]int64{}
	err := p.replay(events.OnEnd(func(s *labels.Span) {
		if p.roots.has(s.Root) && (shared == nil || shared[mix(uint64(s.Root))%counters] > int64(p.maxSpans)) {
			p.sizes[s.Root]++
		}
	}))
	for root, size := range p.sizes {
		if size <= int64(p.maxSpans) {
			delete(p.sizes, root)
		}
	}
	return err
}

// A firstPass is the first replay.
type firstPass struct {
	labels.Discard
	*plan
	traces *longestTraces
}

func (c *firstPass) End(s *labels.Span) {
	c.seen.add(s.ID)
	c.roots.add(s.Root)
	c.traces.add(s)
	c.cover(s.Start, s.Start+s.Wall)
}

func (c *firstPass) Event(e labels.Event) {
	if _, ok := e.Detail.(*labels.Mark); ok {
		c.marked.add(e.Span)
	}
	if e.Timed() {
		c.cover(e.Time, e.Time)
	}
}

func (c *firstPass) cover(from, to int64) { c.first, c.last = min(c.first, from), max(c.last, to) }

// A longestTraces finds the n traces with the longest spans. That is the root's length
// in most, but a root may be missing, or be outlived by a child.
type longestTraces struct {
	n      int
	floor  int64 // n traces are known to reach it
	byRoot map[labels.SpanID]ranked
}

type ranked struct {
	root labels.SpanID
	wall int64
	path labels.PathID
}

func newLongestTraces(n int) *longestTraces {
	return &longestTraces{n: n, floor: -1, byRoot: map[labels.SpanID]ranked{}}
}

func (r *longestTraces) add(s *labels.Span) {
	if s.Wall <= r.floor {
		return
	}
	if old, ok := r.byRoot[s.Root]; ok && old.wall >= s.Wall {
		return
	}
	r.byRoot[s.Root] = ranked{s.Root, s.Wall, s.Path}
	if len(r.byRoot)/2 >= r.n {
		top := r.top()
		clear(r.byRoot)
		for _, t := range top {
			r.byRoot[t.root] = t
		}
		r.floor = top[len(top)-1].wall
	}
}

func (r *longestTraces) top() []ranked {
	byRoot := func(a, b *ranked) int { return cmp.Compare(a.root, b.root) }
	slowest := events.Slowest[ranked]{Limit: r.n, Tie: byRoot}
	for _, t := range r.byRoot {
		slowest.Offer(t.wall, &t)
	}
	return slowest.Sorted()
}
