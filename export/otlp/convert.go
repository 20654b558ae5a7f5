package otlp

import (
	"cmp"
	"context"
	"maps"
	"math"
	"slices"
	"time"

	"github.com/timingview/timingview/export/internal/attrs"
	"github.com/timingview/timingview/export/internal/text"
	"github.com/timingview/timingview/labels"
)

// recordingName names the root for what belongs to no span. Its SpanID is 0.
const recordingName = "(recording)"

// A converter is the last replay: it carries out a plan.
type converter struct {
	*plan
	paths            *labels.Paths
	wholeIDs, cutIDs ids
	epoch            int64 // the source's time 0, since 1970
	guessed          bool  // the source did not tell it
	maxEvents        int   // on one span
	report           *Report
	out              func(*span)

	summaries map[labels.SpanID]*summary   // by root, for cut traces under way
	lists     map[labels.SpanID]*eventList // for open spans that have marks
	totals    *summary                     // nil until there are some
	stray     eventList                    // what belongs to no span

	spansLeftOut, marksLeftOut, orphans int64

	span  span
	attrs attrs.List
}

func newConverter(ctx context.Context, info labels.Info, p *plan, end time.Time) *converter {
	c := &converter{
		plan:      p,
		paths:     info.Paths,
		summaries: map[labels.SpanID]*summary{},
		lists:     map[labels.SpanID]*eventList{},
		stray:     eventList{sent: true},
		guessed:   info.Start.IsZero(),
	}
	c.wholeIDs, c.cutIDs = newIDs(ctx, info.ID, p.maxSpans)
	switch {
	case !c.guessed:
		c.epoch = info.Start.UnixNano()
	case end.IsZero():
		c.epoch = time.Now().UnixNano() - p.last
	default:
		c.epoch = end.UnixNano() - p.last
	}
	return c
}

// ids returns those of a trace.
func (c *converter) ids(root labels.SpanID) *ids {
	// The totals under root 0 are cut only if they have very many paths.
	if c.sizes[root] > 0 || root == 0 && c.paths.Len() >= minCountedPaths {
		return &c.cutIDs
	}
	return &c.wholeIDs
}

func (c *converter) name(path labels.PathID) string { return spell(c.paths.Name(path)) }

func spell(name string) string { return cmp.Or(text.Valid(name), text.Unnamed) }

// summary returns that of a span's trace, or nil if the trace is not cut.
func (c *converter) summary(s *labels.Span) *summary {
	if len(c.sizes) == 0 {
		return nil
	}
	sum := c.summaries[s.Root]
	if sum == nil && c.sizes[s.Root] > 0 {
		sum = newSummary(s.Root, c.sizes[s.Root], c.maxSpans)
		c.summaries[s.Root] = sum
	}
	return sum
}

func (c *converter) Begin(s *labels.Span) {
	sum := c.summary(s)
	summed := sum != nil && !c.kept.has(s.ID)
	if summed {
		sum.begin(s, c.kept.has(s.Parent))
	}
	if c.marked.has(s.ID) {
		c.lists[s.ID] = &eventList{root: s.Root, span: s.ID, sent: !summed && c.roots.has(s.Root)}
	}
}

func (c *converter) End(s *labels.Span) {
	var events []event
	if list := c.lists[s.ID]; list != nil {
		events = list.events
		delete(c.lists, s.ID)
	}
	sum := c.summary(s)
	switch {
	case !c.roots.has(s.Root):
		c.spansLeftOut++
	case sum == nil:
		c.convert(s, events)
	case c.kept.has(s.ID):
		c.convert(s, events)
		sum.keep(s.Path, c.cutIDs.span(s.ID))
	default:
		sum.end(s, c.kept.has(s.Parent))
	}
	if sum != nil {
		sum.left--
		if sum.left == 0 {
			c.count(sum, c.wholeIDs.top())
			delete(c.summaries, s.Root)
		}
	}
}

