package query

import (
	"testing"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/timingview/timingview/internal/events"
	"github.com/timingview/timingview/internal/eventtest"
	"github.com/timingview/timingview/labels"
	"github.com/timingview/timingview/timing/tree"
)

func TestConcatEqualsMerge(t *testing.T) {
	var sources []labels.Source
	want, spans := sums{}, 0
	for seed := range uint64(10) {
		p := newProgram(seed)
		want.addAll("", p.roots, plainName)
		if seed == 3 {
			sources = append(sources, summed(t, p, all))
		} else {
			sources, spans = append(sources, p), spans+len(p.calls)
		}
	}
	src := Concat(sources...)
	assert.Equal(t, want, sumsOf(t, src))
	assert.Same(t, sources[0], Concat(sources[0]))
	assert.Empty(t, sumsOf(t, Concat()))

	got := check(t, Concat(append(sources[:3:3], sources[4:]...)...))
	assert.Len(t, got.spans, spans)
	ids := map[uint32]bool{}
	for track := range got.tracks {
		ids[uint32(track.ID)] = true
	}
	assert.Len(t, ids, len(got.tracks))
}

func TestConcatTimes(t *testing.T) {
	start := time.Unix(1000, 0)
	recording := func(info labels.Info) labels.Source {
		log := events.NewLog(info)
		track := &labels.Track{ID: 1}
		s := labels.Span{ID: 1, Root: 1, Track: track, Path: log.Info().Paths.Child(labels.Root, "run"), Start: 5}
		log.Begin(&s)
		log.Event(eventtest.Mark(track, 1, "mark", 5))
		log.End(&s)
		log.Event(events.Gauge("heap", 6, int64(info.PID)))
		return log
	}
	late := recording(labels.Info{ID: [16]byte{1}, Start: start.Add(100), Program: "vm", PID: 1, SpanCost: 30})
	early := recording(labels.Info{ID: [16]byte{2}, Start: start, Program: "vm", PID: 2, SpanCost: 20})
	undated := recording(labels.Info{Program: "vm", Format: "chrome"})
	src := Concat(late, undated, early)

	info := src.Info()
	assert.Equal(t, labels.Info{Paths: info.Paths, ID: info.ID, Start: start, Program: "vm", Format: "mixed",
		SpanCost: 30}, info)
	assert.Equal(t, info.ID, Concat(late, undated, early).Info().ID)
	assert.NotEqual(t, info.ID, Concat(late, early).Info().ID)

	got := check(t, src)
	require.Len(t, got.marks, 3)
	for i, want := range []int64{105, 5, 5} {
		assert.Equal(t, want, got.marks[i].Time)
		assert.Equal(t, want, got.spans[got.marks[i].Span].Start)
	}
	assert.Equal(t, []tree.Gauge{{Name: "heap", Time: 106, Last: 1, Max: 2}}, fold(t, src).Gauges)
}
