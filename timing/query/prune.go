package query

import (
	"strings"

	"github.com/timingview/timingview/internal/events"
	"github.com/timingview/timingview/internal/notes"
	"github.com/timingview/timingview/labels"
	"github.com/timingview/timingview/timing/tree"
)

var noteOverlap = notes.Define("overlap",
	"dropped span is among context spans that overlap, above which times are as measured",
	"dropped spans are among context spans that overlap, above which times are as measured")

func ignore(src labels.Source, patterns []string, deduct bool) *events.Derived {
	tops := outermost(src.Info().Paths, events.Matcher(patterns...))
	return &events.Derived{From: src, Play: func(sink labels.Sink) error {
		p := &pruner{tops: tops, deduct: deduct}
		err := p.run(src, sink)
		if !p.found {
			notes.Say(sink, notes.Unmatched, "no label matches what to ignore", strings.Join(patterns, ", "))
		}
		return err
	}}
}

// A pruner drops subtrees. Their time is deducted from the spans around them,
// or else becomes self time, so that self and children still make the total.
type pruner struct {
	events.Forwarder
	tops   *events.PathMap[labels.PathID] // the outermost dropped prefix, or the root
	deduct bool

	paths   *labels.Paths
	open    events.OpenSpans[family]
	reduced reduced
	// Totals may arrive in any order, so they wait for the end, with the losses of
	// the parents that are among them or were not at hand.
	totals tree.Fold
	owed   events.ByPath[*labels.Stats]

	found   bool
	overlap int64
}

func (p *pruner) run(src labels.Source, sink labels.Sink) error {
	p.paths, p.Forwarder = src.Info().Paths, events.Forward(sink, p.eventPath, &p.open)
	if err := src.Replay(p); err != nil {
		return err
	}
	if len(p.owed) > 0 {
		whole := &tree.Fold{NoMarks: true, NoHistograms: true}
		if err := src.Replay(whole); err != nil {
			return err
		}
		p.settle(whole)
	}
	p.totals.Replay(sink)
	noteOverlap.Send(sink, "", p.overlap)
	return nil
}

// eventPath follows the time: it is dropped, or becomes that of the span above.
func (p *pruner) eventPath(e labels.Event) labels.PathID {
	switch top := p.tops.At(e.Path); {
	case top == labels.Root:
		return e.Path
	case p.deduct:
		return labels.Root
	default:
		return p.paths.Parent(top)
	}
}

// parent returns the open span that s is part of, or nil. A span that is among the
// totals answers to them, and not to a parent that counts by itself.
func (p *pruner) parent(s *labels.Span) *family {
	if s.Parent == 0 || s.Flags&labels.Concurrent != 0 {
		return nil
	}
	parent := p.open.Find(s.Track, s.Parent)
	if parent == nil || s.Flags&labels.Summed != 0 && !parent.summed {
		return nil
	}
	if parent.onLoose && parent.loose == nil {
		parent.loose = new(looseFamily)
	}
	return parent
}

// mayOverlap reports whether s can be the child of a span on a loose track.
func mayOverlap(s *labels.Span) bool { return s.Track.Loose || s.Depth == 0 }

func (p *pruner) Begin(s *labels.Span) {
	top := p.tops.At(s.Path)
	kept := top == labels.Root
	if mayOverlap(s) && (kept || top == s.Path) {
		switch parent := p.parent(s); {
		case parent != nil && parent.onLoose:
			parent.loose.anyCover.Begin(s.Start)
			if kept {
				parent.loose.keptCover.Begin(s.Start)
				parent.loose.hasKeptChild = true
			}
		case parent == nil && !kept && s.Parent != 0 && s.Flags&(labels.Concurrent|labels.Summed) == 0:
			p.overlap++
		}
	}
	if kept {
		p.open.Push(s, family{onLoose: s.Track.Loose, summed: s.Flags&labels.Summed != 0})
		p.To.Begin(s)
	}
}

