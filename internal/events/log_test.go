package events_test

import (
	"testing"

	"github.com/stretchr/testify/assert"

	"github.com/timingview/timingview/internal/events"
	"github.com/timingview/timingview/internal/eventtest"
	"github.com/timingview/timingview/labels"
)

func TestLogReplaysCopies(t *testing.T) {
	log := events.NewLog(labels.Info{Program: "vm"})
	assert.Equal(t, "vm", log.Info().Program)
	path := log.Info().Paths.Child(labels.Root, "a")

	span := &labels.Span{ID: 1, Track: new(labels.Track), Path: path, Wall: 5, Attrs: labels.Attrs{1, 0, 2}}
	span.Values = new(labels.Values)
	span.Values.Set(labels.Cycles, 9, 9)
	mark, stats := &labels.Mark{Name: "ready"}, &labels.Stats{Count: 1}
	want := span.Clone()
	log.Begin(span)
	log.Event(labels.Event{Track: span.Track, Time: 3, Detail: mark})
	log.End(span)
	log.Event(events.Totals(path, stats))

	clear(span.Attrs)
	*span.Values, *mark, *stats = labels.Values{}, labels.Mark{}, labels.Stats{}
	got := eventtest.Keep(t, log)
	assert.Equal(t, []labels.Span{want}, got.Spans)
	assert.Equal(t, []labels.Event{eventtest.Mark(span.Track, 0, "ready", 3), events.Totals(path, &labels.Stats{Count: 1})}, got.Events)
}
