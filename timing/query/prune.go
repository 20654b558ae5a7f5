package query

import (
	"strings"

	"github.com/timingview/timingview/labels"
	"github.com/timingview/timingview/timing/tree"
)

func ignore(src labels.Source, patterns []string, deduct bool) *stage {
	tops := outermost(src.Info().Paths, matcher(patterns))
	return &stage{src: src, replay: func(sink labels.Sink) error {
		p := &pruner{Sink: sink, tops: tops, deduct: deduct}
		err := p.run(src)
		if !p.found {
			sink.Note(labels.Note{Text: "no label matches what to ignore", Name: strings.Join(patterns, ", ")})
		}
		return err
	}}
}

func minShare(src labels.Source, share float64) *stage {
	var tops *pathMap[labels.PathID]
	return &stage{src: src, replay: func(sink labels.Sink) error {
		if tops == nil {
			var walls wallSums
			if err := src.Replay(&walls); err != nil {
				return err
			}
			tops = walls.below(src.Info().Paths, share)
		}
		return (&pruner{Sink: sink, tops: tops}).run(src)
	}}
}

// wallSums is a sink that sums wall time by path.
type wallSums struct {
	labels.Discard
	sums []wallSum
}

type wallSum struct {
	count, wall, self int64
	concurrent        bool
}

func (w *wallSums) at(path labels.PathID) *wallSum {
	if missing := int(path) + 1 - len(w.sums); missing > 0 {
		w.sums = append(w.sums, make([]wallSum, missing)...)
	}
	return &w.sums[path]
}

func (w *wallSums) add(path labels.PathID, count, wall, self int64, concurrent bool) {
	sum := w.at(path)
	*sum = wallSum{sum.count + count, sum.wall + wall, sum.self + self, sum.concurrent || concurrent}
}

func (w *wallSums) End(s *labels.Span) {
	w.add(s.Path, 1, s.Wall, s.Self, s.Flags&labels.Concurrent != 0)
}

func (w *wallSums) Totals(path labels.PathID, s *labels.Stats) {
	w.add(path, s.Count, s.Wall, s.Self, s.Concurrent > 0)
}

// below maps each path to its shortest prefix in which nothing has the share. A
// small path stays if it leads to a large one, as concurrent children can be.
func (w *wallSums) below(paths *labels.Paths, share float64) *pathMap[labels.PathID] {
	w.at(labels.Root)
	largest := make([]int64, len(w.sums))
	for path := labels.PathID(len(w.sums) - 1); path != labels.Root; path-- {
		parent := paths.Parent(path)
		if w.sums[parent].count == 0 {
			w.sums[parent].wall += w.sums[path].wall
		}
		largest[path] = max(largest[path], w.sums[path].wall)
		largest[parent] = max(largest[parent], largest[path])
	}
	total := float64(w.sums[labels.Root].wall)
	return newPathMap(paths, labels.Root, func(top, path labels.PathID, _ string) labels.PathID {
		if top == labels.Root && int(path) < len(largest) && float64(largest[path])/total < share {
			return path
		}
		return top
	})
}

// A pruner drops subtrees. Their time is deducted from the spans around them,
// or else becomes self time, so that self and children still make the total.
type pruner struct {
	labels.Sink
	tops   *pathMap[labels.PathID] // the outermost dropped prefix, or the root
	deduct bool

	open openSpans[family]
	// Sums may arrive in any order, so they wait for the end, with the losses of
	// the parents that were not at hand.
	sums  tree.Fold
	owed  map[labels.PathID]*loss
	walls wallSums

	found   bool
	overlap int64
	span    labels.Span
	values  labels.Values
}

// A family is what an open span has heard from its children.
type family struct {
	lost loss
	wall int64 // of all children, on a loose track only
}

func (p *pruner) run(src labels.Source) error {
	p.owed = map[labels.PathID]*loss{}
	if err := src.Replay(p); err != nil {
		return err
	}
	p.settle()
	note(p.Sink, "dropped spans are among context spans that overlap, above which times are as measured", p.overlap)
	return nil
}

func (p *pruner) Begin(s *labels.Span) {
	if p.tops.at(s.Path) == labels.Root {
		p.open.push(s, family{})
		p.Sink.Begin(s)
	}
}

func (p *pruner) End(s *labels.Span) {
	switch p.tops.at(s.Path) {
	case labels.Root:
		p.walls.End(s)
		p.tellParent(s)
		p.Sink.End(p.reduce(s, p.open.pop(s)))
	case s.Path:
		p.found = true
		p.tellParent(s)
		lost := lossOfSpan(s)
		p.charge(s, &lost)
	}
}

func (p *pruner) tellParent(s *labels.Span) {
	if s.Track.Loose && s.Flags&labels.Concurrent == 0 {
		if parent := p.open.loose[s.Parent]; parent != nil {
			parent.wall += s.Wall
		}
	}
}

// reduce returns a span that is kept, after what it lost.
func (p *pruner) reduce(s *labels.Span, f *family) *labels.Span {
	if f == nil || f.lost.count == 0 {
		return s
	}
	// Children that overlap took less than their sum, and it is not known which.
	if s.Track.Loose && f.wall != s.Wall-s.Self {
		p.overlap += f.lost.count
		return s
	}
	if p.deduct {
		p.charge(s, &f.lost)
	}
	return f.lost.fromSpan(s, p.deduct, &p.span, &p.values)
}

// charge passes a loss from s to its parent.
func (p *pruner) charge(s *labels.Span, lost *loss) {
	switch parent := p.open.find(s.Track, s.Parent); {
	case s.Parent == 0 || s.Flags&labels.Concurrent != 0:
	case parent != nil:
		parent.lost.add(lost)
	case s.Track.Loose:
		p.overlap += lost.count
	case p.tops.paths.Name(s.Path) != labels.Overflow:
		p.owe(p.tops.paths.Parent(s.Path), lost)
	}
}

func (p *pruner) owe(path labels.PathID, lost *loss) {
	if p.owed[path] == nil {
		p.owed[path] = new(loss)
	}
	p.owed[path].add(lost)
}

func (p *pruner) Mark(m *labels.Mark) { p.Sink.Mark(p.open.place(m)) }

func (p *pruner) Totals(path labels.PathID, s *labels.Stats) {
	switch p.tops.at(path) {
	case labels.Root:
		p.walls.Totals(path, s)
		p.sums.Totals(path, s)
	case path:
		p.found = true
		if s.Concurrent == 0 {
			lost := lossOfStats(s)
			p.owe(p.tops.paths.Parent(path), &lost)
		}
	}
}

// settle sends the sums, corrected by what is owed. A path whose spans all came
// one by one gets the bare correction, with a count of 0.
func (p *pruner) settle() {
	for path := labels.PathID(len(p.walls.sums)); path > 1; {
		path--
		lost, sum := p.owed[path], p.walls.sums[path]
		if lost == nil || sum.count == 0 {
			continue
		}
		// Children that overlap add up to more than they took from their parent.
		lost.wall = min(lost.wall, sum.wall-sum.self)
		p.sums.Totals(path, lost.correction(p.deduct))
		if p.deduct && !sum.concurrent {
			p.owe(p.tops.paths.Parent(path), lost)
		}
	}
	p.sums.Replay(p.Sink)
}