func (p *pruner) End(s *labels.Span) {
	switch p.tops.At(s.Path) {
	case labels.Root:
		f := p.open.Pop(s)
		p.tellEnd(s, true)
		p.To.End(p.reduce(s, f))
	case s.Path:
		p.found = true
		p.tellEnd(s, false)
		p.charge(s, s, false)
	}
}

func (p *pruner) tellEnd(s *labels.Span, kept bool) {
	if !mayOverlap(s) {
		return
	}
	if parent := p.parent(s); parent != nil && parent.onLoose {
		parent.loose.all.add(s)
		parent.loose.anyCover.End(s.Start + s.Wall)
		if kept {
			parent.loose.keptCover.End(s.Start + s.Wall)
		}
	}
}

// reduce returns a span that is kept, after what it lost.
func (p *pruner) reduce(s *labels.Span, f *family) *labels.Span {
	if f == nil || !f.lostAny() {
		return s
	}
	known := p.reduced.reduce(s, f, p.deduct)
	if !known {
		p.overlap += max(f.lost.count, 1)
		return s
	}
	// It is not known whether a sibling ran during what a child lost.
	if f.loose != nil && f.loose.overlap(s) {
		p.overlap += f.loose.deducted
	}
	if p.deduct {
		p.charge(s, &p.reduced.loss, true)
	}
	return &p.reduced.span
}

// charge passes a loss from s to its parent: all of s, or what is nested in it.
func (p *pruner) charge(s, loss *labels.Span, nested bool) {
	parent := p.parent(s)
	if parent != nil {
		parent.lost.add(loss)
		if nested && parent.onLoose {
			parent.loose.deducted++
		}
	}
	switch {
	case s.Parent == 0 || s.Flags&(labels.Concurrent|labels.Summed|labels.Within) != 0:
	case parent != nil && parent.summed, parent == nil && !mayOverlap(s):
		p.owedBy(p.paths.Parent(s.Path)).Add(&labels.Span{Wall: loss.Wall, CPU: loss.CPU, Values: loss.Values})
	}
}

func (p *pruner) owedBy(path labels.PathID) *labels.Stats {
	owed := p.owed.At(path)
	if *owed == nil {
		*owed = new(labels.Stats)
		(*owed).SetHistogram(nil)
	}
	return *owed
}

func (p *pruner) Event(e labels.Event) {
	sums, ok := e.Detail.(*labels.Stats)
	switch top := p.tops.At(e.Path); {
	case !ok:
		p.Forwarder.Event(e)
	case top == labels.Root:
		p.totals.Event(e)
	case top == e.Path:
		p.found = true
		if sums.Flagged(labels.Concurrent) < sums.Count {
			p.owedBy(p.paths.Parent(top)).Merge(sums)
		}
	}
}

// settle corrects the totals by what is owed, given the sums of the whole source.
// A path whose spans all came one by one gets the bare correction, with a count of 0.
func (p *pruner) settle(whole *tree.Fold) {
	// What the children of each path add up to, and whether any is kept.
	children, hasKept := make([]labels.Sum, p.paths.Len()), make([]bool, p.paths.Len())
	for path := labels.PathID(len(children) - 1); path != labels.Root; path-- {
		parent, sums := p.paths.Parent(path), whole.At(path)
		wall := sums.Measure(labels.Wall)
		if part := wall.Total.Sub(wall.Concurrent); part != (labels.Sum{}) {
			children[parent] = children[parent].Add(part)
			hasKept[parent] = hasKept[parent] || p.tops.At(path) == labels.Root
		}
		lost := p.owed.Get(path)
		switch overlap := wall.Total.Sub(wall.Self).Sub(children[path]).High < 0; {
		case lost == nil || sums.Count == 0:
		case overlap && hasKept[path]:
			p.overlap += max(lost.Count, 1)
		default:
			change := correction(sums, lost, p.deduct)
			p.totals.At(path).Merge(change)
			if p.deduct && sums.Flagged(labels.Concurrent) == 0 {
				p.owedBy(parent).Merge(deducted(change))
			}
		}
	}
}
