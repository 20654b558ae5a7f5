package tree_test

import (
	"strconv"
	"strings"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/timingview/timingview/internal/caps"
	"github.com/timingview/timingview/internal/events"
	"github.com/timingview/timingview/internal/eventtest"
	"github.com/timingview/timingview/labels"
)

func TestNotes(t *testing.T) {
	log := source()
	paths := log.Info().Paths
	a := paths.Child(labels.Root, "a")
	log.End(&labels.Span{Path: a, Flags: labels.Open})
	log.End(&labels.Span{Path: paths.Child(a, "a"), Flags: labels.Open | labels.Clipped})
	log.End(&labels.Span{Path: paths.Child(a, "b"), Flags: labels.Forced})
	log.End(&labels.Span{Path: paths.Child(a, strings.Repeat("é", caps.MaxName))})
	paths.Limit(0, 0)
	log.End(&labels.Span{Path: paths.Child(a, "c")})
	log.End(&labels.Span{Path: paths.Child(a, "d")})
	log.Event(events.Note(labels.Note{Text: "lost", Name: "x", Count: 1}))
	log.Event(events.Note(labels.Note{Text: "cut short"}))
	log.Event(events.Note(labels.Note{Text: "lost", Name: "x", Count: 2}))

	tr := treeOf(t, log)
	for range 2 {
		assert.Equal(t, []labels.Note{
			{Text: "lost", Name: "x", Count: 3},
			{Text: "cut short"},
			{Text: "spans were still open", Name: "a", Count: 2},
			{Text: "spans had attributes cut or left out", Name: "a", Count: 1},
			{Text: "spans were ended by force", Name: "b", Count: 1},
			{Text: "spans had their name cut", Name: strings.Repeat("é", 40) + "…", Count: 1},
			{Text: "spans passed the cap on paths or depth, and count as (overflow)", Name: "a", Count: 2},
		}, eventtest.Bare(tr.Notes()))
	}
}

func TestManyNamesAreCountedTogether(t *testing.T) {
	log := source()
	for i := range 2000 {
		log.Event(events.Note(labels.Note{Text: "lost", Name: strconv.Itoa(i % 1000), Count: 1}))
	}
	notes := treeOf(t, log).Notes()
	require.Len(t, notes, 21)
	assert.Equal(t, labels.Note{Text: "lost", Name: "19", Count: 2}, notes[19])
	assert.Equal(t, labels.Note{Text: "lost", Count: 1960}, notes[20])
}

func TestGaugesPastTheCapAreNoted(t *testing.T) {
	log := source()
	for i := range 2 * 65 {
		log.Event(events.Gauge(strconv.Itoa(i%65), 0, 0))
	}
	tr := treeOf(t, log)
	assert.Len(t, tr.Gauges, 64)
	want := labels.Note{Text: "readings of gauges past the first 64 were left out", Name: "64", Count: 2}
	assert.Equal(t, []labels.Note{want}, eventtest.Bare(tr.Notes()))
}
