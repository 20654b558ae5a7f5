package tree

import (
	"slices"

	"github.com/timingview/timingview/internal/events"
	"github.com/timingview/timingview/internal/notes"
	"github.com/timingview/timingview/labels"
)

// A Fold is the sink that builds a tree. The zero value is ready to use. Most
// programs call [Of] instead.
type Fold struct {
	// AllMarks keeps every mark, however many. With NoMarks the tree has none.
	AllMarks, NoMarks bool
	// NoHistograms saves time and memory, and leaves quantiles unknown.
	NoHistograms bool
	// QuantilesOf is a metric that gets quantiles too. Wall time needs no asking.
	QuantilesOf labels.Metric

	nodes  events.ByPath[*Node] // unnamed and unlinked; nil for a path without spans
	seen   []labels.PathID      // the paths that have nodes
	spare  []Node
	marks  markLog
	gauges []Gauge
	notes  notes.List
}

// Of folds a whole source into f, and then is like [Fold.Finish]. If f is empty and has
// NoMarks, the tracks of a trace.bin are read on all cores.
func (f *Fold) Of(src labels.Source) (*Tree, error) {
	var err error
	if f.NoMarks && len(f.seen)+len(f.gauges)+len(f.notes.All) == 0 {
		err = f.addInParts(src)
	} else {
		err = src.Replay(f)
	}
	if err != nil {
		return nil, err
	}
	return f.Finish(src.Info()), nil
}

// Begin implements labels.Sink.
func (*Fold) Begin(*labels.Span) {}

// End implements labels.Sink.
func (f *Fold) End(s *labels.Span) {
	if uint(s.Path) < uint(len(f.nodes)) && f.QuantilesOf == labels.Wall {
		if n := f.nodes[s.Path]; n != nil {
			n.Add(s)
			return
		}
	}
	f.add(s)
}

// add is End for a path's first span, or with further quantiles.
func (f *Fold) add(s *labels.Span) {
	if s.Flags&labels.Summed == 0 {
		sums := f.At(s.Path)
		sums.Add(s)
		sums.KeepValue(s, f.QuantilesOf)
	}
}

// Event implements labels.Sink.
func (f *Fold) Event(e labels.Event) {
	switch d := e.Detail.(type) {
	case *labels.Mark:
		if !f.NoMarks {
			f.marks.add(e.Track.ID, d.Name, e.Time, f.AllMarks)
		}
	case *labels.Stats:
		f.At(e.Path).Merge(d)
	case *labels.Gauge:
		f.gauges = mergeGauge(f.gauges, Gauge{d.Name, e.Time, d.Value, d.Value}, &f.notes)
	case *labels.Note:
		f.notes.Add(*d)
	}
}

// At returns the sums of a path, to read or add to. The tree will have that path.
func (f *Fold) At(path labels.PathID) *labels.Stats { return &f.node(path).Stats }

// Nodes are allocated in blocks of up to this many, since one alone would be
// rounded up. That many fill 32 KiB.
const nodesPerBlock = 272

func (f *Fold) node(path labels.PathID) *Node {
	place := f.nodes.At(path)
	if *place == nil {
		if len(f.spare) == 0 {
			f.spare = slices.Grow([]Node(nil), min(len(f.seen)/4+1, nodesPerBlock))
			f.spare = f.spare[:cap(f.spare)]
		}
		*place, f.spare = &f.spare[0], f.spare[1:]
		// Fresh memory that is read before it is written costs two page faults.
		(*place).Count = 0
		f.seen = append(f.seen, path)
		if f.NoHistograms {
			(*place).SetHistogram(nil)
		}
	}
	return *place
}

// emptied returns a fold with f's options and nothing else.
func (f *Fold) emptied() Fold {
	return Fold{AllMarks: f.AllMarks, NoMarks: f.NoMarks, NoHistograms: f.NoHistograms, QuantilesOf: f.QuantilesOf}
}

// Replay sends what f holds to a sink: totals by path, marks, gauges and notes.
func (f *Fold) Replay(sink labels.Sink) { f.replay(sink, true) }

// ReplayTotals is like Replay, but only counts the marks, in a note.
func (f *Fold) ReplayTotals(sink labels.Sink) { f.replay(sink, false) }

func (f *Fold) replay(sink labels.Sink, marks bool) {
	for _, path := range f.seen {
		sink.Event(events.Totals(path, &f.nodes[path].Stats))
	}
	f.marks.replay(sink, marks)
	for _, g := range f.gauges {
		sink.Event(events.Gauge(g.Name, g.Time-1, g.Max))
		sink.Event(events.Gauge(g.Name, g.Time, g.Last))
	}
	f.notes.Replay(sink)
}

// Clone returns an independent copy of f.
func (f *Fold) Clone() *Fold {
	c := new(f.emptied())
	c.marks, c.gauges = f.marks.clone(), slices.Clone(f.gauges)
	c.seen, c.spare = make([]labels.PathID, 0, len(f.seen)), make([]Node, len(f.seen))
	for _, path := range f.seen {
		c.At(path).Merge(&f.nodes[path].Stats)
	}
	c.notes.Add(f.notes.All...)
	return c
}

// Reset forgets marks, notes, and the totals of every path but those to keep.
func (f *Fold) Reset(keep func(labels.PathID) bool) {
	seen := f.seen
	f.seen, f.marks, f.notes = nil, markLog{}, notes.List{}
	for _, path := range seen {
		old := f.nodes[path]
		f.nodes[path] = nil
		// Left where it is, a node would keep its whole block from the collector.
		if keep != nil && keep(path) {
			*f.At(path) = old.Stats
		}
	}
}

// Finish turns f into a tree, and leaves f empty.
func (f *Fold) Finish(info labels.Info) *Tree {
	t := &Tree{Info: info, Gauges: f.gauges, notes: f.notes, Marks: f.marks.finish()}
	t.Info.Paths = nil

	// Ancestors without spans of their own join the list as it is walked.
	for i := 0; i < len(f.seen); i++ {
		if parent := info.Paths.Parent(f.seen[i]); parent != labels.Root {
			f.node(parent)
		}
	}
	// Ids rise in order of first appearance, and each node goes before its siblings.
	slices.Sort(f.seen)
	for _, path := range slices.Backward(f.seen) {
		n := f.nodes[path]
		f.nodes[path] = nil
		if path == labels.Root {
			continue
		}
		n.Name = info.Paths.Name(path)
		if parent := info.Paths.Parent(path); parent == labels.Root {
			t.Roots = append(t.Roots, n)
		} else {
			n.Parent = f.nodes[parent]
			n.next, n.Parent.child = n.Parent.child, n
		}
	}
	slices.Reverse(t.Roots)
	// With its lists, the next tree costs nothing for the paths that it does not have.
	nodes, seen := f.nodes, f.seen[:0]
	*f = f.emptied()
	f.nodes, f.seen = nodes, seen
	return t
}
