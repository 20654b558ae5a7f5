// Package sums is the input of the exports that hold only sums by path: a list
// of paths that may be split by track, or be the difference of two trees.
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

	// OffCPU is Self less SelfCPU, over the spans that have both.
	OffCPU int64

	labels.Stats // without a histogram
}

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
	t.addNodes(labels.Root, later.Roots, (*Row).addStats)
	if earlier != nil {
		t.addNodes(labels.Root, earlier.Roots, (*Row).subtract)
	}
	return t
}

func (t *Table) addNodes(parent labels.PathID, nodes []*tree.Node, add func(*Row, *labels.Stats)) {
	for _, n := range nodes {
		path := t.Info.Paths.Child(parent, n.Name)
		if n.Count > 0 {
			add(t.row(path, ""), &n.Stats)
		}
		t.addNodes(path, n.Children, add)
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
		r.Histogram.Forget()
		t.Rows = append(t.Rows, r)
	}
	t.recent[path] = r
	return r
}

func (r *Row) addSpan(s *labels.Span) {
	if r.Add(s); s.SelfCPU >= 0 {
		r.OffCPU += s.Self - s.SelfCPU
	}
}

func (r *Row) addStats(s *labels.Stats) {
	if r.Merge(s); s.NoSelfCPU == 0 {
		r.OffCPU += s.Self - s.SelfCPU
	}
}

// subtract takes s off the sums that a [Column] reads, and off no others.
func (r *Row) subtract(s *labels.Stats) {
	own := labels.Stats{Count: -s.Count, Self: -s.Self, SelfCPU: -s.SelfCPU, NoSelfCPU: -s.NoSelfCPU}
	if s.Metrics != nil {
		own.Metrics = new([labels.NumMetrics]labels.MetricStats)
		for m, sums := range s.Metrics {
			own.Metrics[m] = labels.MetricStats{Count: -sums.Count, Self: -sums.Self}
		}
	}
	r.addStats(&own)
}

type reader struct {
	labels.Discard
	table   Table
	rest    tree.Fold
	byTrack bool
}

func (r *reader) End(s *labels.Span) {
	track := ""
	if r.byTrack {
		track = s.Track.Name
	}
	r.table.row(s.Path, track).addSpan(s)
	r.table.End = max(r.table.End, s.Start+s.Wall)
}

func (r *reader) Totals(path labels.PathID, s *labels.Stats) {
	r.table.row(path, "").addStats(s)
}

func (r *reader) Gauge(g labels.Gauge) { r.rest.Gauge(g) }

func (r *reader) Note(n labels.Note) { r.rest.Note(n) }
