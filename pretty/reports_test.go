package pretty_test

import (
	"fmt"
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

func TestTopIsBriefWithTheSplitAndAllocations(t *testing.T) {
	tr := newTrace(labels.Info{})
	add := func(name string, split map[labels.Metric]int64) {
		split[labels.Allocs], split[labels.AllocBytes] = 3, 2500
		tr.add(name, labels.Span{Wall: 5000, CPU: split[labels.Running], Values: values(split)})
	}
	add("locks", map[labels.Metric]int64{labels.Running: 500, labels.Runnable: 500, labels.Blocked: 4000, labels.BlockedMutex: 4000})
	add("queues", map[labels.Metric]int64{labels.Running: 1000, labels.Runnable: 3000, labels.Syscall: 1000})
	add("runs", map[labels.Metric]int64{labels.Running: 5000})
	tr.add("no split", labels.Span{Wall: 5000, CPU: labels.Unknown})
	assert.Equal(t, `
   self  self%     wall  self_cpu  count      p99       main_wait  self_allocs  self_alloc_bytes  name
5.000us  25.0%  5.000us   0.500us      1  5.000us     mutex 80.0%            3             2.5kB  locks
5.000us  25.0%  5.000us   1.000us      1  5.000us  runnable 60.0%            3             2.5kB  queues
5.000us  25.0%  5.000us   5.000us      1  5.000us            none            3             2.5kB  runs
5.000us  25.0%  5.000us         -      1  5.000us               -            -                 -  no split
`, printed(t, func(w io.Writer) error { return pretty.Top(w, tr.tree(t).Flat()) }))
}

func TestTopKeepsTheOrderOfManyRows(t *testing.T) {
	tr := newTrace(labels.Info{})
	for i := range 5000 {
		tr.add(fmt.Sprint(i, "\n"), labels.Span{Wall: 1})
	}
	text := printed(t, func(w io.Writer) error { return pretty.Top(w, tr.tree(t).Flat()) })
	lines := strings.Split(strings.TrimSpace(text), "\n")[1:]
	assert.Len(t, lines, 5000)
	for i, line := range lines {
		assert.True(t, strings.HasSuffix(line, fmt.Sprintf(`  %d\n`, i)), line)
	}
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
