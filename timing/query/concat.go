package query

import (
	"crypto/sha256"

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
	c := &concat{paths: labels.NewPaths()}
	for i, src := range sources {
		c.parts = append(c.parts, &part{src: src, all: c, salt: labels.SpanID(i) * goldenRatio})
	}
	return c
}

// Multiples of goldenRatio lie far apart in 64 bits, with no pattern that a
// source's own ids could share, so adding one keeps ids apart without a table.
const goldenRatio = 0x9e3779b97f4a7c15

type concat struct {
	parts  []*part
	paths  *labels.Paths
	tracks uint64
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
		if all.Start.IsZero() || !info.Start.IsZero() && info.Start.Before(all.Start) {
			all.Start = info.Start
		}
		agree(&all.Program, info.Program, "")
		agree(&all.PID, info.PID, 0)
		agree(&all.Format, info.Format, "mixed")
		agree(&all.WallClock, info.WallClock, "mixed")
		agree(&all.CPUClock, info.CPUClock, "mixed")
		all.State, all.LateAttrs = max(all.State, info.State), all.LateAttrs || info.LateAttrs
		all.SpanCost = max(all.SpanCost, info.SpanCost)
		all.LongSpanCost = max(all.LongSpanCost, info.LongSpanCost)
	}
	all.Paths, all.ID = c.paths, [16]byte(ids.Sum(nil))
	return all
}

func agree[T comparable](all *T, one, otherwise T) {
	if *all != one {
		*all = otherwise
	}
}

func (c *concat) Replay(sink labels.Sink) error {
	start := c.Info().Start
	for _, p := range c.parts {
		info := p.src.Info()
		out := &partSink{part: p, paths: copyPaths(info.Paths, c.paths, labels.Root)}
		out.Forwarder = events.Forward(sink, func(e labels.Event) labels.PathID { return out.paths.At(e.Path) }, nil)
		if !info.Start.IsZero() {
			out.shift = int64(info.Start.Sub(start))
		}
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
