package timing

import (
	"slices"

	"github.com/timingview/timingview/labels"
	"github.com/timingview/timingview/timing/internal/arch"
	"github.com/timingview/timingview/timing/internal/wire"
)

// A Span is one occurrence of a label, from its Begin to its End. It is a small
// value that may be copied freely. The zero Span does nothing.
type Span struct {
	// Four fields, so that the compiler keeps a Span in registers.
	stream   *stream
	id, root labels.SpanID
	where    uint64 // the index of its frame, then its path
}

func (s Span) index() int { return int(s.where >> 32) }

func (s Span) place() place { return place{s.id, s.root, labels.PathID(s.where)} }

// End ends the span, and by force any still open inside it on its track. It may
// be called from any goroutine. Later calls do nothing.
func (s Span) End() {
	if s.stream != nil {
		s.stream.end(s.id, s.index(), 1)
	}
}

// EndN ends a span that covered n iterations. Its statistics are per iteration;
// with n <= 0 it adds to the tree's times, but not to them.
func (s Span) EndN(n int) {
	if s.stream != nil {
		s.stream.end(s.id, s.index(), uint64(max(n, 0)))
	}
}

// Next ends the span and begins a sibling, on one reading of the clocks. If the
// span has ended already, it returns the zero Span.
func (s Span) Next(name string, attrs ...labels.Attr) Span {
	if s.stream == nil {
		return s
	}
	return s.next(1, name, attrs)
}

// NextN is Next for a span that covered n iterations.
func (s Span) NextN(n int, name string, attrs ...labels.Attr) Span {
	if s.stream == nil {
		return s
	}
	return s.next(n, name, attrs)
}

// Track is like [Recorder.Track], but the new track's spans nest under s, marked
// as concurrent. Call it on the goroutine that will use the track.
func (s Span) Track(name string) *Track { return s.recorder().open(name, s.place(), true, nil) }

// WallTrack is like [Span.Track], but measures only wall time and locks nothing.
func (s Span) WallTrack(name string) *Track { return s.recorder().open(name, s.place(), false, nil) }

func (s Span) recorder() *Recorder {
	if s.stream == nil {
		return nil
	}
	return s.stream.track.rec
}

// count counts a span that is past a cap, in place of recording it.
func (s *stream) count(overflow *label) {
	s.ahead = s.ahead[:0]
	s.emitOp(wire.OpCount, uint64(overflow.path))
}

// push begins a span in a stream that has room, reading the clock last.
func (s *stream) push(name string, readClock bool) Span {
	t := s.track
	var l *label
	if l, s.guess = t.rec.names.follow(s.guess, s.path, name); l.path == s.path {
		s.count(l)
		return Span{}
	}
	if t.counted != 0 {
		s.beginCounts()
	}
	if len(s.frames) == cap(s.frames) {
		s.frames = slices.Grow(s.frames, firstFrames)
	}
	body, n := short(uint64(l.path) + wire.FirstPath)
	if !readClock || len(s.ahead) > 0 || !s.now(0, body, n) {
		if readClock {
			t.clock.Enter()
		}
		s.emit(body, n, nil)
	}
	return s.pushed(l)
}

// pushed follows the writing of a BEGIN. There must be room for a frame.
func (s *stream) pushed(l *label) Span {
	id, depth := s.nextID, len(s.frames)
	if s.path == labels.Root {
		s.root = id
	}
	s.nextID, s.path, s.frames = id+1, l.path, s.frames[:depth+1]
	s.frames[depth] = frame{id, s.wall, s.off, l}
	return Span{s, id, s.root, uint64(depth)<<32 | uint64(l.path)}
}

func (s *stream) isOpen(id labels.SpanID, index int) bool {
	return uint(index) < uint(len(s.frames)) && s.frames[index].id == id
}

