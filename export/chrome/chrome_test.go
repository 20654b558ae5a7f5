package chrome_test

import (
	"bytes"
	"context"
	"encoding/json"
	"errors"
	"io"
	"maps"
	"math"
	"slices"
	"strings"
	"testing"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/timingview/timingview/export/chrome"
	"github.com/timingview/timingview/export/internal/fixture"
	"github.com/timingview/timingview/internal/chrometrace"
	"github.com/timingview/timingview/internal/events"
	"github.com/timingview/timingview/internal/eventtest"
	"github.com/timingview/timingview/labels"
	"github.com/timingview/timingview/timing"
	"github.com/timingview/timingview/timing/timingtest"
	"github.com/timingview/timingview/timing/tracefile"
	"github.com/timingview/timingview/timing/tree"
)

type event struct {
	Ph, Name, Cat string
	Tid           int
	Ts            float64
	Args          map[string]any
}

// export returns the file and its events, and checks what a viewer needs: on each
// thread time never runs back, and each E closes the innermost B.
func export(t *testing.T, src labels.Source) ([]byte, []event) {
	var buf bytes.Buffer
	require.NoError(t, chrome.Write(&buf, src))
	var file struct{ TraceEvents []event }
	require.NoError(t, json.Unmarshal(buf.Bytes(), &file))
	stacks, now := map[int][]string{}, map[int]float64{}
	for _, e := range file.TraceEvents {
		if e.Ph != "B" && e.Ph != "E" {
			continue
		}
		require.GreaterOrEqual(t, e.Ts, now[e.Tid])
		now[e.Tid] = e.Ts
		if stack := stacks[e.Tid]; e.Ph == "B" {
			stacks[e.Tid] = append(stack, e.Name)
		} else {
			require.Equal(t, stack[len(stack)-1], e.Name)
			stacks[e.Tid] = stack[:len(stack)-1]
		}
	}
	for _, stack := range stacks {
		require.Empty(t, stack)
	}
	return buf.Bytes(), file.TraceEvents
}

func TestEveryKindOfEvent(t *testing.T) {
	trace := fixture.New()
	k := trace.Track("main").Begin("gc", labels.Int("cycle", 7)).Run(1, 1500).Mark("roots")
	marker := k.Child("marker")
	marker.WallOnly = true
	marker.Begin("drain").Run(0, 2000).Measure(labels.Blocked, 9)
	marker.End(fixture.Flag(labels.Forced))
	k.Leaf("sweep", 20, 30).End()
	trace.Event(events.Gauge("heap_bytes", 1000, 64))
	trace.Summed(2, 1, 3, "gc", "old")
	trace.Event(events.Note(labels.Note{Text: "spans were dropped", Count: 5}))
	file, _ := export(t, trace)
	assert.Equal(t, `{"displayTimeUnit":"ns","traceEvents":[
{"ph":"M","name":"timingview_start","pid":42,"ts":0,"args":{"unix_ns":1700000000000000000}},
{"ph":"M","name":"process_name","pid":42,"ts":0,"args":{"name":"vm"}},
{"ph":"M","name":"timingview_path","pid":42,"ts":0,"args":{"name":"gc"},"tv":{"path":1,"under":0}},
{"ph":"M","name":"timingview_path","pid":42,"ts":0,"args":{"name":"drain"},"tv":{"path":2,"under":1}},
{"ph":"M","name":"timingview_path","pid":42,"ts":0,"args":{"name":"sweep"},"tv":{"path":3,"under":1}},
{"ph":"M","name":"timingview_path","pid":42,"ts":0,"args":{"name":"old"},"tv":{"path":4,"under":1}},
{"ph":"M","name":"thread_name","pid":42,"tid":101,"ts":0,"args":{"name":"main"}},
{"ph":"B","name":"gc","pid":42,"tid":101,"ts":0,"tts":0},
{"ph":"i","name":"roots","pid":42,"tid":101,"ts":1.500,"s":"t"},
{"ph":"M","name":"thread_name","pid":42,"tid":102,"ts":0,"args":{"name":"marker"}},
{"ph":"B","name":"drain","pid":42,"tid":102,"ts":1.500,"tv":{"under":1}},
{"ph":"E","name":"drain","pid":42,"tid":102,"ts":3.500,"args":{"timingview.forced":true,`+
		`"timingview.blocked_ns":9,"timingview.self_blocked_ns":9},"tv":{"flags":6}},
{"ph":"B","name":"sweep","pid":42,"tid":101,"ts":1.500,"tts":0},
{"ph":"E","name":"sweep","pid":42,"tid":101,"ts":1.530,"tts":0.020,"args":{}},
{"ph":"E","name":"gc","pid":42,"tid":101,"ts":1.530,"tts":0.021,"args":{"cycle":7}},
{"ph":"C","name":"heap_bytes","pid":42,"ts":1,"args":{"value":64},"tv":{}},
{"ph":"i","name":"old","pid":42,"ts":0,"s":"p","args":{"timingview.count":2,"timingview.wall_ns":6,`+
		`"timingview.self_ns":6,"timingview.cpu_ns":2,"timingview.self_cpu_ns":2,"timingview.iterations":2,`+
		`"timingview.min_ns":3,"timingview.max_ns":3},"tv":{"under":1,"totals":1}},
{"ph":"M","name":"timingview_note","pid":42,"ts":0,"args":{"text":"spans were dropped","name":"","count":5}}
]}
`, string(file))
}

