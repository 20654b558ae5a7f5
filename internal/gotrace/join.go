package gotrace

import (
	"bytes"
	"errors"
	"fmt"
	"io"
	"maps"
	"slices"

	"github.com/timingview/timingview/internal/events"
	"github.com/timingview/timingview/internal/notes"
	"github.com/timingview/timingview/labels"
)

var (
	noteMoved = notes.Define("moved", "span lacks the scheduler's split, since it ended on another goroutine",
		"spans lack the scheduler's split, since they ended on another goroutine")
	noteUncovered = notes.Define("uncovered", "span lacks the scheduler's split, since the execution trace does not cover it",
		"spans lack the scheduler's split, since the execution trace does not cover them")
)

// The collector's spans and tracks take their ids from here up, far above a recording's.
const (
	firstJoinedSpan  = 1 << 52
	firstJoinedTrack = 3 << 60
)

// Join returns src with the scheduler's split added to the Values of its spans, with their
// waits and samples, and with the collector's tree. The function scheduler returns the
// execution trace that was taken while src was recorded, or nil if there is none. It is
// called once, and a trace that is not from a trace.bin is read into memory.
//
// A span's total is what its goroutine did from its start to its end, and its
// self value what that goroutine did while no child was open. A span gets no
// split if it ended on another goroutine than it began on, or if the execution
// trace does not cover all of it. Notes count both.
//
// Each replay reads the two side by side, so src must give its events in order of time.
// A trace.bin does.
func Join(src labels.Source, scheduler func() io.Reader) labels.Source {
	j := &joined{Source: src}
	switch in := scheduler().(type) {
	case nil:
		return src
	case storedTrace:
		j.trace, j.origin = io.NewSectionReader(in, 0, in.Size()), in.Origin()
	default:
		var all []byte
		all, j.failed = io.ReadAll(in)
		j.trace = io.NewSectionReader(bytes.NewReader(all), 0, int64(len(all)))
	}
	return j
}

// A storedTrace is what a trace.bin gives.
type storedTrace interface {
	io.ReaderAt
	Size() int64
	Origin() int64
}

type joined struct {
	labels.Source
	trace  *io.SectionReader
	origin int64 // see timeline.monotonic
	failed error
	moved  idSet // nil until a sink has wanted waits
}

func (j *joined) Info() labels.Info {
	info := j.Source.Info()
	info.HasCode = true
	return info
}

func (j *joined) timeline() *timeline {
	return &timeline{zero: j.Info().Start, monotonic: j.origin}
}

func (j *joined) listMoved() error {
	moved := idSet{}
	err := j.Source.Replay(events.OnEnd(func(sp *labels.Span) {
		if sp.Goroutine == 0 {
			moved.add(uint64(sp.ID))
		}
	}))
	if err == nil {
		j.moved = moved
	}
	return err
}

func (j *joined) Replay(sink labels.Sink) error {
	if j.moved == nil && events.WantsCode(sink) {
		if err := j.listMoved(); err != nil {
			return err
		}
	}
	info := j.Info()
	s := &joiner{
		sink:      sink,
		collector: newCollector(&emitter{sink, info.Paths, firstJoinedSpan, firstJoinedTrack, labels.Joined}),
		moved:     j.moved,
		next:      never,
		failed:    j.failed,

		endedElsewhere: pathCounts{},
		uncovered:      pathCounts{},
	}
	s.scheduler = newScheduler(sink, info.Paths, s)
	if s.failed == nil {
		s.reader, s.failed = newReader(j.trace, j.timeline(), s.scheduler)
	}
	if s.failed == nil {
		s.next = -never
	}
	if err := j.Source.Replay(s); err != nil {
		return err
	}
	s.readUntil(never - 1)
	if s.failed != nil && !isDamage(s.failed) {
		return fmt.Errorf("reading the stored execution trace: %w", s.failed)
	}
	s.report(info.Paths)
	return nil
}

// A joiner is the sink that reads the execution trace up to each end of a span, and adds
// the split to the span on its way through.
type joiner struct {
	unannotated
	sink      labels.Sink
	scheduler *scheduler
	collector *collector
	moved     idSet

	reader reader
	next   int64 // the time of its next event
	failed error

	open openSpans
	span labels.Span

	// These count the spans that lack the split.
	endedElsewhere, uncovered pathCounts
}

func (j *joiner) readUntil(t int64) {
	if j.next <= t && j.next != never {
		j.next, j.failed = j.reader.readUntil(t)
	}
}

// SpansMissing implements events.InOrder.
func (j *joiner) SpansMissing(until int64) {
	j.scheduler.muted = true
	j.readUntil(until)
	j.scheduler.muted = false
}

func (j *joiner) Begin(sp *labels.Span) {
	var g *goroutine
	var parent *span
	if sp.Goroutine != 0 {
		j.readUntil(sp.Start)
		if !j.scheduler.wantsCode || !j.moved.has(uint64(sp.ID)) {
			g = j.scheduler.goroutine(sp.Goroutine)
		}
	}
	if sp.Parent != 0 && sp.Flags&labels.Concurrent == 0 {
		if found := j.open.find(sp.Parent); found != nil && (found.track == sp.Track || found.track.Loose) {
			parent = found
		}
	}
	open := j.scheduler.begin(sp, g, parent)
	open.hadGoroutine = sp.Goroutine != 0
	j.open.add(open)
	j.sink.Begin(sp)
}

func (j *joiner) End(sp *labels.Span) {
	// Events up to here may be of this span, so it stays open meanwhile.
	j.readUntil(sp.Start + sp.Wall)
	open := j.open.remove(sp.ID)
	if open == nil {
		j.sink.End(sp) // a damaged file gave two spans one id
		return
	}
	switch values := j.scheduler.end(open, sp); {
	case values != nil:
		j.span = *sp
		j.span.Values, sp = values, &j.span
	case !open.hadGoroutine, !j.scheduler.measures(sp):
	case sp.Goroutine == 0:
		j.endedElsewhere[sp.Path]++
	default:
		j.uncovered[sp.Path]++
	}
	j.sink.End(sp)
}

func (j *joiner) Event(e labels.Event) { j.sink.Event(e) }

func (j *joiner) phase(e phaseEvent) {
	// The recorder's own pause comes before any span.
	if e.name != pausePrefix+" (start trace)" {
		e.time = max(e.time, 0)
		j.collector.phase(e)
	}
}

func (j *joiner) interrupt() { j.collector.finish(max(j.scheduler.now, 0)) }

// report says what is missing.
func (j *joiner) report(paths *labels.Paths) {
	if len(j.scheduler.stretches) == 0 && errors.Is(j.failed, errCut) {
		notes.Say(j.sink, "no-generation", "the file has no whole second of the execution trace: "+
			"the program had not run for that long, or its ring is too small", "")
	} else {
		j.scheduler.report(j.failed)
	}
	j.endedElsewhere.send(noteMoved, j.sink, paths)
	j.uncovered.send(noteUncovered, j.sink, paths)
}

type pathCounts map[labels.PathID]int64

// send makes a note for each path.
func (c pathCounts) send(kind notes.Kind, sink labels.Sink, paths *labels.Paths) {
	for _, path := range slices.Sorted(maps.Keys(c)) {
		kind.Send(sink, paths.Name(path), c[path])
	}
}
