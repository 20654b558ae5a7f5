package query

import (
	"crypto/sha256"
	"slices"
	"time"

	"github.com/timingview/timingview/internal/events"
	"github.com/timingview/timingview/labels"
)

// Concat returns several recordings as one. Equal paths merge; tracks and spans
// stay apart. Times count from the earliest start, and a recording that does
// not know its start begins there. A single source is returned as it is.
//
// Marks that pair across tracks may pair across recordings too. To prevent
// that, fold each source alone and merge the trees.
func Concat(sources ...labels.Source) labels.Source {
	if len(sources) == 1 {
		return sources[0]
	}
	c := &concat{paths: labels.NewPaths(), sources: slices.Clone(sources)}
	for i, src := range sources {
		c.parts = append(c.parts, &part{src: src, all: c, salt: labels.SpanID(i) * goldenRatio})
	}
	return c
}

// Multiples of goldenRatio lie far apart in 64 bits, with no pattern that a
// source's own ids could share, so adding one keeps ids apart without a table.
const goldenRatio = 0x9e3779b97f4a7c15

type concat struct {
	sources []labels.Source
	parts   []*part
	paths   *labels.Paths
	tracks  uint64
}

// earliest returns the first start that any source knows.
func earliest(sources []labels.Source) (first time.Time) {
	for _, src := range sources {
		if start := src.Info().Start; first.IsZero() || !start.IsZero() && start.Before(first) {
			first = start
		}
	}
	return first
}

// startsAfter returns how long after a moment src starts, or 0 if it does not know.
func startsAfter(src labels.Source, moment time.Time) time.Duration {
	if start := src.Info().Start; !start.IsZero() {
		return start.Sub(moment)
	}
	return 0
}

func (c *concat) Info() labels.Info {
	var all labels.Info
	ids := sha256.New()
	for i, p := range c.parts {
		info := p.src.Info()
		if i == 0 {
			all = info
		}
		ids.Write(info.ID[:])
		agree(&all.Program, info.Program, "")
		agree(&all.PID, info.PID, 0)
		agree(&all.Format, info.Format, "mixed")
		agree(&all.WallClock, info.WallClock, "mixed")
		agree(&all.CPUClock, info.CPUClock, "mixed")
		all.State, all.LateAttrs = max(all.State, info.State), all.LateAttrs || info.LateAttrs
		all.HasCode = all.HasCode || info.HasCode
		all.SpanCost = max(all.SpanCost, info.SpanCost)
		all.LongSpanCost = max(all.LongSpanCost, info.LongSpanCost)
	}
	all.Paths, all.ID, all.Start = c.paths, [16]byte(ids.Sum(nil)), earliest(c.sources)
	return all
}

func agree[T comparable](all *T, one, otherwise T) {
	if *all != one {
		*all = otherwise
	}
}

func (c *concat) Replay(sink labels.Sink) error {
	start := earliest(c.sources)
	for _, p := range c.parts {
		out := &partSink{part: p, paths: copyPaths(p.src.Info().Paths, c.paths, labels.Root), shift: int64(startsAfter(p.src, start))}
		out.Forwarder = events.Forward(sink, func(e labels.Event) labels.PathID { return out.paths.At(e.Path) }, nil)
		if err := p.src.Replay(out); err != nil {
			return err
		}
	}
	return nil
}

// A part is one recording, and what must stay the same from replay to replay.
type part struct {
	src    labels.Source
	all    *concat
	salt   labels.SpanID
	tracks map[uint64]*labels.Track
}

type partSink struct {
	events.Forwarder
	*part
	paths           *events.PathMap[labels.PathID]
	shift           int64
	lastIn, lastOut *labels.Track
	span            labels.Span
}

// Window implements events.Windowed.
func (p *partSink) Window() (from, to int64) {
	from, to = events.WindowOf(p.To)
	return from - p.shift, to - p.shift
}

func (p *partSink) id(id labels.SpanID) labels.SpanID {
	if id == 0 {
		return 0
	}
	return id + p.salt
}

func (p *partSink) track(t *labels.Track) *labels.Track {
	if t == p.lastIn {
		return p.lastOut
	}
	out := p.tracks[t.ID]
	if out == nil {
		if p.tracks == nil {
			p.tracks = map[uint64]*labels.Track{}
		}
		p.all.tracks++
		out = new(*t)
		out.ID = p.all.tracks
		p.tracks[t.ID] = out
	}
	p.lastIn, p.lastOut = t, out
	return out
}

func (p *partSink) move(s *labels.Span) *labels.Span {
	out := &p.span
	*out = *s
	out.ID, out.Parent, out.Root = p.id(s.ID), p.id(s.Parent), p.id(s.Root)
	out.Track, out.Path, out.Start = p.track(s.Track), p.paths.At(s.Path), s.Start+p.shift
	return out
}

func (p *partSink) Begin(s *labels.Span) { p.To.Begin(p.move(s)) }
func (p *partSink) End(s *labels.Span)   { p.To.End(p.move(s)) }

func (p *partSink) Event(e labels.Event) {
	if e.Track != nil {
		e.Track, e.Span = p.track(e.Track), p.id(e.Span)
	}
	if e.Timed() {
		e.Time += p.shift
	}
	p.Forwarder.Event(e)
}