func TestAwkwardText(t *testing.T) {
	trace := fixture.New()
	trace.Track("\xfe").Leaf("\"\n\xff{", 1, 1, labels.Int("n", 1), labels.Int("n", 2), labels.String("", "\x00\xff"),
		labels.Float("nan", math.NaN()), labels.Duration("d", time.Microsecond), labels.Bool("timingview.open", true))
	_, events := export(t, trace)
	end := events[len(events)-1]
	assert.Equal(t, "\"\n\\xff{", end.Name)
	assert.Equal(t, map[string]any{
		"n": 2.0, "(unnamed)": "\x00\\xff", "nan": "NaN", "d": 1000.0, "user.timingview.open": true,
	}, end.Args)
}

func TestEmptySpansTakeANanosecond(t *testing.T) {
	trace := fixture.New()
	trace.Track("vm").Leaf("empty", 0, 0).Leaf("next", 5, 5)
	_, events := export(t, trace)
	var times []float64
	for _, e := range events[len(events)-4:] {
		times = append(times, e.Ts)
	}
	assert.Equal(t, []float64{0, 0.001, 0.001, 0.005}, times)
}

// requests records context spans on the fake clock: n requests at once, twice over.
func requests(t *testing.T, n int, serve func(ctx context.Context, wait func(micros int))) labels.Source {
	clock := timingtest.NewClock()
	rec := timing.New(timing.WithClock(clock))
	t.Cleanup(func() { assert.NoError(t, rec.Close()) })
	wait := func(micros int) { clock.Wait(time.Duration(micros) * time.Microsecond) }
	for range 2 {
		var spans []timing.Span
		var contexts []context.Context
		for i := range n {
			ctx, span := timing.Start(timing.NewContext(t.Context(), rec), "request", labels.Int("id", i))
			spans, contexts = append(spans, span), append(contexts, ctx)
		}
		for i, ctx := range contexts {
			serve(ctx, wait)
			spans[i].End()
		}
	}
	return rec.Events()
}

func query(ctx context.Context, wait func(int)) {
	ctx, db := timing.Start(ctx, "db")
	_, dial := timing.Start(ctx, "dial")
	wait(30)
	dial.End()
	wait(70)
	db.End()
}

// stacks returns how often each thread has each stack, with threads in order of id.
func stacks(events []event) (all []map[string]int) {
	open, counts := map[int][]string{}, map[int]map[string]int{}
	for _, e := range events {
		switch e.Ph {
		case "M":
			if e.Name == "thread_name" {
				counts[e.Tid] = map[string]int{}
			}
		case "B":
			open[e.Tid] = append(open[e.Tid], e.Name)
			counts[e.Tid][strings.Join(open[e.Tid], ";")]++
		case "E":
			open[e.Tid] = open[e.Tid][:len(open[e.Tid])-1]
		}
	}
	for _, tid := range slices.Sorted(maps.Keys(counts)) {
		all = append(all, counts[tid])
	}
	return all
}

