// Package explain sums the waits and samples of a label by line, and words the result for
// the command and the page alike.
package explain

import (
	"cmp"
	"fmt"
	"slices"

	"github.com/timingview/timingview/internal/events"
	"github.com/timingview/timingview/labels"
)

// A Subject says which spans [Of] explains.
type Subject struct {
	Label string   // a name or a pattern: see [events.Matcher]
	Path  []string // if not nil, just the spans of this path, in place of Label
	Total bool     // also all that are under them, on any goroutine
}

// includes returns whether the subject has the spans of a path for their own sake, and
// not for one above them.
func (s Subject) includes(paths *labels.Paths) func(labels.PathID) bool {
	if s.Path != nil {
		return func(path labels.PathID) bool {
			return paths.Depth(path) == len(s.Path) && slices.Equal(paths.Names(path), s.Path)
		}
	}
	matches := events.Matcher(s.Label)
	return func(path labels.PathID) bool { return matches(paths.Name(path)) }
}

// An Explanation says in which code some spans spent their time. A span has the waits and
// samples of its goroutine while it is the innermost that the goroutine has open.
type Explanation struct {
	Samples   int64     // of the CPU, in all
	Functions []Samples // the most first
	Waits     []Waits   // one for each label, metric and line; the most time first
}

// Samples counts the CPU samples of one function, or of one of its lines.
type Samples struct {
	Count int64
	At    labels.Place // of one of them; see [labels.Place.Line]
	Lines []Samples    // of a function, by line and callee; the most first
}

// Waits sums those of one line, or those of them that one releaser ended.
type Waits struct {
	Label       string // of their spans
	Count, Wall int64
	Open        int64 // how many had not ended
	// Longest stands for the rest: it has their metric and line, and a releaser's span and line.
	Longest   labels.Wait
	Start     int64   // of the longest
	Releasers []Waits // of a line; the most time first
}

// Of reads src once, and explains a subject. The result is empty unless
// [labels.Info.HasCode] is set. It does not change, and does not need src.
func Of(src labels.Source, subject Subject) (*Explanation, error) {
	paths := src.Info().Paths
	includes := subject.includes(paths)
	wanted := events.NewPathMap(paths, false, func(above bool, path labels.PathID, _ string) bool {
		return above && subject.Total || includes(path)
	})
	e := newExplainer(paths)
	err := src.Replay(codeSink{add: func(event labels.Event) {
		if wanted.At(event.Path) {
			e.add(event)
		}
	}})
	if err != nil {
		return nil, err
	}
	return e.explanation(), nil
}

// EachLabel is like [Of] for each label that has a wait or a sample, in one reading.
func EachLabel(src labels.Source) (map[string]*Explanation, error) {
	paths, explainers := src.Info().Paths, map[string]*explainer{}
	err := src.Replay(codeSink{add: func(event labels.Event) {
		name := paths.Name(event.Path)
		if explainers[name] == nil {
			explainers[name] = newExplainer(paths)
		}
		explainers[name].add(event)
	}})
	if err != nil {
		return nil, err
	}
	byLabel := map[string]*Explanation{}
	for name, e := range explainers {
		byLabel[name] = e.explanation()
	}
	return byLabel, nil
}

// A codeSink passes on the waits and samples that are of a span.
type codeSink struct {
	labels.Discard
	add func(labels.Event)
}

func (codeSink) WantsCode() bool { return true }

func (c codeSink) Event(e labels.Event) {
	switch e.Detail.(type) {
	case *labels.Wait, *labels.Sample:
		if e.Path != labels.Root {
			c.add(e)
		}
	}
}

type explainer struct {
	paths *labels.Paths

	recent  map[waitIdentity]*Waits // spares nearly every wait the making of its key
	waits   map[waitKey]*Waits
	samples map[lineKey]*Samples
	// These have the same, in order of appearance.
	allWaits   []*Waits
	allSamples []*Samples
}

func newExplainer(paths *labels.Paths) *explainer {
	return &explainer{paths: paths, recent: map[waitIdentity]*Waits{}, waits: map[waitKey]*Waits{}, samples: map[lineKey]*Samples{}}
}

// maxRecent bounds explainer.recent, since equal stacks need not be one value.
const maxRecent = 1 << 16

// A lineKey is the same for one line of several recordings of a program.
type lineKey struct {
	line   labels.Frame
	callee string
}

