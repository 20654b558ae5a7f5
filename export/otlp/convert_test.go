package otlp_test

import (
	"maps"
	"math"
	"slices"
	"strings"
	"testing"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/timingview/timingview/export/internal/fixture"
	"github.com/timingview/timingview/export/otlp"
	"github.com/timingview/timingview/internal/events"
	"github.com/timingview/timingview/internal/eventtest"
	"github.com/timingview/timingview/labels"
	"github.com/timingview/timingview/timing"
	"github.com/timingview/timingview/timing/timingtest"
)

var epoch = fixture.Start.UnixNano()

// everything has one of each thing that a source can hold.
func everything() *fixture.Trace {
	trace := fixture.New()
	k := trace.Track("main").Run(0, 10).Mark("boot")
	k.Begin("gc", labels.String("why", "heap"), labels.Float("load", 0.5), labels.Bool("full", true),
		labels.Duration("budget", time.Millisecond), labels.Int("thread.id", -3))
	k.Run(5, 20).Mark("roots")
	marker := k.Child("marker")
	marker.WallOnly, marker.Track.Thread = true, 0
	marker.Begin("drain").Run(0, 100).Measure(labels.Blocked, 60)
	marker.End(fixture.Flag(labels.Open))
	k.Leaf("empty", 0, 0).Begin("sweep").Run(7, 30)
	k.End(fixture.Flag(labels.Forced), func(s *labels.Span) { s.Iterations = 3 }).End()
	trace.Event(events.Gauge("heap_bytes", 40, 64))
	trace.Summed(2, 1, 3, "gc", "old")
	return trace
}

func TestEverything(t *testing.T) {
	spans, r := export(t, otlp.Options{}, everything())
	assert.Equal(t, []string{
		"gc/drain", "gc/empty", "gc/sweep", "gc", "(recording)", "(recording)/gc/old", "(recording)/gc",
	}, paths(t, spans))
	drain, empty, sweep, gc, recording, old := spans[0], spans[1], spans[2], spans[3], spans[4], spans[5]

	assert.Equal(t, []int64{epoch + 10, epoch + 60}, []int64{gc.Start, gc.End})
	assert.Equal(t, map[string]any{
		"service.name": "vm", "process.pid": int64(42), "ip": "127.0.0.1", "host.ip": "127.0.0.1",
	}, gc.Resource)
	assert.Equal(t, map[string]any{
		"why": "heap", "load": 0.5, "full": true, "budget": int64(1e6), "user.thread.id": int64(-3),
		"timingview.self_ns": int64(20), "timingview.cpu_ns": int64(12), "timingview.self_cpu_ns": int64(5),
		"thread.id": int64(101), "thread.name": "main",
	}, gc.Attrs)
	assert.Equal(t, []event{{"roots", epoch + 30, map[string]any{}}}, gc.Events)
	assert.Empty(t, gc.Failure)

	assert.Equal(t, map[string]any{
		"timingview.self_ns": int64(100), "thread.name": "marker", "timingview.open": true, "timingview.concurrent": true,
		"timingview.blocked_ns": int64(60), "timingview.self_blocked_ns": int64(60),
	}, drain.Attrs)
	assert.Equal(t, empty.Start+1, empty.End)
	assert.Equal(t, int64(0), empty.Attrs["timingview.wall_ns"])
	assert.Equal(t, "ended by force", sweep.Failure)
	assert.Equal(t, int64(3), sweep.Attrs["timingview.iterations"])

	assert.Equal(t, []event{
		{"boot", epoch + 10, map[string]any{"thread.name": "main"}},
		{"heap_bytes", epoch + 40, map[string]any{"value": int64(64)}},
	}, recording.Events)
	assert.Equal(t, "old (summed)", old.Name)
	assert.Equal(t, int64(2), old.Attrs["timingview.count"])
	assert.Equal(t, int64(6), old.End-old.Start)

	assert.EqualValues(t, 2, r.Traces)
	assert.Equal(t, gc.Trace, r.Slowest[1].ID.String())
	assert.Equal(t, "gc", r.Slowest[1].Name)
	assert.Empty(t, r.Notes)
}

// relabelled is a source with other Info.
type relabelled struct {
	labels.Source
	edit func(*labels.Info)
}

func (r relabelled) Info() labels.Info {
	info := r.Source.Info()
	r.edit(&info)
	return info
}

func TestIDsFollowTheRecording(t *testing.T) {
	trace := fixture.Random(1, 20)
	first, _ := export(t, otlp.Options{MaxSpans: 30}, trace)
	again, _ := export(t, otlp.Options{MaxSpans: 30}, fixture.Random(1, 20))
	assert.Equal(t, first, again)

	other := relabelled{trace, func(i *labels.Info) { i.ID[5] = 9 }}
	unknown := relabelled{trace, func(i *labels.Info) { i.ID = [16]byte{} }}
	all, r := export(t, otlp.Options{MaxSpans: 30}, other, trace, unknown, unknown)
	assert.Len(t, paths(t, all), 4*len(first))
	assert.Equal(t, first, all[len(first):2*len(first)])
	assert.EqualValues(t, 80, r.Traces)
}

func TestSubtreesOfOneRootShareNoID(t *testing.T) {
	rec := timing.New(timing.WithClock(timingtest.NewClock()))
	defer rec.Close()
	track := rec.Track("vm")
	defer track.Close()
	defer track.Begin("run").End()
	var cycles []labels.Source
	for range 2 {
		gc := track.Begin("gc")
		for range 20 {
			step := track.Begin("step")
			track.Begin("free").End()
			step.End()
		}
		gc.End()
		cycles = append(cycles, gc.Subtree())
	}
	spans, _ := export(t, otlp.Options{MaxSpans: 6}, cycles...)
	assert.Equal(t, map[string]total{"gc": {count: 2}, "gc/step": {count: 40}, "gc/step/free": {count: 40}}, totals(t, spans))
}

