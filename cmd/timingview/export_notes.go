package main

import (
	"github.com/timingview/timingview/internal/events"
	"github.com/timingview/timingview/labels"
	"github.com/timingview/timingview/pretty"
	"github.com/timingview/timingview/timing/tree"
)

// A tap gathers the notes of the sources that an export reads. A whole tree would
// give them too, in more memory than the export itself may take.
type tap struct {
	sumsOnly bool   // the format has no place for marks and gauges
	value    string // what the format sums, if some spans may lack it

	unusual       tree.Tree    // of the spans that draw a note
	all           labels.Stats // of every span
	marks, gauges int64
	summed        int64 // spans that came as totals
	complete      bool  // a source was read to its end
}

// on returns src, with its first replay tapped.
func (t *tap) on(src labels.Source) labels.Source { return &tapped{Source: src, first: t.replay} }

func (t *tap) replay(src labels.Source, sink labels.Sink) error {
	s := &tapSink{tap: t, paths: src.Info().Paths, fold: tree.Fold{NoHistograms: true}}
	s.all.SetHistogram(nil)
	if err := src.Replay(&events.Tee{s, sink}); err != nil {
		return err
	}
	t.unusual.Merge(s.fold.Finish(src.Info()))
	t.complete = true
	return nil
}

type tapSink struct {
	labels.Discard
	*tap
	paths  *labels.Paths
	capped []bool // by path
	fold   tree.Fold
}

// isCapped reports whether a path stands for others, or had its name cut.
func (s *tapSink) isCapped(path labels.PathID) bool {
	for len(s.capped) <= int(path) {
		name := s.paths.Name(labels.PathID(len(s.capped)))
		s.capped = append(s.capped, name == labels.Overflow || len(name) > labels.MaxName)
	}
	return s.capped[path]
}

func (s *tapSink) End(span *labels.Span) {
	if s.all.Add(span); span.Flags&(labels.Open|labels.Forced|labels.Clipped) != 0 || s.isCapped(span.Path) {
		s.fold.End(span)
	}
}

func (s *tapSink) Event(e labels.Event) {
	switch d := e.Detail.(type) {
	case *labels.Stats:
		s.all.Merge(d)
		s.fold.Event(e)
		s.summed += d.Count
	case *labels.Mark:
		s.marks++
	case *labels.Gauge:
		s.gauges++
	case *labels.Note:
		s.fold.Event(e)
	}
}

func (t *tap) print(a *app) {
	if t.complete && t.all.Count == 0 {
		a.notef("no spans")
	}
	notes := t.unusual.Notes()
	add := func(count int64, one, text string) {
		if count > 0 {
			notes = append(notes, labels.Note{Text: text, Singular: one, Count: count})
		}
	}
	if t.sumsOnly {
		add(t.marks, "mark has no place in this format", "marks have no place in this format")
		add(t.gauges, "reading of a process-wide value has no place in this format",
			"readings of process-wide values have no place in this format")
	} else {
		add(t.summed, "span is held only as sums, and has no times of its own",
			"spans are held only as sums, and have no times of their own")
	}
	if lacking := t.lacking(); lacking < t.all.Count {
		add(lacking, "span has no "+t.value+" value, and adds nothing to it",
			"spans have no "+t.value+" value, and add nothing to it")
	}
	for _, n := range notes {
		a.notef("%s", pretty.Note(n))
	}
}

// lacking counts the spans for which the value was not measured.
func (t *tap) lacking() int64 {
	if t.value == "cpu" || t.value == "off_cpu" {
		return t.all.Count - t.all.Measure(labels.CPU).SelfCount
	}
	for m := range labels.NumMetrics {
		if sums := t.all.Measure(m); m.String() == t.value {
			return t.all.Count - sums.Count
		}
	}
	return 0
}