func TestRequestsStayTogether(t *testing.T) {
	_, events := export(t, requests(t, 3, query))
	each := map[string]int{"request": 2, "request;db": 2, "request;db;dial": 2}
	assert.Equal(t, []map[string]int{each, each, each}, stacks(events))

	_, events = export(t, requests(t, 2, func(ctx context.Context, wait func(int)) {
		_, cache := timing.Start(ctx, "cache")
		wait(1)
		query(ctx, wait)
		cache.End()
	}))
	main, side := map[string]int{"request": 2, "request;cache": 2}, map[string]int{"db": 2, "db;dial": 2}
	assert.Equal(t, []map[string]int{main, side, main, side}, stacks(events))
}

func handOver(ctx context.Context, wait func(int)) {
	_, enqueue := timing.Start(ctx, "enqueue")
	wait(50)
	_, render := timing.Start(ctx, "render")
	wait(4)
	enqueue.End()
	wait(96)
	render.End()
}

func TestHandOverStaysInItsRequest(t *testing.T) {
	src := requests(t, 1, handOver)
	_, events := export(t, src)
	assert.Equal(t, []map[string]int{{"request": 2, "request;enqueue": 2, "request;render": 2}}, stacks(events))
	render := events[len(events)-2]
	assert.Equal(t, map[string]any{"timingview.wall_ns": 100e3}, render.Args)
	assert.Equal(t, map[string]int64{"drawn-to-fit": 2}, noteCounts(t, src))
}

func noteCounts(t *testing.T, src labels.Source) map[string]int64 {
	notes, err := chrome.WriteWithNotes(io.Discard, src)
	require.NoError(t, err)
	counts := map[string]int64{}
	for _, n := range notes {
		counts[n.Kind] = n.Count
	}
	return counts
}

func recursion(depth int) *fixture.Trace {
	trace := fixture.New()
	k := trace.Track("vm")
	for range depth {
		k.Begin("eval").Run(1, 1)
	}
	for range depth {
		k.Run(1, 1).End()
	}
	return trace
}

// Perfetto drops a B below 512 others. An E closes the innermost span with its name
// and, if it has one, its category.
func TestDeepSpansCloseNoOuterOnesInPerfetto(t *testing.T) {
	_, events := export(t, recursion(600))
	var open []event
	for _, e := range events {
		switch {
		case e.Ph == "B" && len(open) < 512:
			open = append(open, e)
		case e.Ph == "E" && (e.Cat == "" || e.Cat == open[len(open)-1].Cat):
			depth := len(open) - 1
			require.InDelta(t, 0.002*float64(600-depth), e.Ts-open[depth].Ts, 1e-6)
			open = open[:depth]
		}
	}
	assert.Empty(t, open)
	assert.Equal(t, map[string]int64{"too-deep-for-perfetto": 88}, noteCounts(t, recursion(600)))
}

// overlapping has n spans on one loose track that began before the recording and
// all overlap, and then n that do not.
func overlapping(n int64) *fixture.Trace {
	trace := fixture.New()
	k := trace.Track("pool")
	k.Track.Loose = true
	for i := range n {
		k.Now = i - n
		k.Begin("wait").Run(3, 2*n).End(func(s *labels.Span) { s.Self, s.SelfCPU = i, labels.Unknown })
	}
	for range n {
		k.Leaf("work", 1, 5)
	}
	return trace
}

func TestLooseSpansTakeRows(t *testing.T) {
	_, events := export(t, overlapping(300))
	counts, workThreads := map[string]int{}, map[int]bool{}
	for _, e := range events {
		counts[e.Ph+" "+e.Name]++
		if e.Name == "work" {
			workThreads[e.Tid] = true
		}
	}
	assert.Equal(t, 256, counts["M thread_name"])
	assert.Equal(t, 256, counts["B wait"])
	assert.Equal(t, 44, counts["b wait"])
	assert.Equal(t, 44, counts["e wait"])
	assert.Len(t, workThreads, 1)
	assert.Equal(t, map[string]int64{"async-for-speedscope": 44}, noteCounts(t, overlapping(300)))
}

func TestTracksOnOneThreadStayApart(t *testing.T) {
	trace := fixture.New()
	a, b := trace.Track("a"), trace.Track("b")
	b.Track.Thread = a.Track.Thread
	a.Begin("first").Run(1, 5)
	b.Run(0, 2).Begin("second").Run(1, 9)
	a.End()
	b.End()
	file, _ := export(t, trace)
	assert.Equal(t, 2, strings.Count(string(file), "thread_name"))
}