func (c *converter) convert(s *labels.Span, events []event) {
	ids := c.ids(s.Root)
	out := c.start(s.Root, ids.span(s.ID), c.name(s.Path), s.Start, s.Wall)
	switch {
	case s.Parent == 0:
	case c.seen.has(s.Parent):
		out.parent = ids.span(s.Parent)
	default:
		c.orphans++
		if under := c.paths.Parent(s.Path); under != labels.Root {
			c.attrs.Add(labels.String(attrs.Prefix+"missing_parent", c.name(under)))
		}
	}
	c.attrs.User(s.Attrs)
	if s.Wall == 0 && s.Flags&labels.Open == 0 {
		c.attrs.Int(attrs.Wall, 0)
	}
	c.attrs.Int(attrs.Self, s.Self)
	c.attrs.Time(attrs.CPU, s.CPU)
	c.attrs.Time(attrs.SelfCPU, s.SelfCPU)
	if s.Track.Thread != 0 {
		c.attrs.Int(attrs.ThreadID, s.Track.Thread)
	}
	c.attrs.Add(labels.String(attrs.ThreadName, text.Valid(s.Track.Name)))
	if s.Flags&labels.Concurrent != 0 {
		c.attrs.Add(labels.Bool(attrs.Prefix+"concurrent", true))
	}
	c.attrs.Unusual(s)
	out.events = events
	if s.Flags&labels.Forced != 0 {
		out.failure = "ended by force"
	}
	c.emit()
}

// start begins the next span of the output, as a root without attributes.
func (c *converter) start(root labels.SpanID, id uint64, name string, start, wall int64) *span {
	c.attrs.Reset()
	// Jaeger puts a warning on a span of no length.
	start += c.epoch
	end := start + min(max(wall, 1), math.MaxInt64-max(start, 0))
	c.span = span{trace: c.ids(root).trace(root), id: id, parent: c.wholeIDs.top(), name: name, start: start, end: end}
	return &c.span
}

// impliedZeros has the keys that are left out if they are zero. Most parts of the
// scheduler's split are, and running time stays to show that the split is known.
var impliedZeros = func() map[string]bool {
	keys := map[string]bool{}
	for m := range ((labels.Scheduler.Metrics() | labels.Reasons.Metrics()) &^ (1 << labels.Running)).All() {
		total, self := attrs.Keys(m)
		keys[total], keys[self] = true, true
	}
	return keys
}()

func (c *converter) emit() {
	c.span.attrs = c.attrs.All[:0]
	for _, a := range c.attrs.All {
		switch a.Kind() {
		case labels.KindInt:
			if a.Int() == 0 && impliedZeros[a.Key] {
				continue
			}
		case labels.KindFloat:
			// One of these makes Jaeger fail on every trace and search that has it.
			if name := attrs.NonFinite(a.Float()); name != "" {
				a = labels.String(a.Key, name)
			}
		default:
		}
		c.span.attrs = append(c.span.attrs, a)
	}
	c.out(&c.span)
}

// Totals have no times, so their counted spans begin with the first event.
func (c *converter) addTotals(path labels.PathID, s *labels.Stats) {
	if s.Count == 0 {
		return
	}
	if c.totals == nil {
		c.totals = newSummary(0, 0, c.maxSpans)
	}
	c.totals.node(nodeKey{path: path}, c.first).Merge(s)
}

// finish exports what belongs to no span, and completes the report.
func (c *converter) finish() {
	for _, root := range slices.Sorted(maps.Keys(c.summaries)) {
		c.count(c.summaries[root], c.wholeIDs.top()) // only if this replay was shorter than the others
	}
	r := c.report
	r.Traces += c.roots.size
	for _, t := range c.slowest[:min(len(c.slowest), listedTraces)] {
		for c.paths.Parent(t.path) != labels.Root {
			t.path = c.paths.Parent(t.path)
		}
		r.Slowest = append(r.Slowest, Trace{c.ids(t.root).trace(t.root), c.name(t.path), time.Duration(t.wall)})
	}
	if c.totals != nil || len(c.stray.events) > 0 {
		c.start(0, c.ids(0).span(0), recordingName, c.first, c.last-c.first).events = c.stray.events
		c.emit()
		if c.totals != nil {
			c.count(c.totals, c.ids(0).span(0))
		}
		r.Traces++
		r.Slowest = append(r.Slowest, Trace{c.ids(0).trace(0), recordingName, time.Duration(c.last - c.first)})
	}
	slices.SortStableFunc(r.Slowest, func(a, b Trace) int { return cmp.Compare(b.Wall, a.Wall) })
	r.Slowest = r.Slowest[:min(len(r.Slowest), listedTraces)]

	r.note(noteSlower, c.leftOut)
	r.note(noteInSlower, c.spansLeftOut)
	r.note(noteMarksLost, c.marksLeftOut)
	r.note(noteOrphan, c.orphans)
	if c.guessed {
		r.note(noteNoDate, 1)
	}
}
