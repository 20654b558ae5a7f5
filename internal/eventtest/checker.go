// Package eventtest holds sources to the rules of package labels. Only tests import it.
package eventtest

import (
	"bytes"
	"maps"
	"testing"

	"github.com/stretchr/testify/require"

	"github.com/timingview/timingview/labels"
	"github.com/timingview/timingview/timing/tree"
)

// A Checker is a sink that fails a test if its source breaks a rule.
type Checker struct {
	// Damaged asks only for what holds of any bytes: ids may repeat, a span may
	// change between its ends, and an event may name a span that is not open.
	Damaged bool
	// Keep fills Spans and Events. Without it, memory follows the open spans.
	Keep bool

	Spans  []labels.Span // in order of their ends
	Events []labels.Event
	Begun  int

	t      testing.TB
	info   labels.Info
	fold   tree.Fold
	open   map[openSpan][]labels.Span // several only if ids repeat
	stacks map[*labels.Track][]labels.SpanID
	seen   map[labels.SpanID]bool
}

type openSpan struct {
	track *labels.Track
	id    labels.SpanID
}

// Fold checks a source, and returns its tree.
func Fold(t testing.TB, src labels.Source) *tree.Tree {
	t.Helper()
	return new(Checker).Check(t, src)
}

// Keep checks a source, and that a second replay is the same. It keeps the events.
func Keep(t testing.TB, src labels.Source) *Checker {
	t.Helper()
	first, second := &Checker{Keep: true}, &Checker{Keep: true}
	first.Check(t, src)
	second.Check(t, src)
	require.Len(t, second.Spans, len(first.Spans))
	require.Len(t, second.Events, len(first.Events))
	for i := range first.Spans {
		a, b := &first.Spans[i], &second.Spans[i]
		first.require(sameBeginning(a, b) && a.Wall == b.Wall && a.Self == b.Self && a.CPU == b.CPU &&
			bytes.Equal(a.Attrs, b.Attrs), "a second replay is the same", a)
	}
	return first
}

// Check replays a source into c, and returns its tree.
func (c *Checker) Check(t testing.TB, src labels.Source) *tree.Tree {
	t.Helper()
	c.t, c.info = t, src.Info()
	c.open, c.stacks = map[openSpan][]labels.Span{}, map[*labels.Track][]labels.SpanID{}
	c.seen = map[labels.SpanID]bool{}
	require.NoError(t, src.Replay(c))
	require.Zero(t, len(c.open), "spans that never ended")
	return c.fold.Finish(src.Info())
}

func (c *Checker) require(ok bool, rule string, what any) {
	if !ok {
		c.t.Fatalf("%s: %+v", rule, what)
	}
}

func sameBeginning(a, b *labels.Span) bool {
	return a.ID == b.ID && a.Parent == b.Parent && a.Root == b.Root && a.Path == b.Path &&
		*a.Track == *b.Track && a.Start == b.Start && a.Depth == b.Depth
}

// Begin implements labels.Sink.
func (c *Checker) Begin(s *labels.Span) {
	c.Begun++
	c.require(s.Track != nil && s.Path != labels.Root && int(s.Path) < c.info.Paths.Len(), "has a track and a path", s)
	key := openSpan{s.Track, s.ID}
	c.require(c.Damaged || s.ID != 0 && !c.seen[s.ID] && c.open[key] == nil, "has an id of its own", s)
	if c.Keep {
		c.seen[s.ID] = true
	}
	c.open[key] = append(c.open[key], s.Clone())
	if !s.Track.Loose {
		c.require(int(s.Depth) == len(c.stacks[s.Track]), "depth counts the open spans", s)
		c.stacks[s.Track] = append(c.stacks[s.Track], s.ID)
	}
}

// End implements labels.Sink.
func (c *Checker) End(s *labels.Span) {
	key := openSpan{s.Track, s.ID}
	begun := c.open[key]
	c.require(len(begun) > 0, "ends after it begins", s)
	c.open[key] = begun[1:]
	if len(begun) == 1 {
		delete(c.open, key)
	}
	if stack := c.stacks[s.Track]; !s.Track.Loose {
		c.require(stack[len(stack)-1] == s.ID, "the innermost ends first", s)
		c.stacks[s.Track] = stack[:len(stack)-1]
		if len(stack) == 1 {
			delete(c.stacks, s.Track)
		}
	}
	c.require(min(s.Wall, s.Self) >= 0 && min(s.CPU, s.SelfCPU) >= labels.Unknown, "no time is negative", s)
	if !c.Damaged {
		c.require(sameBeginning(s, &begun[0]), "is the same at both ends", s)
		c.require(bytes.HasPrefix(s.Attrs, begun[0].Attrs), "keeps its attributes", s)
		c.require(c.info.LateAttrs || len(s.Attrs) == len(begun[0].Attrs), "has late attributes only if Info says so", s)
	}
	if c.Keep {
		c.Spans = append(c.Spans, s.Clone())
	}
	c.fold.End(s)
}

// Event implements labels.Sink.
func (c *Checker) Event(e labels.Event) {
	c.require(int(e.Path) < c.info.Paths.Len(), "has a path of this source", e)
	c.require(c.Damaged || e.Span == 0 || c.open[openSpan{e.Track, e.Span}] != nil, "is in an open span", e)
	if c.Keep {
		c.Events = append(c.Events, e.Clone())
	}
	c.fold.Event(e)
}

// Of returns the events of one kind that c kept.
func Of[D labels.Detail](c *Checker) (events []labels.Event, details []D) {
	for _, e := range c.Events {
		if d, ok := e.Detail.(D); ok {
			events, details = append(events, e), append(details, d)
		}
	}
	return events, details
}

// Bare returns notes with only their text, name and count, to compare.
func Bare(notes []labels.Note) (bare []labels.Note) {
	for _, n := range notes {
		bare = append(bare, labels.Note{Text: n.Text, Name: n.Name, Count: n.Count})
	}
	return bare
}

// Sums is all that some Stats say but their histogram, in a form to compare.
type Sums struct {
	Count    int64
	Flagged  [8]int64
	Measures map[labels.Metric]labels.Measure
}

// SumsOf returns what s says.
func SumsOf(s *labels.Stats) Sums {
	sums := Sums{Count: s.Count, Measures: map[labels.Metric]labels.Measure{}}
	for bit := range sums.Flagged {
		sums.Flagged[bit] = s.Flagged(1 << bit)
	}
	for m := range (labels.Clocks.Metrics() | s.Metrics()).All() {
		sums.Measures[m] = s.Measure(m)
	}
	return sums
}

// Histogram returns that of s, or nil if it is not known.
func Histogram(s *labels.Stats) map[float64]int64 {
	if s.Histogram() == nil {
		return nil
	}
	return maps.Collect(s.Histogram())
}

// Mark returns the event for a mark.
func Mark(track *labels.Track, span labels.SpanID, name string, time int64) labels.Event {
	return labels.Event{Track: track, Span: span, Time: time, Detail: &labels.Mark{Name: name}}
}
