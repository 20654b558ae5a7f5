package events

import "github.com/timingview/timingview/labels"

// A Picker picks the subtrees of some spans from a source: each of these tops, the
// spans under it on any track, and the events in them. A top is the root of its
// subtree: its path starts anew, and it has no parent.
type Picker struct {
	lineage Lineage
	tops    []labels.Span
	paths   *Grafter // nil if spans stay as they are
}

// NewPicker returns a picker. Of a top it needs ID, Root and Path. within is as in
// a [Lineage].
func NewPicker(src labels.Source, tops []labels.Span, within func(labels.PathID) bool) *Picker {
	p := newPicker(src, tops, within)
	p.paths = NewGrafter(src.Info().Paths)
	return p
}

func newPicker(src labels.Source, tops []labels.Span, within func(labels.PathID) bool) *Picker {
	p := &Picker{tops: tops, lineage: Lineage{Source: src, Within: within, byRoot: true}}
	anchors := make(map[labels.SpanID]*Anchor, len(tops))
	for _, top := range tops {
		anchors[top.ID] = &Anchor{ID: top.ID, Path: top.Path}
		p.lineage.byRoot = p.lineage.byRoot && top.ID == top.Root
	}
	if p.lineage.byRoot {
		p.lineage.far = anchors
	}
	p.lineage.Choose = func(s *labels.Span) *Anchor {
		if p.lineage.byRoot || anchors[s.ID] == nil {
			return nil
		}
		return new(Anchor)
	}
	return p
}

// Subtree returns the subtree of one span, of which it needs ID, Root and Path. It
// costs nothing for each path of src, and reads src only once if top is a root.
func Subtree(src labels.Source, top labels.Span) labels.Source {
	p := NewPicker(src, []labels.Span{top}, func(path labels.PathID) bool { return path >= top.Path })
	return p.source(top.ID)
}

// SubtreeInPlace is like [Subtree], but leaves paths, parents and roots as
// they are in src. The top's path may be left zero.
func SubtreeInPlace(src labels.Source, top labels.Span) labels.Source {
	p := newPicker(src, []labels.Span{top}, func(path labels.PathID) bool { return path >= top.Path })
	return p.source(top.ID)
}

// Paths returns the table of the subtrees.
func (p *Picker) Paths() *labels.Paths { return p.paths.To }

func (p *Picker) source(top labels.SpanID) *Derived {
	d := &Derived{From: p.lineage.Source, Play: func(sink labels.Sink) error {
		pick, err := p.Sink(map[labels.SpanID]labels.Sink{top: sink})
		if err != nil {
			return err
		}
		return p.lineage.Source.Replay(pick)
	}}
	if p.paths != nil {
		d.Paths = p.paths.To
	}
	return d
}

// Sink returns a sink for one replay of the source. It sends the subtrees of some
// tops, each to its own sink.
func (p *Picker) Sink(sinks map[labels.SpanID]labels.Sink) (labels.Sink, error) {
	walk, err := p.lineage.Walk()
	if err != nil {
		return nil, err
	}
	// A top that the source has lost may still have its children there.
	for _, top := range p.tops {
		if standIn := walk.far[top.ID]; standIn != nil && standIn.ID == 0 && standIn.up == nil {
			standIn.up = &Anchor{ID: top.ID, Path: top.Path}
		}
	}
	return &pickSink{walk: walk, paths: p.paths, sinks: sinks}, nil
}

type pickSink struct {
	walk  *Walk
	paths *Grafter
	sinks map[labels.SpanID]labels.Sink
	span  labels.Span
}

func (p *pickSink) Begin(s *labels.Span) { p.send(s, p.walk.Enter(s), labels.Sink.Begin) }
func (p *pickSink) End(s *labels.Span)   { p.send(s, p.walk.Leave(s), labels.Sink.End) }

// send passes a span to every subtree that holds it: in a recursion, several.
func (p *pickSink) send(s *labels.Span, a *Anchor, event func(labels.Sink, *labels.Span)) {
	for ; a != nil; a = a.Outer() {
		sink := p.sinks[a.ID]
		if sink == nil {
			continue
		}
		p.span = *s
		p.span.Path = p.path(a, s.Path)
		a.Reroot(&p.span)
		p.span.Flags &^= labels.Summed // a subtree has no totals
		if p.paths == nil {
			p.span.Parent, p.span.Root, p.span.Flags = s.Parent, s.Root, s.Flags
		}
		event(sink, &p.span)
	}
}

func (p *pickSink) Event(e labels.Event) {
	for a := p.walk.Around(e); a != nil; a = a.Outer() {
		if sink := p.sinks[a.ID]; sink != nil {
			out := Forward(sink, func(e labels.Event) labels.PathID { return p.path(a, e.Path) }, nil)
			out.Event(e)
		}
	}
}

func (p *pickSink) path(a *Anchor, path labels.PathID) labels.PathID {
	if p.paths == nil {
		return path
	}
	return p.paths.Graft(labels.Root, p.paths.From.Parent(a.Path), path)
}