// end reads the clock first.
func (s *stream) end(id labels.SpanID, index int, iterations uint64) {
	t := s.track
	if t.mu.Favours() && iterations == 1 {
		if tick, g := arch.TSC(); t.mu.Enter(g) {
			if s.endsPlainly(id, index) && s.quick(tick, g, t.faults, ends, 0, 0) {
				s.popped(index)
				t.mu.Exit()
				return
			}
			t.mu.Exit()
		}
	}
	if s.header.Loose && iterations == 1 {
		if _, ok := s.shutQuickly(id, index); ok {
			return
		}
	}
	t.mu.Lock()
	if iterations == 1 && !s.header.Loose && s.endsPlainly(id, index) && s.now(ends, 0, 0) {
		s.popped(index)
	} else if s.isOpen(id, index) {
		if t.clock.Spoiled() {
			t.clock.Anchor() // as Leave would, with one call less to return from
		} else {
			t.clock.Leave()
		}
		s.unwind(id, index, iterations, eventRoom)
	}
	if s.spent() {
		go t.reap(s)
	}
	t.unlockAndReport()
}

// endsPlainly reports whether a span is the innermost of a stack, and unwatched.
func (s *stream) endsPlainly(id labels.SpanID, index int) bool {
	top := len(s.frames) - 1
	return index == top && top >= 0 && s.frames[top].id == id && s.frames[top].label.watch == nil
}

// popped follows the writing of an END.
func (s *stream) popped(depth int) { s.path, s.frames = s.frames[depth].label.parent, s.frames[:depth] }

// unwind ends a span and those inside it at the clock's last reading, and leaves
// room to spare. It reports false if someone else ended it while it waited.
func (s *stream) unwind(id labels.SpanID, index int, iterations uint64, spare int) bool {
	for s.reserve(spare+s.track.countRoom()) && s.isOpen(id, index) {
		switch {
		case s.header.Loose:
			s.shut(index, 0, iterations)
		case index < len(s.frames)-1:
			s.pop(labels.Forced, 1)
			continue
		default:
			s.pop(0, iterations)
		}
		return true
	}
	return false
}

// pop ends the innermost span of a stream that has room.
func (s *stream) pop(flags labels.Flags, iterations uint64) {
	depth := len(s.frames) - 1
	if flags == 0 && iterations == 1 && s.track.counted == 0 {
		s.emit(0, 0, nil)
	} else {
		s.emitEnd(depth, flags, iterations)
	}
	s.catch(depth, s.root)
	s.popped(depth)
}

func (s Span) next(iterations int, name string, attrs []labels.Attr) (sibling Span) {
	st, t := s.stream, s.stream.track
	if t.mu.Favours() && iterations == 1 && len(attrs) == 0 {
		if tick, g := arch.TSC(); t.mu.Enter(g) {
			if index := s.index(); st.endsPlainly(s.id, index) {
				sibling = st.quickNext(tick, g, index, name)
			}
			if t.mu.Exit(); sibling.stream != nil {
				return sibling
			}
		}
	}
	t.mu.Lock()
	if st.isOpen(s.id, s.index()) {
		t.clock.Leave()
		var from link
		if st.header.Loose {
			from = st.links[s.index()]
		}
		if st.unwind(s.id, s.index(), uint64(max(iterations, 0)), eventRoom+openRoom+attrRoom(attrs)) {
			if st.putAttrs(attrs); st.header.Loose {
				sibling = st.open(&from, name, false)
			} else {
				sibling = st.push(name, false)
			}
		}
	}
	t.unlockAndReport()
	return sibling
}

// quickNext writes an END and, no time later, a BEGIN, the short way. It returns
// the zero Span if it wrote nothing.
func (s *stream) quickNext(tick uint64, g uintptr, index int, name string) Span {
	l := s.track.rec.names.cached(s.frames[index].label.parent, name)
	if l == nil {
		return Span{}
	}
	word, n := short(uint64(l.path) + wire.FirstPath)
	if !s.quick(tick, g, s.track.faults, ends, word<<8, n+1) {
		return Span{}
	}
	s.popped(index)
	return s.pushed(l)
}
