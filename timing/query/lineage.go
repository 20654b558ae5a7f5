package query

import "github.com/timingview/timingview/labels"

// A lineage tells which chosen spans each span is under, on whatever track.
//
// A parent is usually at hand: innermost on the track, or open on a loose one.
// The others are far: they may have ended, or not yet begun. One reading lists
// the far parents, and a second, if there are any, finds what each is under.
type lineage struct {
	src labels.Source
	// within is true for every path that is a chosen span's, or is below one.
	within func(labels.PathID) bool
	// choose returns nil, or an anchor that holds what its user needs of a span.
	choose func(*labels.Span) *anchor

	far map[labels.SpanID]*anchor // nil until prepared
}

// An anchor is a chosen span, or stands in for a far parent.
type anchor struct {
	up *anchor // the next chosen span outwards, perhaps through stand-ins

	id    labels.SpanID // 0 for a stand-in
	path  labels.PathID // for a stand-in, the least of its children's
	track *labels.Track
	depth int32

	name string        // what a split calls it
	out  labels.PathID // its path after a split, once known
}

// chosen returns a, or the anchor that it stands for; nil if there is none.
func (a *anchor) chosen() *anchor {
	if a == nil || a.id != 0 {
		return a
	}
	a.up = a.up.chosen()
	return a.up
}

func (l *lineage) prepare() error {
	if l.far != nil {
		return nil
	}
	far := map[labels.SpanID]*anchor{}
	err := l.src.Replay(&lister{walk: walk{lineage: l, far: far}, paths: l.src.Info().Paths})
	if err == nil && len(far) > 0 {
		err = l.src.Replay(&linker{walk: walk{lineage: l, far: far}})
	}
	if err == nil {
		l.far = far
	}
	return err
}

// A walk follows one replay.
type walk struct {
	*lineage
	far  map[labels.SpanID]*anchor
	open openSpans[*anchor]
}

// walk must follow prepare.
func (l *lineage) walk() walk { return walk{lineage: l, far: l.far} }

// begin returns the anchor that s is, or else is under.
func (w *walk) begin(s *labels.Span) *anchor {
	if !w.within(s.Path) {
		return nil
	}
	var a *anchor
	if parent := w.open.find(s.Track, s.Parent); parent != nil {
		a = *parent
	} else {
		a = w.far[s.Parent]
	}
	if own := w.choose(s); own != nil {
		own.up, own.id, own.path, own.track, own.depth = a, s.ID, s.Path, s.Track, s.Depth
		a = own
	}
	w.open.push(s, a)
	return a
}

// end returns what begin did.
func (w *walk) end(s *labels.Span) *anchor {
	if w.within(s.Path) {
		if a := w.open.pop(s); a != nil {
			return *a
		}
	}
	return nil
}

// A lister finds the far parents.
type lister struct {
	labels.Discard
	walk
	paths *labels.Paths
}

func (l *lister) Begin(s *labels.Span) {
	if !l.within(s.Path) {
		return
	}
	if s.Parent != 0 && l.open.find(s.Track, s.Parent) == nil {
		if standIn := l.far[s.Parent]; standIn != nil {
			standIn.path = min(standIn.path, s.Path)
		} else if l.within(l.paths.Parent(s.Path)) {
			l.far[s.Parent] = &anchor{path: s.Path}
		}
	}
	l.open.push(s, nil)
}

func (l *lister) End(s *labels.Span) { l.end(s) }

// A linker ties the far parents to their anchors.
type linker struct {
	labels.Discard
	walk
}

func (l *linker) Begin(s *labels.Span) {
	if !l.within(s.Path) {
		return
	}
	a := l.begin(s)
	// Paths shorten outwards, which keeps a damaged trace from making a cycle.
	if standIn := l.far[s.ID]; standIn != nil && s.Path < standIn.path {
		standIn.up = a
	}
}

func (l *linker) End(s *labels.Span) { l.end(s) }

// reroot places s, a copy of a span at or under a, in a trace whose root is a.
func (a *anchor) reroot(s *labels.Span) {
	s.Root = a.id
	if s.Track == a.track {
		s.Depth = max(s.Depth-a.depth, 0)
	}
	if s.ID == a.id {
		s.Parent = 0
		s.Flags &^= labels.Concurrent
	}
}
