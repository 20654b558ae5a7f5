// Package sums is the input of the exports that hold only sums by path. A row may
// be of one track, or the difference of two trees.
package sums

import (
	"cmp"
	"slices"

	"github.com/timingview/timingview/internal/events"
	"github.com/timingview/timingview/labels"
	"github.com/timingview/timingview/timing/tree"
)

// Past maxSplits names of tracks, or rows of the paths that have several, new ones are
// summed under OtherTracks, so that memory follows paths and not spans.
const maxSplits = 1 << 17

// The first of Table.Tracks.
const (
	NoTrack = iota // it is unknown, or the table is not split by track
	OtherTracks
)

// A Row sums some spans of one path. It has no histogram.
type Row struct {
	Key
	labels.Stats
	earlier *labels.Stats // what to take off; may be nil
	isSplit bool          // it is in Table.splits
}

// A Key tells rows apart.
type Key struct {
	Path  labels.PathID
	Track uint32 // an index into Table.Tracks
	noCPU bool   // apart, so that the other spans' time off the processor is known
}

// packed is k as a number, which a map finds far quicker.
func (k Key) packed() uint64 {
	n := uint64(k.Path)<<32 | uint64(k.Track)<<1
	if k.noCPU {
		n++
	}
	return n
}

// A Table holds rows in order of first appearance.
type Table struct {
	Info   labels.Info
	Rows   []*Row
	Tracks []string // their names
	End    int64    // when the last span ended; 0 if unknown

	// Rest holds the notes and gauges.
	Rest *tree.Tree

	recent events.ByPath[*Row] // the row last used
	splits map[uint64]*Row     // the rows of the paths that have several
}

// A Split says which spans of a path get rows of their own.
type Split struct{ ByTrack, ByCPU bool }

// Read sums a source.
func Read(src labels.Source, split Split) (*Table, error) {
	r := &reader{split: split, rest: tree.Fold{NoMarks: true}}
	r.table.Tracks, r.trackNumbers = []string{"", "(other tracks)"}, map[string]uint32{"": NoTrack}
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
	t.visit(labels.Root, later.Roots, func(r *Row, n *tree.Node) { r.Stats = n.Stats })
	if earlier != nil {
		t.visit(labels.Root, earlier.Roots, func(r *Row, n *tree.Node) { r.earlier = &n.Stats })
	}
	return t
}

func (t *Table) visit(parent labels.PathID, nodes []*tree.Node, set func(*Row, *tree.Node)) {
	for _, n := range nodes {
		path := t.Info.Paths.Child(parent, n.Name)
		if n.Count > 0 {
			set(t.row(Key{Path: path}), n)
		}
		t.visit(path, n.Children(), set)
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

func (t *Table) row(key Key) *Row {
	recent := t.recent.At(key.Path)
	switch r := *recent; {
	case r == nil:
		*recent = t.newRow(key)
	case r.Key != key:
		*recent = t.splitRow(r, key)
	}
	return *recent
}

// splitRow returns another row of a path than the one that was last used.
func (t *Table) splitRow(last *Row, key Key) *Row {
	if t.splits == nil {
		t.splits = map[uint64]*Row{}
	}
	if !last.isSplit {
		t.splits[last.packed()], last.isSplit = last, true
	}
	r := t.splits[key.packed()]
	if r == nil && len(t.splits) >= maxSplits && key.Track != NoTrack {
		key.Track = OtherTracks
		r = t.splits[key.packed()]
	}
	if r == nil {
		r = t.newRow(key)
		t.splits[key.packed()], r.isSplit = r, true
	}
	return r
}

func (t *Table) newRow(key Key) *Row {
	r := &Row{Key: key}
	r.SetHistogram(nil)
	t.Rows = append(t.Rows, r)
	return r
}

type reader struct {
	labels.Discard
	table Table
	rest  tree.Fold
	split Split

	trackNumbers map[string]uint32
	track        *labels.Track // that of the latest span
	trackNumber  uint32
}

func (r *reader) numberOf(name string) uint32 {
	number, known := r.trackNumbers[name]
	switch {
	case known:
	case len(r.table.Tracks) >= maxSplits:
		number = OtherTracks
	default:
		number = uint32(len(r.table.Tracks))
		r.trackNumbers[name], r.table.Tracks = number, append(r.table.Tracks, name)
	}
	return number
}

func (r *reader) End(s *labels.Span) {
	if r.split.ByTrack && s.Track != r.track {
		r.track, r.trackNumber = s.Track, r.numberOf(s.Track.Name)
	}
	key := Key{s.Path, r.trackNumber, r.split.ByCPU && s.SelfCPU < 0}
	row := r.table.recent.Get(s.Path)
	if row == nil || row.Key != key {
		row = r.table.row(key)
	}
	row.Add(s)
	r.table.End = max(r.table.End, s.Start+s.Wall)
}

func (r *reader) Event(e labels.Event) {
	if s, ok := e.Detail.(*labels.Stats); ok {
		r.table.row(Key{Path: e.Path, noCPU: r.split.ByCPU && s.Count > 0 && !s.HasSelfCPU()}).Merge(s)
	} else {
		r.rest.Event(e)
	}
}
