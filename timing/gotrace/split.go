package gotrace

import (
	"sort"
	"time"

	"golang.org/x/exp/trace"

	"github.com/timingview/timingview/internal/events"
	"github.com/timingview/timingview/labels"
)

// clockSlack is how far a span may reach past either end of the execution
// trace and still count as covered: the two are timed by different clocks.
const clockSlack = int64(100 * time.Microsecond)

// A splitter is the sink that adds the split to each span on its way through.
type splitter struct {
	events.Forwarder
	history   *history
	children  []child // by parent, then by start
	offset    int64   // from a span's time to the history's
	stacks    map[*labels.Track][]frame
	spare     []frame
	uncovered map[labels.PathID]int64

	span   labels.Span
	values labels.Values
}

// A frame is an open span on a track that nests.
type frame struct {
	life     *life // nil if the goroutine is not known
	start    tally // its sums when the span began
	children tally // what it did while a child was open
}

func (s *splitter) Begin(sp *labels.Span) {
	if !sp.Track.Loose {
		f := frame{life: s.history.lives[trace.GoID(sp.Goroutine)]}
		if f.life != nil {
			f.start = *s.history.at(f.life, sp.Start+s.offset)
		}
		stack, ok := s.stacks[sp.Track]
		if !ok {
			stack, s.spare = s.spare, nil
		}
		s.stacks[sp.Track] = append(stack, f)
	}
	s.To.Begin(sp)
}

func (s *splitter) End(sp *labels.Span) {
	var l *life
	var total, children tally
	start := sp.Start + s.offset
	if !sp.Track.Loose {
		l = s.pop(sp, &total, &children)
	} else {
		l = s.history.lives[trace.GoID(sp.Goroutine)]
	}
	if sp.Track.Loose && l != nil {
		total = s.history.between(l, start, start+sp.Wall)
		children = s.duringChildren(l, sp)
	}
	switch {
	case sp.Goroutine == 0:
	case l == nil || !s.covers(l, sp):
		s.uncovered[sp.Path]++
	default:
		self := total
		self.sub(&children)
		self.fit(sp.Self)
		s.span, s.values = *sp, labels.Values{}
		if sp.Values != nil {
			s.values = *sp.Values
		}
		setValues(&s.values, &total, &self)
		s.span.Values = &s.values
		sp = &s.span
	}
	s.To.End(sp)
}

func (s *splitter) covers(l *life, sp *labels.Span) bool {
	start := sp.Start + s.offset
	end := s.history.end
	if sp.Flags&labels.Open != 0 && l.exited != 0 {
		end = l.exited
	}
	return len(l.changes) > 0 && start >= -clockSlack && start+sp.Wall <= end+clockSlack
}

// pop closes the frame of sp, and returns its goroutine's life.
func (s *splitter) pop(sp *labels.Span, total, children *tally) *life {
	stack := s.stacks[sp.Track]
	depth := len(stack) - 1
	f := &stack[depth]
	start := sp.Start + s.offset
	if f.life != nil {
		*total, *children = *s.history.at(f.life, start+sp.Wall), f.children
		total.sub(&f.start)
	}
	if depth == 0 {
		delete(s.stacks, sp.Track)
		s.spare = stack[:0]
		return f.life
	}
	s.stacks[sp.Track] = stack[:depth]
	switch parent := &stack[depth-1]; parent.life {
	case nil:
	case f.life:
		parent.children.add(total)
	default: // the track was handed to another goroutine
		spent := s.history.between(parent.life, start, start+sp.Wall)
		parent.children.add(&spent)
	}
	return f.life
}

// duringChildren returns what a loose span's goroutine did while any of the
// span's children was open.
func (s *splitter) duringChildren(l *life, sp *labels.Span) (sum tally) {
	if sp.Self == sp.Wall {
		return sum
	}
	first := sort.Search(len(s.children), func(i int) bool { return s.children[i].parent >= sp.ID })
	done := sp.Start
	for _, c := range s.children[first:] {
		if c.parent != sp.ID {
			break
		}
		if from, to := max(c.start, done), min(c.end, sp.Start+sp.Wall); from < to {
			spent := s.history.between(l, from+s.offset, to+s.offset)
			sum.add(&spent)
			done = to
		}
	}
	return sum
}
