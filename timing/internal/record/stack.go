package record

import (
	"slices"

	"github.com/timingview/timingview/labels"
	"github.com/timingview/timingview/timing/internal/counters"
	"github.com/timingview/timingview/timing/internal/store"
	"github.com/timingview/timingview/timing/internal/wire"
)

// Frames are written at every event, so they start as whole cache lines. Shorter
// slices of two tracks could share one.
const firstFrames = 4

// A stack holds the open spans of a track, or of one of its coroutines.
type stack struct {
	writer
	frames []frame
	root   labels.SpanID // of the open spans
	guess  *label        // see names.follow

	handle handleRef
	closed bool

	// A suspended stack is off the processor all the time.
	bias        int64 // while it runs, its time off the processor less its clock's
	suspendedAt int64

	meters  []meter // by depth, for the spans that have one
	metered int     // how many do
	holds   holds
}

// A frame is an open span.
type frame struct {
	id            labels.SpanID
	start, offCPU int64
	label         *label
}

// start readies the stack for a new track or coroutine, which h stands for.
func (s *stack) start(h *Handle, header *wire.TrackHeader, at place) {
	header.Parent, header.Root = at.span, at.root
	s.startTrack(header)
	s.usage = stackUsage{}
	s.inner, s.root, s.guess = s.rec.names.of(at.path), at.root, nil
	s.handle, s.closed = handleRef{strong: h}, false
	s.bias, s.suspendedAt = s.offCPU-s.clock.OffCPU, s.clock.Wall
}

func (s *stack) isOpen(id labels.SpanID, depth int) bool {
	return uint(depth) < uint(len(s.frames)) && s.frames[depth].id == id
}

// endsAlone reports whether a span is the innermost, and no watch waits for it.
func (s *stack) endsAlone(id labels.SpanID, depth int) bool {
	top := len(s.frames) - 1
	return depth == top && top >= 0 && s.frames[top].id == id && s.inner.watch == nil
}

// place returns where a span that began now would go.
func (s *stack) place() place {
	if len(s.frames) == 0 {
		return place{s.track.Parent, s.track.Root, s.inner.path}
	}
	return place{s.frames[len(s.frames)-1].id, s.root, s.inner.path}
}

// takeGuess returns the label of a new span, or nil if the guess was wrong.
//
//go:noinline
func (s *stack) takeGuess(name string) *label {
	guess := s.guess
	if !guess.isNamed(s.inner.path, name) {
		return nil
	}
	s.guess = guess.next.Load()
	return guess
}

// findLabel returns the label of a new span. Inside an overflow node it is s.inner.
func (s *stack) findLabel(name string) (l *label) {
	l, s.guess = s.rec.names.follow(s.guess, s.inner.path, name)
	return l
}

// push follows the writing of a span's beginning. There must be room for a frame.
func (s *stack) push(h *Handle, l *label) Span {
	id, depth := s.nextID, len(s.frames)
	if s.inner.path == labels.Root {
		s.root = id
	}
	s.nextID++
	s.inner, s.frames = l, s.frames[:depth+1]
	s.frames[depth] = frame{id, s.wall, s.offCPU, l}
	return Span{h, id, s.root, uint64(depth)<<32 | uint64(l.path)}
}

// pop follows the writing of the innermost span's end.
func (s *stack) pop() { s.inner, s.frames = s.inner.outer, s.frames[:len(s.frames)-1] }

// begin writes a span's beginning, and pushes it. It needs room.
func (s *stack) begin(h *Handle, at moment, l *label, attrs []labels.Attr, m *meter) Span {
	s.addAttrs(attrs)
	s.write(at, &wire.Event{Kind: wire.Begin, Numbers: []uint64{uint64(l.path)}})
	if len(s.frames) == cap(s.frames) {
		s.frames = slices.Grow(s.frames, firstFrames)
	}
	if m.isSet() {
		for len(s.meters) <= len(s.frames) {
			s.meters = append(s.meters, meter{})
		}
		s.meters[len(s.frames)] = *m
		s.metered++
	}
	return s.push(h, l)
}

// takeMeter removes the innermost span's meter.
func (s *stack) takeMeter() (m meter) {
	if depth := len(s.frames) - 1; depth < len(s.meters) && s.meters[depth].isSet() {
		m, s.meters[depth] = s.meters[depth], meter{}
		s.metered--
	}
	return m
}

// end writes the innermost span's end, and pops it. It needs room. If a watch
// wants the span, it is added to ended.
func (s *stack) end(at moment, how ending, m measured, ended *watched) {
	m.addCPU(&s.writer)
	if how == finished(1) && m.totals == nil {
		s.write(at, &wire.Event{Kind: wire.End})
	} else {
		s.endWith(at, how, m.totals)
	}
	if s.inner.watch != nil {
		s.addInnermost(ended)
	}
	s.pop()
}

func (s *stack) addInnermost(ended *watched) {
	depth := len(s.frames) - 1
	f := &s.frames[depth]
	ended.add(&s.writer, f.label.watch, store.Top{ID: f.id, Root: s.root, Index: depth}, s.wall-f.start, s.holds.take(f.id))
}

func (s *stack) endWith(at moment, how ending, totals *counters.Totals) {
	numbers := append(make([]uint64, 0, 3+counters.Max), uint64(how.flags), how.iterations, 0)
	if totals != nil {
		numbers[2] = uint64(totals.Metrics)
		numbers = append(numbers, totals.Values[:totals.Len]...)
	}
	s.write(at, &wire.Event{Kind: wire.EndWith, Numbers: numbers})
}

// An ending says how a span ended.
type ending struct {
	flags      labels.Flags
	iterations uint64
}

func finished(iterations uint64) ending { return ending{0, iterations} }

var (
	forced    = ending{labels.Forced, 1}
	forgotten = ending{labels.Open, 1}
)

func (s *stack) restate(p *wire.Preamble) {
	p.Depth = len(s.frames)
	for i, f := range s.frames[:min(len(s.frames), wire.MaxRestated)] {
		p.Restated[i] = wire.Frame{ID: f.id, Start: f.start, OffCPU: f.offCPU, Path: f.label.path}
	}
}

func (s *stack) holdWatched(index *store.Index) {
	for _, f := range s.frames {
		if f.label.watch != nil {
			index.Holds = append(index.Holds, s.holds.of(f.id))
		}
	}
}

// touch does nothing: all of a stack's chunks from a span's beginning to its end
// are its subtree's.
func (*stack) touch(int) {}

// noteRoom is the room for the note that goes with an ending.
func (e ending) noteRoom() int {
	if e == forgotten {
		return givenUpRoom
	}
	return 0
}