func lineOf(p labels.Place) lineKey {
	line, callee := p.Line()
	return lineKey{line, callee.Func}
}

// A waitSite tells the rows of an explanation's waits apart, and a waitKey their releasers.
type waitSite struct {
	label  string
	metric labels.Metric
	at     lineKey
}

type waitKey struct {
	waitSite
	by     lineKey
	bySpan string
	ending uint32
}

// A waitIdentity decides a waitKey. It has no padding, so it is hashed in one go.
type waitIdentity struct {
	calls, byCalls       *labels.Calls
	paths                *labels.Paths
	path, atPath, byPath labels.PathID
	ending               uint32
}

// endingOf packs the rest of what tells waits apart.
func endingOf(w *labels.Wait) uint32 {
	ending := uint32(w.Metric) << 3
	for i, set := range [...]bool{w.Releaser != 0, w.After, w.Open} {
		if set {
			ending |= 1 << i
		}
	}
	return ending
}

func siteOf(w *Waits) waitSite { return waitSite{w.Label, w.Longest.Metric, lineOf(w.Longest.At)} }

func (e *explainer) add(event labels.Event) {
	switch d := event.Detail.(type) {
	case *labels.Wait:
		row := e.rowOf(event.Path, d)
		row.Count, row.Wall = row.Count+1, row.Wall+d.Wall
		if d.Open {
			row.Open++
		}
		if d.Wall > row.Longest.Wall {
			row.Longest, row.Start = *d, event.Time
		}
	case *labels.Sample:
		key := lineOf(d.At)
		if e.samples[key] == nil {
			e.samples[key] = &Samples{At: d.At}
			e.allSamples = append(e.allSamples, e.samples[key])
		}
		e.samples[key].Count++
	}
}

func (e *explainer) rowOf(path labels.PathID, w *labels.Wait) *Waits {
	id := waitIdentity{w.At.Calls, w.By.Calls, w.At.Paths, path, w.At.Path, w.By.Path, endingOf(w)}
	if row := e.recent[id]; row != nil {
		return row
	}
	row := &Waits{Label: e.paths.Name(path), Longest: *w}
	row.Longest.Wall = 0
	key := waitKey{siteOf(row), lineOf(w.By), fmt.Sprintf("%q", w.By.Names()), id.ending}
	if e.waits[key] == nil {
		e.waits[key], e.allWaits = row, append(e.allWaits, row)
	}
	if len(e.recent) >= maxRecent {
		clear(e.recent)
	}
	e.recent[id] = e.waits[key]
	return e.waits[key]
}

func (e *explainer) explanation() *Explanation {
	out := new(Explanation)
	mostSamples := func(a, b Samples) int { return cmp.Compare(b.Count, a.Count) }
	for _, lines := range grouped(e.allSamples, func(s *Samples) string { return lineOf(s.At).line.Func }) {
		slices.SortStableFunc(lines, mostSamples)
		f := Samples{At: lines[0].At, Lines: lines}
		for _, line := range lines {
			f.Count += line.Count
		}
		out.Samples, out.Functions = out.Samples+f.Count, append(out.Functions, f)
	}
	slices.SortStableFunc(out.Functions, mostSamples)

	mostTime := func(a, b Waits) int { return cmp.Compare(b.Wall, a.Wall) }
	for _, releasers := range grouped(e.allWaits, siteOf) {
		slices.SortStableFunc(releasers, mostTime)
		line := Waits{Label: releasers[0].Label, Releasers: releasers}
		for _, r := range releasers {
			line.Count, line.Wall, line.Open = line.Count+r.Count, line.Wall+r.Wall, line.Open+r.Open
			if r.Longest.Wall > line.Longest.Wall {
				line.Longest, line.Start = r.Longest, r.Start
			}
		}
		out.Waits = append(out.Waits, line)
	}
	slices.SortStableFunc(out.Waits, mostTime)
	return out
}

// grouped puts rows of equal keys together, in order of appearance.
func grouped[T any, K comparable](rows []*T, key func(*T) K) (groups [][]T) {
	index := map[K]int{}
	for _, row := range rows {
		k := key(row)
		if _, known := index[k]; !known {
			index[k], groups = len(groups), append(groups, nil)
		}
		groups[index[k]] = append(groups[index[k]], *row)
	}
	return groups
}
