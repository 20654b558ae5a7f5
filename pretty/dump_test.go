package pretty_test

import (
	"errors"
	"io"
	"regexp"
	"strings"
	"testing"
	"time"

	"github.com/stretchr/testify/assert"

	"github.com/timingview/timingview/internal/events"
	"github.com/timingview/timingview/internal/eventtest"
	"github.com/timingview/timingview/labels"
	"github.com/timingview/timingview/pretty"
	"github.com/timingview/timingview/timing/tree"
)

func dump(t *testing.T, tr trace, opts ...pretty.Option) string {
	return printed(t, func(w io.Writer) error { return pretty.Dump(w, tr.tree(t), opts...) })
}

func each(t *testing.T, src labels.Source, opts ...pretty.Option) string {
	return printed(t, func(w io.Writer) error { return pretty.Each(w, src, opts...) })
}

func TestDumpMarksWhatIsUnusual(t *testing.T) {
	tr := newTrace(labels.Info{})
	tr.add("missing/open", labels.Span{Wall: 2000, CPU: 1000, Flags: labels.Open})
	for _, flags := range []labels.Flags{0, labels.Forced, labels.Open} {
		tr.add("missing/mixed", labels.Span{Wall: 1000, CPU: 500, Flags: flags | labels.Concurrent})
	}
	tr.add("partly pinned", labels.Span{Wall: 1000, CPU: 1000})
	tr.add("partly pinned", labels.Span{Wall: 1000, CPU: labels.Unknown})
	tr.add("batch", labels.Span{Wall: 1000, Iterations: 50, Values: values(map[labels.Metric]int64{
		labels.Cycles: 700, labels.PageFaults: 0,
	})})
	tr.add("", labels.Span{})
	tr.add("    indented\n", labels.Span{})
	assert.Equal(t, `
missing -/-
    open >=1.000us/>=2.000us [open]
    mixed >=1.500us/>=3.000us [concurrent, 1 open, 1 forced] x3
partly pinned -/2.000us x2
batch 0.000us/1.000us [iterations 50, cycles 700, page_faults 0]
"" 0.000us/0.000us
"    indented\n" 0.000us/0.000us
`, dump(t, tr))
}

func scheduled() trace {
	split := values(map[labels.Metric]int64{
		labels.Running: 1000, labels.Runnable: 0, labels.Blocked: 4000,
		labels.BlockedChannel: 1000, labels.BlockedMutex: 3000,
	})
	tr := newTrace(labels.Info{})
	tr.add("unpinned", labels.Span{Wall: 5000, CPU: labels.Unknown, Values: split})
	tr.add("pinned", labels.Span{Wall: 5000, CPU: 900, Values: split})
	tr.add("crashed", labels.Span{Wall: 5000, CPU: labels.Unknown, Values: split})
	tr.add("crashed", labels.Span{Wall: 5000, CPU: labels.Unknown})
	return tr
}

func TestDumpFillsInRunningTime(t *testing.T) {
	assert.Equal(t, `
# name cpu/wall xCOUNT; ~ is the Go scheduler's running time, not the kernel's CPU time
unpinned ~1.000us/5.000us [blocked_channel 1.000us, blocked_mutex 3.000us]
pinned 0.900us/5.000us [running 1.000us, blocked_channel 1.000us, blocked_mutex 3.000us]
crashed -/10.000us [running >=1.000us, blocked_channel >=1.000us, blocked_mutex >=3.000us] x2
`, dump(t, scheduled(), pretty.WithLegend()))
}

func TestRemarksLeaveOutWhatIsUnderAHundredth(t *testing.T) {
	tr := newTrace(labels.Info{})
	tr.add("request", labels.Span{Wall: 2e9, CPU: labels.Unknown, Values: values(map[labels.Metric]int64{
		labels.Running: 2e7, labels.Runnable: 9000, labels.BlockedMutex: 2e7, labels.BlockedSleep: 1.96e9, labels.GCPause: 40_000,
	})})
	want := "\nrequest ~20.000ms/2.000s [blocked_mutex 20.000ms, blocked_sleep 1.960s]\n"
	assert.Equal(t, want, dump(t, tr))
	assert.Equal(t, want, each(t, tr))
}

func TestDumpOfTheLargestPaths(t *testing.T) {
	tr := newTrace(labels.Info{})
	for _, s := range []struct {
		path      string
		wall, cpu int64
	}{{"a", 9000, 600}, {"a/small", 100, 100}, {"a/small/inner", 50, 50}, {"a/sleeps", 8000, 10}, {"a/computes", 400, 400}, {"b", 10, 10}} {
		tr.add(s.path, labels.Span{Wall: s.wall, CPU: s.cpu})
	}
	assert.Equal(t, `
a 0.600us/9.000us
    sleeps 0.010us/8.000us
    (3 more paths) 0.500us/0.500us x2
(1 more path) 0.010us/0.010us
`, dump(t, tr, pretty.WithLimit(2)))
	assert.Contains(t, dump(t, tr, pretty.WithLimit(2), pretty.WithMetric(labels.CPU)), "\n    computes ")

	tr.add("b/worker", labels.Span{Wall: 20_000, Flags: labels.Concurrent})
	assert.Contains(t, dump(t, tr, pretty.WithLimit(2)), "b 0.010us/0.010us\n    worker ", "a small path leads to a large one")
}