func TestUnknownStart(t *testing.T) {
	src := relabelled{fixture.Collector(), func(i *labels.Info) { i.Start = time.Time{} }}
	spans, r := export(t, otlp.Options{End: time.Unix(5000, 0)}, src)
	assert.Equal(t, int64(5000e9), named(spans, "gc")[0].End)
	assert.Len(t, r.Notes, 1)
}

const (
	outerTrace = "0af7651916cd43dd8448eb211c80319c"
	outerSpan  = "b7ad6b7169203331"
)

// orphans has spans whose parent and root are not in the source.
func orphans() *fixture.Trace {
	trace := fixture.New()
	k := trace.Track("main")
	k.Parent, k.Root = 900, 800
	k.Begin("cycle").Leaf("step", 1, 1).End().Leaf("cycle", 1, 1)
	return trace
}

func TestMissingParents(t *testing.T) {
	spans, r := export(t, otlp.Options{}, orphans())
	assert.Equal(t, []string{"cycle/step", "cycle", "cycle"}, paths(t, spans))
	assert.EqualValues(t, 1, r.Traces)
	assert.Equal(t, []labels.Note{{Text: "spans lack their parent, and were exported as roots", Count: 2}}, eventtest.Bare(r.Notes))
}

func TestTraceparent(t *testing.T) {
	t.Setenv("TRACEPARENT", "00-"+outerTrace+"-"+outerSpan+"-01")
	spans, r := export(t, otlp.Options{}, orphans(), relabelled{everything(), func(i *labels.Info) { i.ID[5] = 9 }})
	for _, path := range paths(t, append(spans, span{Trace: outerTrace, ID: outerSpan, Name: "job"})) {
		assert.True(t, strings.HasPrefix(path, "job"), path)
	}
	assert.Equal(t, outerTrace, r.Slowest[0].ID.String())
}

func TestResourceFromEnvironment(t *testing.T) {
	t.Setenv("OTEL_SERVICE_NAME", "engine")
	t.Setenv("OTEL_RESOURCE_ATTRIBUTES", "host.name=a%20b,bad=%ff")
	spans, _ := export(t, otlp.Options{}, fixture.Collector())
	assert.Equal(t, map[string]any{
		"service.name": "engine", "host.name": "a b", "bad": `\xff`, "process.pid": int64(42),
		"ip": "127.0.0.1", "host.ip": "127.0.0.1",
	}, spans[0].Resource)

	t.Setenv("OTEL_RESOURCE_ATTRIBUTES", "novalue")
	_, err := otlp.WriteJSON(t.Context(), new(strings.Builder), otlp.Options{}, fixture.Collector())
	assert.ErrorContains(t, err, "OTEL_RESOURCE_ATTRIBUTES")
}

func TestEmptySource(t *testing.T) {
	spans, r := export(t, otlp.Options{}, fixture.New())
	require.Empty(t, spans)
	assert.Equal(t, otlp.Report{}, r)
}

func notFinite() *fixture.Trace {
	trace := fixture.New()
	trace.Track("main").Leaf("ratio", 1, 1, labels.Float("nan", math.NaN()), labels.Float("up", math.Inf(1)),
		labels.Float("down", math.Inf(-1)), labels.Float("half", 0.5))
	return trace
}

func TestFloatsThatAreNotFiniteAreText(t *testing.T) {
	var server receiver
	_, err := otlp.Send(t.Context(), server.serveGRPC(t), notFinite())
	require.NoError(t, err)
	assert.Subset(t, server.spans()[0].Attrs, map[string]any{"nan": "NaN", "up": "Infinity", "down": "-Infinity", "half": 0.5})
}

func TestZeroPartsOfTheSplitAreLeftOut(t *testing.T) {
	trace := fixture.New()
	k := trace.Track("main").Begin("wait", labels.Int("rows", 0)).Run(0, 9)
	for m := range (labels.Scheduler.Metrics() | labels.Reasons.Metrics() | 1<<labels.PageFaults).All() {
		k.Measure(m, map[labels.Metric]int64{labels.Blocked: 9, labels.BlockedSleep: 9}[m])
	}
	k.End()
	spans, _ := export(t, otlp.Options{}, trace)
	want := []string{"rows", "thread.id", "thread.name", "timingview.self_ns"}
	for _, name := range []string{"cpu_ns", "page_faults", "running_ns", "blocked_ns", "blocked_sleep_ns"} {
		want = append(want, "timingview."+name, "timingview.self_"+name)
	}
	assert.ElementsMatch(t, want, slices.Collect(maps.Keys(spans[0].Attrs)))
}

// A backend keeps what it was sent before, so a span's id must stand for one content,
// and a trace's id for one set of spans.
func TestOtherLimitsMakeOtherTraces(t *testing.T) {
	src := fixture.Random(5, 30)
	traces, whole, cut := map[string][]span{}, 0, 0
	for _, maxSpans := range []int{otlp.All, 8, 20, 8} {
		spans, _ := export(t, otlp.Options{MaxSpans: maxSpans}, src)
		sent := map[string][]span{}
		for _, s := range spans {
			sent[s.Trace] = append(sent[s.Trace], s)
		}
		for id, spans := range sent {
			if before, ok := traces[id]; ok {
				require.Equal(t, before, spans)
				whole++
			} else if maxSpans != otlp.All {
				cut++
			}
			traces[id] = spans
		}
	}
	assert.Positive(t, min(whole, cut))
}
