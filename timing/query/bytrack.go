package query

import (
	"fmt"

	"github.com/timingview/timingview/labels"
)

// unknownTrack holds the spans that a source kept only as sums.
const unknownTrack = "(unknown track)"

func byTrack(src labels.Source) *stage {
	paths := newGrafter(src.Info().Paths)
	return &stage{src: src, paths: paths.to, replay: func(sink labels.Sink) error {
		return src.Replay(&trackSink{Sink: sink, paths: paths})
	}}
}

type trackSink struct {
	labels.Sink
	paths *grafter
	track *labels.Track // the last one seen
	root  labels.PathID // of track
	span  labels.Span
}

func trackName(t *labels.Track) string {
	switch {
	case t.Name != "":
		return t.Name
	case t.Thread != 0:
		return fmt.Sprint("thread ", t.Thread)
	}
	return fmt.Sprint("track ", t.ID)
}

func (t *trackSink) move(s *labels.Span) *labels.Span {
	if s.Track != t.track {
		t.track, t.root = s.Track, t.paths.to.Child(labels.Root, trackName(s.Track))
	}
	t.span = *s
	t.span.Path = t.paths.graft(t.root, labels.Root, s.Path)
	return &t.span
}

func (t *trackSink) Begin(s *labels.Span) { t.Sink.Begin(t.move(s)) }
func (t *trackSink) End(s *labels.Span)   { t.Sink.End(t.move(s)) }
func (t *trackSink) Mark(m *labels.Mark)  { t.Sink.Mark(t.paths.mark(m)) }

func (t *trackSink) Totals(path labels.PathID, s *labels.Stats) {
	root := t.paths.to.Child(labels.Root, unknownTrack)
	t.Sink.Totals(t.paths.graft(root, labels.Root, path), s)
}
