// Package sums is the input of the exports that hold only sums by path. A row may
// be of one track, or the difference of two trees. It takes under half the memory
// of a tree's node, which keeps an export of [labels.MaxPaths] paths small.
package sums

import (
	"cmp"
	"slices"

	"github.com/timingview/timingview/labels"
	"github.com/timingview/timingview/timing/tree"
)

// Past maxSplits rows for a path's second and later track names, new ones are
// summed under otherTracks, so that memory follows paths and not spans.
const (
	maxSplits   = 1 << 17
	otherTracks = "(other tracks)"
)

// A Row sums the spans of one path, on the tracks of one name.
type Row struct {
	Path  labels.PathID
	Track string // empty if unknown, or if the table is not split by track

	Count, Wall, Self int64

	// CPU and SelfCPU sum the spans that have them, and NoCPU and NoSelfCPU
	// count the others. OffCPU is Self less SelfCPU where both are known.
	CPU, SelfCPU, OffCPU int64
	NoCPU, NoSelfCPU     int64

	// Iterations counts those of finished spans, and IterationWall is their time.
	Iterations, IterationWall int64

	Metrics *[labels.NumMetrics]Metric // nil until a span has one
}

// A Metric sums one metric over the Count spans that have it.
type Metric struct{ Count, Total, Self int64 }

// A Table holds rows in order of first appearance.
type Table struct {
	Info labels.Info
	Rows []*Row
	End  int64 // when the last span ended; 0 if unknown

	// Rest has no nodes: it holds the notes and gauges.
	Rest *tree.Tree

	recent []*Row // by path: the row last used
	splits map[split]*Row
}

type split struct {
	path  labels.PathID
	track string
}

// Read sums a source, with a row for each path, or for each path and track name.
func Read(src labels.Source, byTrack bool) (*Table, error) {
	r := &reader{byTrack: byTrack}
	if err := src.Replay(r); err != nil {
		return nil, err
	}
	r.table.Info = src.Info()
	r.table.Rest = r.rest.Finish(src.Info())
	return &r.table, nil
}

// Between sums what later holds and earlier, which may be nil, does not.
func Between(earlier, later *tree.Tree) *Table {
	t := &Table{Info: later.Info, Rest: later}
	t.Info.Paths = labels.NewPaths()
	t.addNodes(labels.Root, later.Roots, 1)
	if earlier != nil {
		t.addNodes(labels.Root, earlier.Roots, -1)
	}
	return t
}

func (t *Table) addNodes(parent labels.PathID, nodes []*tree.Node, sign int64) {
	for _, n := range nodes {
		path := t.Info.Paths.Child(parent, n.Name)
		if n.Count > 0 {
			t.row(path, "").addStats(&n.Stats, sign)
		}
		t.addNodes(path, n.Children(), sign)
	}
}

// Sorted returns the rows with parents before their children.
func (t *Table) Sorted() []*Row {
	slices.SortStableFunc(t.Rows, func(a, b *Row) int { return cmp.Compare(a.Path, b.Path) })
	return t.Rows
}

// Names returns each path's last name, as spell spells it.
func (t *Table) Names(spell func(string) string) []string {
	names := make([]string, t.Info.Paths.Len())
	for path := range names {
		names[path] = spell(t.Info.Paths.Name(labels.PathID(path)))
	}
	return names
}

// AppendPath appends a path's names to buf, outermost first. names is by path.
func (t *Table) AppendPath(buf []byte, path labels.PathID, names []string, sep byte) []byte {
	if parent := t.Info.Paths.Parent(path); parent != labels.Root {
		buf = append(t.AppendPath(buf, parent, names, sep), sep)
	}
	return append(buf, names[path]...)
}

func (t *Table) row(path labels.PathID, track string) *Row {
	if missing := int(path) + 1 - len(t.recent); missing > 0 {
		t.recent = append(t.recent, make([]*Row, missing)...)
	}
	r := t.recent[path]
	if r != nil && r.Track == track {
		return r
	}
	if r != nil {
		if t.splits == nil {
			t.splits = map[split]*Row{}
		}
		t.splits[split{path, r.Track}] = r
		if r = t.splits[split{path, track}]; r == nil && len(t.splits) >= maxSplits {
			track = otherTracks
			r = t.splits[split{path, track}]
		}
	}
	if r == nil {
		r = &Row{Path: path, Track: track}
		t.Rows = append(t.Rows, r)
	}
	t.recent[path] = r
	return r
}

func (r *Row) addSpan(s *labels.Span) {
	r.Count++
	total := int64(1)
	if s.Flags&labels.Within != 0 {
		total = 0
	}
	r.Wall += total * s.Wall
	r.Self += s.Self
	if s.CPU >= 0 {
		r.CPU += total * s.CPU
	} else {
		r.NoCPU++
	}
	if s.SelfCPU >= 0 {
		r.SelfCPU += s.SelfCPU
		r.OffCPU += s.Self - s.SelfCPU
	} else {
		r.NoSelfCPU++
	}
	if s.Flags&labels.Open == 0 && s.Iterations > 0 {
		r.Iterations += s.Iterations
		r.IterationWall += s.Wall
	}
	if v := s.Values; v != nil {
		for m := range v.Known.All() {
			r.addMetric(m, 1, total*v.Total[m], v.Self[m])
		}
	}
}

func (r *Row) addStats(s *labels.Stats, sign int64) {
	r.Count += sign * s.Count
	r.Wall += sign * max(s.Wall, 0)
	r.Self += sign * max(s.Self, 0)
	r.CPU += sign * max(s.CPU, 0)
	r.SelfCPU += sign * max(s.SelfCPU, 0)
	r.NoCPU += sign * (s.Count - s.Measure(labels.CPU).Count)
	r.NoSelfCPU += sign * (s.Count - s.Measure(labels.CPU).SelfCount)
	if s.Measure(labels.CPU).SelfCount == s.Count {
		r.OffCPU += sign * (s.Self - s.SelfCPU)
	}
	r.Iterations += sign * s.PerIteration.Iterations
	r.IterationWall += sign * int64(s.PerIteration.Sum)
	for m := range s.Metrics().All() {
		if ms := s.Measure(m); true {
			r.addMetric(m, sign*ms.Count, sign*ms.Total.Int64(), sign*ms.Self.Int64())
		}
	}
}

func (r *Row) addMetric(m labels.Metric, count, total, self int64) {
	if r.Metrics == nil {
		r.Metrics = new([labels.NumMetrics]Metric)
	}
	r.Metrics[m].Count += count
	r.Metrics[m].Total += total
	r.Metrics[m].Self += self
}

type reader struct {
	labels.Discard
	table   Table
	rest    tree.Fold
	byTrack bool
}

func (r *reader) End(s *labels.Span) {
	if s.Flags&labels.Summed != 0 {
		return
	}
	track := ""
	if r.byTrack {
		track = s.Track.Name
	}
	r.table.row(s.Path, track).addSpan(s)
	r.table.End = max(r.table.End, s.Start+s.Wall)
}

func (r *reader) Event(e labels.Event) {
	switch d := e.Detail.(type) {
	case *labels.Stats:
		r.table.row(e.Path, "").addStats(d, 1)
	case *labels.Gauge, *labels.Note:
		r.rest.Event(e)
	}
}
