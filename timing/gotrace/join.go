package gotrace

import (
	"cmp"
	"fmt"
	"io"
	"maps"
	"slices"

	"golang.org/x/exp/trace"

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

// Join returns src with the scheduler's split added to the Values of its spans,
// and with the collector's tree. The function scheduler returns the execution
// trace that was taken while src was recorded, or nil if there is none. It is
// called once, at the first replay.
//
// A span's total is what its goroutine did from its start to its end, and its
// self value what that goroutine did while no child was open. A span gets no
// split if it ended on another goroutine than it began on, or if the execution
// trace does not cover all of it. Notes count both.
//
// Join keeps about 12 bytes for each change of state of a goroutine that has
// spans, and 24 for each context span that has a parent.
func Join(src labels.Source, scheduler func() io.Reader) labels.Source {
	return &joined{Source: src, scheduler: scheduler}
}

type joined struct {
	labels.Source
	scheduler func() io.Reader

	loaded  bool
	census  *census // nil if there is no execution trace
	history history
}

func (j *joined) load() error {
	in := j.scheduler()
	if in == nil {
		return nil
	}
	s := &census{lives: map[trace.GoID]*life{}, moved: map[labels.PathID]int64{}}
	if err := j.Source.Replay(s); err != nil {
		return err
	}
	slices.SortFunc(s.children, func(a, b child) int {
		return cmp.Or(cmp.Compare(a.parent, b.parent), cmp.Compare(a.start, b.start))
	})
	j.census, j.history = s, history{lives: s.lives}
	if err := j.history.read(in); err != nil {
		return fmt.Errorf("reading the stored execution trace: %w", err)
	}
	return nil
}

func (j *joined) Replay(sink labels.Sink) error {
	if !j.loaded {
		if err := j.load(); err != nil {
			return err
		}
		j.loaded = true
	}
	if j.census == nil {
		return j.Source.Replay(sink)
	}
	info, h := j.Info(), &j.history
	s := &splitter{
		Forwarder: events.Forward(sink, events.SamePath, nil),
		history:   h,
		children:  j.census.children,
		offset:    int64(info.Start.Sub(h.start)),
		stacks:    map[*labels.Track][]frame{},
		uncovered: map[labels.PathID]int64{},
	}
	if err := j.Source.Replay(s); err != nil {
		return err
	}

	c := newCollector(&emitter{sink, info.Paths, j.census.lastSpan, j.census.lastTrack, labels.Joined})
	for _, p := range h.phases {
		c.phase(phaseEvent{p.name.Value(), max(p.time-s.offset, 0), p.scope, p.kind, p.begin})
	}
	c.finish(h.end - s.offset)

	if h.damage != nil {
		sayEndedEarly(sink, h.damage)
	}
	count := func(kind notes.Kind, counts map[labels.PathID]int64) {
		for _, path := range slices.Sorted(maps.Keys(counts)) {
			kind.Send(sink, info.Paths.Name(path), counts[path])
		}
	}
	count(noteMoved, j.census.moved)
	count(noteUncovered, s.uncovered)
	return nil
}

// A census is a first pass over the spans, for what the second needs in advance.
type census struct {
	labels.Discard
	lives     map[trace.GoID]*life
	children  []child                 // of loose spans, which may arrive in any order
	moved     map[labels.PathID]int64 // spans begun on a goroutine less those ended on it
	lastSpan  labels.SpanID
	lastTrack uint64
}

type child struct {
	parent     labels.SpanID
	start, end int64
}

func (s *census) Event(e labels.Event) {
	if e.Track != nil {
		s.lastTrack = max(s.lastTrack, e.Track.ID)
	}
}

func (s *census) Begin(sp *labels.Span) {
	s.lastSpan = max(s.lastSpan, sp.ID)
	s.lastTrack = max(s.lastTrack, sp.Track.ID)
	if sp.Goroutine != 0 {
		s.moved[sp.Path]++
	}
}

func (s *census) End(sp *labels.Span) {
	if sp.Track.Loose && sp.Parent != 0 && sp.Flags&labels.Concurrent == 0 {
		s.children = append(s.children, child{sp.Parent, sp.Start, sp.Start + sp.Wall})
	}
	if sp.Goroutine == 0 {
		return
	}
	s.moved[sp.Path]--
	if s.moved[sp.Path] <= 0 {
		delete(s.moved, sp.Path)
	}
	if id := trace.GoID(sp.Goroutine); s.lives[id] == nil {
		s.lives[id] = new(life)
	}
}
