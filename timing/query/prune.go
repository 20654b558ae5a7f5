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

	open openSpans[loss]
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

func (p *pruner) run(src labels.Source) error {
	p.owed = map[labels.PathID]*loss{}
	if err := src.Replay(p); err != nil {
		return err
	}
	p.settle()
	note(p.Sink, "dropped spans could overlap their siblings, so their parents are as measured", p.overlap)
	return nil
}

func (p *pruner) Begin(s *labels.Span) {
	if p.tops.at(s.Path) == labels.Root {
		p.open.push(s, loss{})
		p.Sink.Begin(s)
	}
}

func (p *pruner) End(s *labels.Span) {
	switch p.tops.at(s.Path) {
	case labels.Root:
		p.walls.End(s)
		if lost := p.open.pop(s); lost != nil && lost.any {
			if p.deduct {
				p.charge(s, lost)
			}
			s = lost.fromSpan(s, p.deduct, &p.span, &p.values)
		}
		p.Sink.End(s)
	case s.Path:
		p.found = true
		lost := lossOfSpan(s)
		p.charge(s, &lost)
	}
}

// charge passes a loss from s to its parent.
func (p *pruner) charge(s *labels.Span, lost *loss) {
	switch id, parent := p.open.top(s.Track); {
	case s.Parent == 0 || s.Flags&labels.Concurrent != 0:
	case s.Track.Loose:
		p.overlap++
	case id == s.Parent:
		parent.add(lost)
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