func TestEachOfSpansTooLongForItsLines(t *testing.T) {
	tr := newTrace(labels.Info{})
	for i, wall := range []int64{1<<32 - 2, 1<<32 - 1, 1 << 40} {
		tr.add("a", labels.Span{ID: labels.SpanID(i + 1), Wall: wall, CPU: wall})
	}
	assert.Equal(t, "\na 4.294s/4.294s\na 4.294s/4.294s\na 1099.511s/1099.511s\n", each(t, tr))
}

func TestUnaccounted(t *testing.T) {
	tr := newTrace(labels.Info{})
	tr.add("a/b/c", labels.Span{ID: 3, Parent: 2, Wall: 9000, CPU: 9000, Flags: labels.Concurrent})
	tr.add("a/b", labels.Span{ID: 2, Parent: 1, Wall: 2000, CPU: 1500})
	tr.add("a", labels.Span{ID: 1, Wall: 5000, CPU: 2000, Self: 3000, SelfCPU: 500})
	want := `
a 2.000us/5.000us
    b 1.500us/2.000us
        c 9.000us/9.000us [concurrent]
    (unaccounted) 0.500us/3.000us
`
	assert.Equal(t, want, dump(t, tr, pretty.WithUnaccounted()))
	assert.Equal(t, strings.Replace(want, "concurrent", "concurrent on worker", 1),
		each(t, tr, pretty.WithUnaccounted()))
}

func TestColorChangesNoText(t *testing.T) {
	codes := regexp.MustCompile("\x1b\\[\\d+m")
	colored := dump(t, scheduled(), pretty.WithColor())
	assert.Regexp(t, codes, colored)
	assert.Equal(t, dump(t, scheduled()), codes.ReplaceAllString(colored, ""))
}

func TestEachOrdersSpansWhateverTheirArrival(t *testing.T) {
	tr := newTrace(labels.Info{})
	attrs, _ := labels.Attrs(nil).Append(labels.Int("n", 3), labels.String("file", "a b\n"),
		labels.String("", "x=y"), labels.Duration("budget", 1500))
	tr.add("root/late", labels.Span{ID: 9, Parent: 7, Start: 50, Flags: labels.Concurrent})
	tr.add("root/first", labels.Span{ID: 5, Parent: 7, Start: 10, Attrs: attrs})
	tr.Event(eventtest.Mark(tr.track, 7, "between", 10))
	tr.add("root/second", labels.Span{ID: 4, Parent: 7, Start: 10})
	tr.add("root", labels.Span{ID: 7, Start: 5})
	tr.add("lost/orphan", labels.Span{ID: 1, Parent: 99, Start: 2})
	tr.add("own parent", labels.Span{ID: 20, Parent: 20})
	tr.Event(events.Totals(tr.path("old"), &labels.Stats{Count: 12}))
	assert.Equal(t, `
orphan 0.000us/0.000us
root 0.000us/0.000us
    first 0.000us/0.000us n=3 file="a b\n" ""="x=y" budget=1.500us
    @between at 0.010us
    second 0.000us/0.000us
    late 0.000us/0.000us [concurrent on worker]
own parent 0.000us/0.000us
(12 more spans are held only as totals)
`, each(t, tr))
}

// A flood is a source of many root spans that takes no memory.
type flood struct {
	trace
	spans int
}

func (f flood) Replay(sink labels.Sink) error {
	s := labels.Span{Track: f.track, Path: f.path("a"), Iterations: 1, Flags: labels.Forced}
	for range f.spans {
		s.ID++
		s.Wall++
		sink.Begin(&s)
		sink.End(&s)
	}
	return nil
}

func TestEachAcrossPages(t *testing.T) {
	var want strings.Builder
	const spans = 120_000
	for wall := range spans {
		want.WriteString("\na 0.000us/" + pretty.Duration(time.Duration(wall+1)) + " [forced]")
	}
	assert.True(t, want.String()+"\n" == each(t, flood{newTrace(labels.Info{}), spans}))
}

func TestEachRefusesTooMany(t *testing.T) {
	var out strings.Builder
	err := pretty.Each(&out, flood{newTrace(labels.Info{}), 20_000_001})
	assert.ErrorContains(t, err, "20000001 spans and marks are too many")
	assert.Empty(t, out.String())
}

type fullDisk struct{}

var errFull = errors.New("disk full")

func (fullDisk) Write([]byte) (int, error) { return 0, errFull }

func TestWriteErrorsAreReturned(t *testing.T) {
	tr := scheduled()
	assert.ErrorIs(t, pretty.Dump(fullDisk{}, tr.tree(t)), errFull)
	assert.ErrorIs(t, pretty.Each(fullDisk{}, tr), errFull)
	assert.ErrorIs(t, pretty.Top(fullDisk{}, tr.tree(t).Flat()), errFull)
	assert.NoError(t, pretty.Dump(fullDisk{}, &tree.Tree{}))
}

func BenchmarkEach(b *testing.B) {
	src := flood{newTrace(labels.Info{}), b.N}
	assert.NoError(b, pretty.Each(io.Discard, src))
}
