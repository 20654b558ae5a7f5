package query

import (
	"fmt"

	"github.com/timingview/timingview/internal/events"
	"github.com/timingview/timingview/labels"
)

// unknownTrack holds the spans that a source kept only as sums.
const unknownTrack = "(unknown track)"

func byTrack(src labels.Source) *events.Derived {
	paths := events.NewGrafter(src.Info().Paths)
	return &events.Derived{From: src, Paths: paths.To, Play: func(sink labels.Sink) error {
		t := &trackSink{paths: paths}
		t.Forwarder = events.Forward(sink, t.eventPath, nil)
		return src.Replay(t)
	}}
}

type trackSink struct {
	events.Forwarder
	paths *events.Grafter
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

func (t *trackSink) path(track *labels.Track, path labels.PathID) labels.PathID {
	if track == nil {
		return t.paths.Graft(t.paths.To.Child(labels.Root, unknownTrack), labels.Root, path)
	}
	if track != t.track {
		t.track, t.root = track, t.paths.To.Child(labels.Root, trackName(track))
	}
	return t.paths.Graft(t.root, labels.Root, path)
}

func (t *trackSink) eventPath(e labels.Event) labels.PathID { return t.path(e.Track, e.Path) }

func (t *trackSink) move(s *labels.Span) *labels.Span {
	t.span = *s
	t.span.Path = t.path(s.Track, s.Path)
	return &t.span
}

func (t *trackSink) Begin(s *labels.Span) { t.To.Begin(t.move(s)) }
func (t *trackSink) End(s *labels.Span)   { t.To.End(t.move(s)) }
