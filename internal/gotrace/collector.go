package gotrace

import (
	"cmp"
	"maps"
	"slices"
	"strings"

	"github.com/timingview/timingview/internal/events"
	"github.com/timingview/timingview/labels"
)

// The names of the collector's spans. All but the first are those of go tool trace.
const (
	cycleName   = "GC cycle"
	markName    = "GC concurrent mark phase"
	sweepName   = "GC incremental sweep"
	assistName  = "GC mark assist"
	pausePrefix = "stop-the-world"
)

type phaseKind uint8

const (
	markPhase phaseKind = iota
	pausePhase
	assistPhase
	sweepPhase
)

var phaseTracks = [...]string{"GC", "GC pauses", "GC assists", "GC sweeps"}

// A phaseEvent is one end of something that the runtime did.
type phaseEvent struct {
	name  string
	time  int64
	scope uint64 // the goroutine or thread
	kind  phaseKind
	begin bool
}

type phaseKey struct {
	scope uint64
	kind  phaseKind
}

// An emitter is where spans go, with the ids given out so far.
type emitter struct {
	sink      labels.Sink
	paths     *labels.Paths
	lastSpan  labels.SpanID
	lastTrack uint64
	flags     labels.Flags // of every span
}

func (e *emitter) newTrack(name string, loose bool) *labels.Track {
	e.lastTrack++
	return &labels.Track{ID: e.lastTrack, Name: name, Loose: loose}
}

// push opens a span. The caller announces it.
func (e *emitter) push(s *events.Stack, parent labels.PathID, name string, now int64) *labels.Span {
	e.lastSpan++
	sp := s.Push(e.lastSpan, e.paths.Child(parent, name), now)
	sp.Flags |= e.flags
	return sp
}

// pop closes a span. The caller announces it.
func pop(s *events.Stack, now int64, flags labels.Flags) *labels.Span {
	sp := s.Pop(now, labels.Unknown)
	sp.Flags |= flags
	return sp
}

// A collector turns the runtime's phases into spans. A cycle lasts from the
// start of marking to the end of the pause that finishes it. Pauses, assists
// and the sweeps that follow are its concurrent children. A phase that began before
// the trace is left out without a note: a trace often starts in the middle of one.
type collector struct {
	*emitter
	tracks [len(phaseTracks)]*labels.Track
	cycles events.Stack
	cycle  labels.SpanID // the latest, unless the trace has had a gap since
	paused bool
	open   map[phaseKey]*events.Stack
	spare  events.Spares[events.Stack]
}

func newCollector(e *emitter) *collector {
	c := &collector{emitter: e, open: map[phaseKey]*events.Stack{}}
	for kind, name := range phaseTracks {
		c.tracks[kind] = e.newTrack(name, phaseKind(kind) != markPhase)
	}
	c.cycles.Track = c.tracks[markPhase]
	return c
}

func (c *collector) phase(e phaseEvent) {
	key := phaseKey{e.scope, e.kind}
	switch {
	case e.kind == markPhase && e.begin:
		c.endCycle(e.time, 0)
		cycle := c.push(&c.cycles, labels.Root, cycleName, e.time)
		c.cycle = cycle.ID
		c.sink.Begin(cycle)
		c.sink.Begin(c.push(&c.cycles, cycle.Path, e.name, e.time))
	case e.kind == markPhase && len(c.cycles.Spans) == 2:
		c.sink.End(pop(&c.cycles, e.time, 0))
	case e.begin:
		c.end(key, e.time, labels.Forced)
		c.begin(key, e)
	default:
		c.end(key, e.time, 0)
	}
	if e.kind == pausePhase {
		c.paused = e.begin
	}
	if len(c.cycles.Spans) == 1 && !c.paused {
		c.endCycle(e.time, 0)
	}
}

func (c *collector) endCycle(now int64, flags labels.Flags) {
	for len(c.cycles.Spans) > 0 {
		c.sink.End(pop(&c.cycles, now, flags))
	}
}

func (c *collector) begin(key phaseKey, e phaseEvent) {
	s := c.spare.Take()
	c.open[key] = s

	s.Track, s.Parent, s.Root = c.tracks[e.kind], 0, 0
	parent := labels.Root
	// The world also stops for other reasons, such as runtime.ReadMemStats.
	if strings.Contains(e.name, "GC") {
		s.Parent, s.Root = c.cycle, c.cycle
		parent = c.paths.Child(labels.Root, cycleName)
	}
	c.sink.Begin(c.push(s, parent, e.name, e.time))
}

func (c *collector) end(key phaseKey, now int64, flags labels.Flags) {
	if s, ok := c.open[key]; ok {
		c.sink.End(pop(s, now, flags))
		delete(c.open, key)
		c.spare.Put(s)
	}
}

// finish ends what is still open where the trace stops.
func (c *collector) finish(now int64) {
	c.paused, c.cycle = false, 0
	byID := func(a, b phaseKey) int { return cmp.Compare(c.open[a].Top().ID, c.open[b].Top().ID) }
	for _, key := range slices.SortedFunc(maps.Keys(c.open), byID) {
		c.end(key, now, labels.Open)
	}
	c.endCycle(now, labels.Open)
}
