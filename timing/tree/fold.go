package tree

import (
	"slices"

	"github.com/timingview/timingview/labels"
)

// A Fold is the sink that builds a tree. The zero value is ready to use. Most
// programs call [Of] instead.
type Fold struct {
	// AllMarks lifts the cap of [MaxMarks].
	AllMarks bool

	stats  []*labels.Stats // by path; nil for a path without spans
	seen   []labels.PathID // the paths that have stats
	marks  markLog
	gauges []Gauge
	notes  notes
}

// Begin implements labels.Sink.
func (*Fold) Begin(*labels.Span) {}

// End implements labels.Sink.
func (f *Fold) End(s *labels.Span) {
	if int(s.Path) < len(f.stats) && f.stats[s.Path] != nil {
		f.stats[s.Path].Add(s)
		return
	}
	f.at(s.Path).Add(s)
}

// Totals implements labels.Sink.
func (f *Fold) Totals(path labels.PathID, s *labels.Stats) { f.at(path).Merge(s) }

// Mark implements labels.Sink.
func (f *Fold) Mark(m *labels.Mark) { f.marks.add(m, f.AllMarks) }

// Gauge implements labels.Sink.
func (f *Fold) Gauge(g labels.Gauge) {
	f.gauges = mergeGauge(f.gauges, Gauge{g.Name, g.Time, g.Value, g.Value}, &f.notes)
}

// Note implements labels.Sink.
func (f *Fold) Note(n labels.Note) { f.notes.add(n) }

func (f *Fold) at(path labels.PathID) *labels.Stats {
	if missing := int(path) + 1 - len(f.stats); missing > 0 {
		f.stats = append(f.stats, make([]*labels.Stats, missing)...)
	}
	if f.stats[path] == nil {
		f.stats[path] = new(labels.Stats)
		f.seen = append(f.seen, path)
	}
	return f.stats[path]
}

// Replay sends what f holds to a sink: totals by path, marks, gauges and notes.
func (f *Fold) Replay(sink labels.Sink) { f.replay(sink, true) }

// ReplayTotals is like Replay, but only counts the marks, in a note.
func (f *Fold) ReplayTotals(sink labels.Sink) { f.replay(sink, false) }

func (f *Fold) replay(sink labels.Sink, marks bool) {
	for _, path := range f.seen {
		sink.Totals(path, f.stats[path])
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
	c := &Fold{AllMarks: f.AllMarks, marks: f.marks.clone(), gauges: slices.Clone(f.gauges)}
	for _, path := range f.seen {
		c.Totals(path, f.stats[path])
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
		f.stats[path] = nil
		return true
	})
	f.marks, f.notes = markLog{}, notes{}
}

// Finish turns f into a tree, and leaves f empty.
func (f *Fold) Finish(info labels.Info) *Tree {
	t := &Tree{Info: info, Gauges: f.gauges, notes: f.notes, Marks: f.marks.finish(info.Paths)}
	t.Info.Paths = nil

	// Parents have lower ids, so rising order makes each before its children,
	// and puts siblings in the order in which they first appeared.
	const wanted = 1
	index := make([]uint32, len(f.stats))
	order := make([]labels.PathID, 0, len(f.seen))
	for _, path := range f.seen {
		for ; path != labels.Root && index[path] != wanted; path = info.Paths.Parent(path) {
			index[path] = wanted
			order = append(order, path)
		}
	}
	slices.Sort(order)
	nodes := make([]Node, len(order))
	for i, path := range order {
		index[path] = uint32(i)
		n := &nodes[i]
		n.Name = info.Paths.Name(path)
		if s := f.stats[path]; s != nil {
			n.Stats = *s
		}
		if parent := info.Paths.Parent(path); parent == labels.Root {
			t.Roots = append(t.Roots, n)
		} else {
			n.Parent = &nodes[index[parent]]
			n.Depth = n.Parent.Depth + 1
			n.Parent.Children = append(n.Parent.Children, n)
		}
	}
	*f = Fold{AllMarks: f.AllMarks}
	return t
}
