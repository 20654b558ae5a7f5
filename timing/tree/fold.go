package tree

import (
	"slices"

	"github.com/timingview/timingview/labels"
)

// A Fold is the sink that builds a tree. The zero value is ready to use. Most
// programs call [Of] instead.
type Fold struct {
	// AllMarks lifts the cap of [MaxMarks]. With NoMarks the tree has none.
	AllMarks, NoMarks bool
	// NoHistograms saves time and memory, and leaves quantiles unknown.
	NoHistograms bool

	nodes  []*Node         // by path, unnamed and unlinked; nil for a path without spans
	seen   []labels.PathID // the paths that have nodes
	marks  markLog
	gauges []Gauge
	notes  notes
}

// Of folds a whole source into f, and then is like [Fold.Finish].
func (f *Fold) Of(src labels.Source) (*Tree, error) {
	if err := src.Replay(f); err != nil {
		return nil, err
	}
	return f.Finish(src.Info()), nil
}

// Begin implements labels.Sink.
func (*Fold) Begin(*labels.Span) {}

// End implements labels.Sink.
func (f *Fold) End(s *labels.Span) {
	if uint(s.Path) < uint(len(f.nodes)) && f.nodes[s.Path] != nil {
		f.nodes[s.Path].Add(s)
		return
	}
	f.at(s.Path).Add(s)
}

// Totals implements labels.Sink.
func (f *Fold) Totals(path labels.PathID, s *labels.Stats) { f.at(path).Merge(s) }

// Mark implements labels.Sink.
func (f *Fold) Mark(m *labels.Mark) {
	if !f.NoMarks {
		f.marks.add(m, f.AllMarks)
	}
}

// Gauge implements labels.Sink.
func (f *Fold) Gauge(g labels.Gauge) {
	f.gauges = mergeGauge(f.gauges, Gauge{g.Name, g.Time, g.Value, g.Value}, &f.notes)
}

// Note implements labels.Sink.
func (f *Fold) Note(n labels.Note) { f.notes.add(n) }

func (f *Fold) at(path labels.PathID) *Node {
	if missing := int(path) + 1 - len(f.nodes); missing > 0 {
		f.nodes = append(f.nodes, make([]*Node, missing)...)
	}
	if f.nodes[path] == nil {
		f.nodes[path] = new(Node)
		f.seen = append(f.seen, path)
		if f.NoHistograms {
			f.nodes[path].Histogram.Forget()
		}
	}
	return f.nodes[path]
}

// emptied returns a fold with f's options and nothing else.
func (f *Fold) emptied() Fold {
	return Fold{AllMarks: f.AllMarks, NoMarks: f.NoMarks, NoHistograms: f.NoHistograms}
}

// Replay sends what f holds to a sink: totals by path, marks, gauges and notes.
func (f *Fold) Replay(sink labels.Sink) { f.replay(sink, true) }

// ReplayTotals is like Replay, but only counts the marks, in a note.
func (f *Fold) ReplayTotals(sink labels.Sink) { f.replay(sink, false) }

func (f *Fold) replay(sink labels.Sink, marks bool) {
	for _, path := range f.seen {
		sink.Totals(path, &f.nodes[path].Stats)
	}
	f.marks.replay(sink, marks)
	for _, g := range f.gauges {
		sink.Gauge(labels.Gauge{Name: g.Name, Time: g.Time - 1, Value: g.Max})
		sink.Gauge(labels.Gauge{Name: g.Name, Time: g.Time, Value: g.Last})
	}
	for _, n := range f.notes.list {
		sink.Note(n)
	}
}

// Clone returns an independent copy of f.
func (f *Fold) Clone() *Fold {
	c := new(f.emptied())
	c.marks, c.gauges = f.marks.clone(), slices.Clone(f.gauges)
	for _, path := range f.seen {
		c.Totals(path, &f.nodes[path].Stats)
	}
	for _, n := range f.notes.list {
		c.Note(n)
	}
	return c
}

// Reset forgets marks, notes, and the totals of every path but those to keep.
func (f *Fold) Reset(keep func(labels.PathID) bool) {
	f.seen = slices.DeleteFunc(f.seen, func(path labels.PathID) bool {
		if keep != nil && keep(path) {
			return false
		}
		f.nodes[path] = nil
		return true
	})
	f.marks, f.notes = markLog{}, notes{}
}

// Finish turns f into a tree, and leaves f empty.
func (f *Fold) Finish(info labels.Info) *Tree {
	t := &Tree{Info: info, Gauges: f.gauges, notes: f.notes, Marks: f.marks.finish(info.Paths)}
	t.Info.Paths = nil

	// Ancestors without spans of their own join the list as it is walked.
	for i := 0; i < len(f.seen); i++ {
		if parent := info.Paths.Parent(f.seen[i]); parent != labels.Root {
			f.at(parent)
		}
	}
	// Parents have lower ids, so rising order links each before its children,
	// and puts siblings in the order in which they first appeared.
	slices.Sort(f.seen)
	for _, path := range f.seen {
		if path == labels.Root {
			continue
		}
		n := f.nodes[path]
		n.Name = info.Paths.Name(path)
		if parent := info.Paths.Parent(path); parent == labels.Root {
			t.Roots = append(t.Roots, n)
		} else {
			n.Parent = f.nodes[parent]
			n.Depth = n.Parent.Depth + 1
			n.Parent.Children = append(n.Parent.Children, n)
		}
	}
	*f = f.emptied()
	return t
}
