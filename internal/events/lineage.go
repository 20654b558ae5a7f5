package events

import "github.com/timingview/timingview/labels"

// A Lineage tells which chosen spans each span is under, on whatever track.
//
// A parent is usually at hand: innermost on the track, or open on a loose one.
// The others are far: they may have ended, or not yet begun. One reading lists
// the far parents, and a second, if there are any, finds what each is under.
type Lineage struct {
	Source labels.Source
	// Within is true at least for the paths of chosen spans, and those below them.
	Within func(labels.PathID) bool
	// Choose returns nil, or a new anchor for a span that begins.
	Choose func(*labels.Span) *Anchor

	far map[labels.SpanID]*Anchor // nil until prepared
	// byRoot says that only roots are chosen, and that far has them all.
	byRoot bool
}

// An Anchor is a chosen span, or stands in for a far parent.
type Anchor struct {
	ID   labels.SpanID // 0 for a stand-in
	Path labels.PathID // for a stand-in, the least of its children's

	// These are for whoever chose the span.
	Name    string
	NewPath labels.PathID

	up    *Anchor // the next chosen span outwards, perhaps through stand-ins
	track *labels.Track
	depth int32
}

// Outer returns the next chosen span outwards, or nil.
func (a *Anchor) Outer() *Anchor { return a.up.chosen() }

// chosen returns a, or the anchor that it stands for; nil if there is none.
func (a *Anchor) chosen() *Anchor {
	if a == nil || a.ID != 0 {
		return a
	}
	a.up = a.up.chosen()
	return a.up
}

// Reroot places s, a copy of a span at or under a, in a trace whose root is a.
func (a *Anchor) Reroot(s *labels.Span) {
	s.Root = a.ID
	if s.Track == a.track {
		s.Depth = max(s.Depth-a.depth, 0)
	}
	if s.ID == a.ID {
		s.Parent = 0
		s.Flags &^= labels.Concurrent
	}
}

// Walk returns a walk for one replay. The first call reads the source.
func (l *Lineage) Walk() (*Walk, error) {
	if l.far == nil {
		far := map[labels.SpanID]*Anchor{}
		err := l.Source.Replay(&lister{Walk: Walk{lineage: l, far: far}, paths: l.Source.Info().Paths})
		if err == nil && len(far) > 0 {
			err = l.Source.Replay(&linker{Walk: Walk{lineage: l, far: far}})
		}
		if err != nil {
			return nil, err
		}
		l.far = far
	}
	return &Walk{lineage: l, far: l.far}, nil
}

// A Walk follows one replay. Its open spans are those that are Within.
type Walk struct {
	OpenSpans[*Anchor]
	lineage *Lineage
	far     map[labels.SpanID]*Anchor
}

// Enter returns the chosen span that s is, or else is under; nil if there is none.
func (w *Walk) Enter(s *labels.Span) *Anchor { return w.enter(s).chosen() }

func (w *Walk) enter(s *labels.Span) *Anchor {
	if !w.lineage.Within(s.Path) {
		return nil
	}
	var a *Anchor
	if parent := w.Find(s.Track, s.Parent); parent != nil {
		a = *parent
	} else if w.lineage.byRoot {
		a = w.far[s.Root]
	} else {
		a = w.far[s.Parent]
	}
	if own := w.lineage.Choose(s); own != nil {
		own.up, own.ID, own.Path, own.track, own.depth = a, s.ID, s.Path, s.Track, s.Depth
		a = own
	}
	w.Push(s, a)
	return a
}

// Leave returns what Enter did.
func (w *Walk) Leave(s *labels.Span) *Anchor {
	if w.lineage.Within(s.Path) {
		if a := w.Pop(s); a != nil {
			return (*a).chosen()
		}
	}
	return nil
}

// Around returns what Enter did for the span that an event is in.
func (w *Walk) Around(e labels.Event) *Anchor {
	if e.Span != 0 {
		if a := w.Find(e.Track, e.Span); a != nil {
			return (*a).chosen()
		}
	}
	return nil
}

// A lister finds the far parents.
type lister struct {
	labels.Discard
	Walk
	paths *labels.Paths
}

func (l *lister) Begin(s *labels.Span) {
	if !l.lineage.Within(s.Path) {
		return
	}
	if s.Parent != 0 && l.Find(s.Track, s.Parent) == nil {
		if standIn := l.far[s.Parent]; standIn != nil {
			standIn.Path = min(standIn.Path, s.Path)
		} else if l.lineage.Within(l.paths.Parent(s.Path)) {
			l.far[s.Parent] = &Anchor{Path: s.Path}
		}
	}
	l.Push(s, nil)
}

func (l *lister) End(s *labels.Span) { l.Leave(s) }

// A linker ties the far parents to their anchors.
type linker struct {
	labels.Discard
	Walk
}

func (l *linker) Begin(s *labels.Span) {
	if !l.lineage.Within(s.Path) {
		return
	}
	a := l.enter(s)
	// Paths shorten outwards, which keeps a damaged trace from making a cycle.
	if standIn := l.far[s.ID]; standIn != nil && s.Path < standIn.Path {
		standIn.up = a
	}
}

// End does not follow the stand-ins, since some have yet to be tied.
func (l *linker) End(s *labels.Span) {
	if l.lineage.Within(s.Path) {
		l.Pop(s)
	}
}
