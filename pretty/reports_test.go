package pretty_test

import (
	"io"
	"math"
	"slices"
	"strings"
	"testing"

	"github.com/stretchr/testify/assert"

	"github.com/timingview/timingview/internal/events"
	"github.com/timingview/timingview/labels"
	"github.com/timingview/timingview/pretty"
)

func TestTableIsNotWidenedByOneHugeCell(t *testing.T) {
	huge := strings.Repeat("x", 100)
	columns := []pretty.Column{{Title: "name", Left: true}, {Title: "n"}, {Title: "note", Left: true}}
	rows := [][]string{{"größe", "10", ""}, {huge, "2", "\x1b"}}
	assert.Equal(t, "\nname    n  note\ngröße  10\n"+huge+"   2  \\x1b\n",
		printed(t, func(w io.Writer) error { return pretty.Table(w, columns, slices.Values(rows)) }))
}

func TestTopShowsTheSchedulersSplit(t *testing.T) {
	rows := scheduled().tree(t).Flat()
	assert.Equal(t, `
    self  self%      wall  self_cpu       cpu  count      avg      p99    running   runnable    blocked   blocked_on  name
 5.000us  25.0%   5.000us  ~1.000us  ~1.000us      1  5.000us  5.000us    1.000us    0.000us    4.000us  mutex 75.0%  unpinned
 5.000us  25.0%   5.000us   0.900us   0.900us      1  5.000us  5.000us    1.000us    0.000us    4.000us  mutex 75.0%  pinned
10.000us  50.0%  10.000us         -         -      2  5.000us  5.000us  >=1.000us  >=0.000us  >=4.000us  mutex 75.0%  crashed
`, printed(t, func(w io.Writer) error { return pretty.Top(w, rows) }))
}

func TestTopLimitKeepsTheShareOfAll(t *testing.T) {
	tr := newTrace(labels.Info{})
	tr.add("open", labels.Span{Wall: 100, CPU: labels.Unknown, Flags: labels.Open})
	tr.add("other", labels.Span{Wall: 300, CPU: labels.Unknown})
	assert.Equal(t, `
 self  self%   wall  count  min  avg  max  p50  p90  p99  name
>=100  25.0%  >=100      1    -    -    -    -    -    -  open
`, printed(t, func(w io.Writer) error {
		return pretty.Top(w, tr.tree(t).Flat(), pretty.WithLimit(1), pretty.WithNanoseconds())
	}))
}

func TestIterationsOfCounters(t *testing.T) {
	tr := newTrace(labels.Info{})
	for _, s := range []labels.Span{{Wall: 250, Iterations: 100}, {Wall: 8000, Iterations: 4}} {
		s.Values = values(map[labels.Metric]int64{labels.Cycles: 3 * s.Wall})
		tr.add("add", s)
	}
	tr.add("open", labels.Span{Wall: 1, Flags: labels.Open})
	assert.Equal(t, `
name  value   iterations      sum      min       avg       max
add   wall           104  8.250us  2.500ns  79.327ns   2.000us
add   cycles         104    24750    7.500   237.981  6000.000
open  wall             0        -        -         -         -
`, printed(t, func(w io.Writer) error { return pretty.Iterations(w, tr.tree(t).Flat()) }))
}

func TestCountersTotal(t *testing.T) {
	tr := newTrace(labels.Info{})
	tr.add("lost/a", labels.Span{Wall: 100})
	tr.add("b", labels.Span{Wall: 300})
	assert.Equal(t, []pretty.Counter{
		{Name: "a", Hits: 1, Wall: 100, Percent: 25},
		{Name: "b", Hits: 1, Wall: 300, Percent: 75},
	}, pretty.CountersOf(tr.tree(t), ""))
	assert.InDelta(t, 300, pretty.CountersOf(tr.tree(t), "a")[1].Percent, 0)
	assert.True(t, math.IsNaN(pretty.CountersOf(tr.tree(t), "absent")[0].Percent))
	assert.Equal(t, `
name  hits     wall  percent
a        1  0.100us        -
b        1  0.300us        -
`, printed(t, func(w io.Writer) error { return pretty.Counters(w, tr.tree(t), "absent") }))
}

func TestNotes(t *testing.T) {
	tr := newTrace(labels.Info{SpanCost: 30})
	tr.add("tenth", labels.Span{Wall: 300})
	tr.add("tiny\x1b", labels.Span{Wall: 60, Flags: labels.Forced})
	tr.add("empty", labels.Span{})
	tr.add("mostly long", labels.Span{Wall: 10})
	tr.add("tenth/mostly long", labels.Span{Wall: 900})
	tr.Event(events.Note(labels.Note{Text: "the file is cut short"}))
	tr.Event(events.Gauge("heap_bytes", 1, 9e6))
	tr.Event(events.Gauge("heap_bytes", 2, 2e6))
	tr.Event(events.Gauge("gc_pause_ns", 0, 1500))
	assert.Equal(t, `
note: the file is cut short
note: 1 span was ended by force: tiny\x1b
note: process-wide heap_bytes: 2.0MB (max 9.0MB)
note: process-wide gc_pause_ns: 1.500us
note: recording cost about 30ns a span, 0.150us in all; nothing is subtracted
note: recording is over 10% of the time of: tiny\x1b (50.0%), empty (100.0%)
`, printed(t, func(w io.Writer) error { return pretty.Notes(w, tr.tree(t)) }))
}