func TestReadsBackTheSame(t *testing.T) {
	type row struct {
		path string
		eventtest.Sums
	}
	sums := func(src labels.Source) []row {
		tr, err := tree.Of(src)
		require.NoError(t, err)
		rows := []row{{"marks", eventtest.Sums{Count: tr.Marks.Count("tick")}}}
		for n := range tr.All() {
			rows = append(rows, row{strings.Join(n.Path(), "/"), eventtest.SumsOf(&n.Stats)})
		}
		return rows
	}
	unusual := fixture.Collector()
	unusual.Summed(4, 1, 3, "old", "gc")
	k := unusual.Track("vm").Begin("run").Begin("batch").Run(5, 8)
	k.Measure(labels.Cycles, 70)
	k.End(func(s *labels.Span) { s.Iterations = 4 }).Begin("cut").Run(1, 1).End(fixture.Flag(labels.Forced))
	k.Run(9, 9).End(fixture.Flag(labels.Open), func(s *labels.Span) { s.Self, s.SelfCPU = 2, 1 })
	var concurrent labels.Stats
	concurrent.Add(&labels.Span{Flags: labels.Concurrent, Wall: 7, Self: 7, CPU: 2, SelfCPU: 2, Iterations: 1})
	unusual.Event(events.Totals(unusual.Path("gc", "helper"), &concurrent))
	var mixed labels.Stats
	var values labels.Values
	values.Set(labels.Running, 5, 4)
	for _, s := range []labels.Span{
		{Flags: labels.Joined | labels.Concurrent, Wall: 9, Self: 8, CPU: -1, SelfCPU: -1, Values: &values},
		{Flags: labels.Clipped, Wall: 6, Self: 6, CPU: 3, SelfCPU: 2},
		{Flags: labels.Open, Wall: 4, Self: 4, CPU: 1, SelfCPU: 1},
	} {
		s.Iterations = 1
		mixed.Add(&s)
	}
	unusual.Event(events.Totals(unusual.Path("mixed"), &mixed))

	var bin bytes.Buffer
	require.NoError(t, tracefile.Write(&bin, fixture.Collector()))
	stored, err := tracefile.Open(bytes.NewReader(bin.Bytes()), int64(bin.Len()))
	require.NoError(t, err)

	sources := []labels.Source{unusual, stored, overlapping(300), recursion(600), requests(t, 300, query), requests(t, 3, handOver)}
	rounded, err := chrometrace.Read(strings.NewReader(`[{"ph":"X","name":"a","ts":1,"dur":100},
		{"ph":"X","name":"b","ts":0.5,"dur":40},{"ph":"X","name":"b","ts":40,"dur":61.4},
		{"ph":"X","name":"c","ts":60,"dur":90},{"ph":"X","name":"d","ts":110,"dur":0}]`), chrometrace.Options{})
	require.NoError(t, err)
	sources = append(sources, rounded)
	for seed := range uint64(20) {
		sources = append(sources, fixture.Random(seed, 4))
	}
	for i, src := range sources {
		file, _ := export(t, src)
		back, err := chrometrace.Read(bytes.NewReader(file), chrometrace.Options{})
		require.NoError(t, err)
		require.Equal(t, sums(src), sums(back), "source %d", i)
	}
}

// A changing source is another trace at each replay.
type changing struct {
	labels.Source
	next []labels.Source
}

func (c *changing) Replay(sink labels.Sink) error {
	src := c.next[0]
	c.next = c.next[1:]
	return src.Replay(sink)
}

func TestSourceThatChangesLosesNoSpan(t *testing.T) {
	for _, sizes := range [][2]int64{{5, 9}, {9, 5}} {
		first, second := overlapping(sizes[0]), overlapping(sizes[1])
		file, _ := export(t, &changing{first, []labels.Source{first, second}})
		back, err := chrometrace.Read(bytes.NewReader(file), chrometrace.Options{})
		require.NoError(t, err)
		assert.Len(t, eventtest.Keep(t, back).Spans, 2*int(sizes[1]))
	}
}

type fullDisk struct{}

var errFull = errors.New("no space left")

func (fullDisk) Write([]byte) (int, error) { return 0, errFull }

func TestWriteError(t *testing.T) {
	assert.ErrorIs(t, chrome.Write(fullDisk{}, fixture.Collector()), errFull)
}
