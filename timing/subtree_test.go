package timing_test

import (
	"context"
	"fmt"
	"math"
	"runtime"
	"slices"
	"strings"
	"testing"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/timingview/timingview/internal/eventtest"
	"github.com/timingview/timingview/internal/steadytest"
	"github.com/timingview/timingview/labels"
	"github.com/timingview/timingview/timing"
	"github.com/timingview/timingview/timing/query"
	"github.com/timingview/timingview/timing/timingtest"
	"github.com/timingview/timingview/timing/tree"
)

// finished is outline without the ancestors that only lead to a subtree.
func finished(got *tree.Tree) []string {
	return slices.DeleteFunc(outline(got), func(line string) bool { return strings.HasSuffix(line, " x0") })
}

func TestSubtreeHoldsEveryKindOfDescendant(t *testing.T) {
	for _, depth := range []int{0, 1, 300} {
		for _, kind := range []string{"memory", "file", "ring"} {
			t.Run(fmt.Sprint(kind, " at depth ", depth), func(t *testing.T) {
				clock := timingtest.NewClock()
				rec := timing.New(timing.WithClock(clock))
				switch kind {
				case "file":
					rec = create(t, timing.WithClock(clock))
				case "ring":
					rec = create(t, timing.WithClock(clock), timing.WithRing(4<<20))
				}
				track, stranger := rec.Track("main"), rec.Track("stranger")
				for range depth {
					track.Begin("outer")
				}
				_, unrelated := timing.Start(background(rec), "unrelated")
				for range 3 {
					track.Mark("outside")
					gc := track.Begin("gc")
					track.Mark("inside")
					work(track, clock, "mark", 1)
					work(stranger, clock, "stranger", 2)
					worker := gc.Track("worker")
					work(worker, clock, "scan", 4)
					worker.Close()
					ctx, fetch := timing.Start(gc.Context(t.Context()), "fetch")
					_, read := timing.Start(ctx, "read")
					clock.Wait(8)
					read.End()
					fetch.End()
					track.Add("device", 16)
					unrelated = unrelated.Next("unrelated")
					gc.End()
					work(track, clock, "gc", 32)

					got := fold(t, gc.Subtree())
					var want []string
					for _, line := range []string{
						"gc 7/15 x1", "gc/mark 1/1 x1", "gc/scan 4/4 x1", "gc/fetch -/8 x1", "gc/fetch/read -/8 x1",
						"gc/device -/16 x1",
					} {
						want = append(want, strings.Repeat("outer/", depth)+line)
					}
					require.ElementsMatch(t, want, finished(got))
					require.Equal(t, []string{"inside"}, got.Marks.Names())
					require.Empty(t, got.Notes())
				}
			})
		}
	}
}

func TestSubtreeOfAContextSpan(t *testing.T) {
	rec, _, clock := fake()
	ctx, server := timing.Start(background(rec), "server")
	for range 3 {
		_, sibling := timing.Start(ctx, "request")
		rec.Events() // seals the chunks
		inner, request := timing.Start(ctx, "request")
		clock.Wait(1)
		_, query := timing.Start(inner, "query")
		clock.Wait(2)
		query.End()
		sibling.End()
		_, survivor := timing.Start(inner, "survivor")
		request.End()
		clock.Wait(4)

		got := fold(t, request.Subtree())
		require.Equal(t, []string{"server/request -/3 x1", "server/request/query -/2 x1", "server/request/survivor -/4 x1"},
			finished(got))
		require.EqualValues(t, 1, got.Find("server", "request").Self)
		require.Equal(t, "[{spans were still open survivor 1}]", notes(got))
		survivor.End()
	}
	server.End()
	requireSameTree(t, rec.Snapshot(), fold(t, server.Subtree()))
}

func TestSubtreeOutlivesTheHistory(t *testing.T) {
	rec, track, clock := fake()
	gc := track.Begin("gc")
	work(track, clock, "mark", 3)
	gc.End()
	kept := gc.Subtree()
	fillHistory(track, pastHistory)
	require.NoError(t, rec.Close())

	requireOutline(t, fold(t, kept), "gc 3/3 x1", "gc/mark 3/3 x1")
	late := fold(t, gc.Subtree())
	requireOutline(t, late)
	require.Contains(t, notes(late), "too old or too large")
}

func TestSubtreeLargerThanTheHistorySaysSo(t *testing.T) {
	for _, outer := range []string{"", "outer/"} {
		_, track, clock := fake()
		if outer != "" {
			track.Begin("outer")
		}
		gc := track.Begin("gc")
		work(track, clock, "first", 3)
		fillHistory(track, pastHistory)
		work(track, clock, "last", 4)
		gc.End()

		got := fold(t, gc.Subtree())
		lines := finished(got)
		require.Len(t, lines, 3)
		require.Equal(t, outer+"gc 7/7 x1", lines[0])
		require.Equal(t, outer+"gc/last 4/4 x1", lines[2])
		require.Contains(t, notes(got), "too old or too large")
	}
}

func TestSubtreeLargerThanTheHistoryKeepsItsTop(t *testing.T) {
	rec, track, clock := fake()
	attr := labels.Int("id", 7)
	ctx, request := timing.Start(background(rec), "request", attr)
	gc := track.Begin("gc", attr)
	fillHistory(rec.WallTrack("others"), pastHistory)
	_, query := timing.Start(ctx, "query")
	work(track, clock, "sweep", 4)
	query.End()
	request.End()
	gc.End()

	requireOutline(t, fold(t, request.Subtree()), "request -/4 x1", "request/query -/4 x1")
	requireOutline(t, fold(t, gc.Subtree()), "gc 4/4 x1", "gc/sweep 4/4 x1")
	for _, s := range []timing.Span{request, gc} {
		require.Equal(t, []labels.Attr{attr}, slices.Collect(spansOf(t, s.Subtree())[1].Attrs.All()))
	}
}

func TestSubtreeAmongManyOpenContextSpans(t *testing.T) {
	rec, _, clock := fake()
	ctx, _ := timing.Start(background(rec), "server")
	for range scale(10_000, 100_000) {
		timing.Start(ctx, "waiting")
	}
	rec.Events() // seals the chunks
	_, request := timing.Start(ctx, "request")
	clock.Wait(3)
	request.End()
	got := fold(t, request.Subtree())
	require.Equal(t, []string{"server/request -/3 x1"}, finished(got))
	require.Empty(t, got.Notes())
}

// After a burst, a track's large chunk grows old while it still has room.
func TestSmallSubtreesAreWholeWhileOldChunksAreFolded(t *testing.T) {
	t.Parallel()
	rec, track, _ := fake()
	slow := rec.WallTrack("slow")
	for cycle := range 300 {
		if cycle%100 == 0 {
			for range 20_000 {
				slow.Mark("burst")
				_, s := timing.Start(background(rec), "burst")
				s.End()
			}
		}
		gc := track.Begin("gc")
		slow.Mark("unrelated")
		_, child := timing.Start(gc.Context(t.Context()), "child")
		child.End()
		fillHistory(track, 100_000)
		runtime.Gosched()
		gc.End()
		got := fold(t, gc.Subtree())
		require.Equal(t, map[string]int64{"/gc": 1, "/gc/child": 1, "/gc/filler": 25}, finishedCounts(got), cycle)
		require.Empty(t, got.Notes(), cycle)
	}
}

func TestSlowestKeepsTheSlowestFirst(t *testing.T) {
	rec, track, clock := fake(timing.WithSlowest("gc", 3), timing.WithSlowest("request", 1))
	for _, d := range []time.Duration{5, 9, 1, 7, 9, 2, 6} {
		gc := track.Begin("gc")
		work(track, clock, "mark", d)
		gc.Next("other").End()
		_, request := timing.Start(background(rec), "request")
		clock.Wait(10 - d)
		request.End()
	}
	fillHistory(track, pastHistory)
	require.NoError(t, rec.Close())

	var got []string
	for _, subtree := range append(rec.Slowest("gc"), rec.Slowest("request")...) {
		got = append(got, outline(fold(t, subtree))...)
	}
	require.Equal(t, []string{
		"gc 9/9 x1", "gc/mark 9/9 x1", "gc 9/9 x1", "gc/mark 9/9 x1", "gc 7/7 x1", "gc/mark 7/7 x1", "request -/9 x1",
	}, got)
	require.Empty(t, rec.Slowest("mark"))
}

func TestBudgetCallsBackOnlyWhenPassed(t *testing.T) {
	var got []string
	_, track, clock := fake(timing.WithBudget("pause", 10, func(subtree labels.Source) {
		got = append(got, finished(fold(t, subtree))...)
	}))
	work(track, clock, "pause", 10)
	work(track, clock, "other", 99)
	work(track, clock, "pause", 11)

	outer := track.Begin("outer")
	track.Begin("pause")
	clock.Wait(12)
	outer.End()
	require.Equal(t, []string{"pause 11/11 x1", "outer/pause 0/12 x1"}, got)
}

func TestBudgetCallbackMayUseTheRecorder(t *testing.T) {
	var rec *timing.Recorder
	var track *timing.Track
	var clock *timingtest.Clock
	rec, track, clock = fake(timing.WithBudget("pause", 1, func(labels.Source) {
		work(track, clock, "report", 3)
		requireOutline(t, rec.Snapshot(), "pause 2/2 x1", "report 3/3 x1")
		require.NoError(t, rec.Close())
	}))
	work(track, clock, "pause", 2)
	work(track, clock, "after Close", 2)
	requireOutline(t, rec.Snapshot(), "pause 2/2 x1", "report 3/3 x1")
}

// allocated returns the bytes that f allocates.
func allocated(f func()) uint64 {
	var before, after runtime.MemStats
	runtime.ReadMemStats(&before)
	f()
	runtime.ReadMemStats(&after)
	return after.TotalAlloc - before.TotalAlloc
}

func TestASubtreeCostsWhatItHolds(t *testing.T) {
	var subtrees []labels.Source
	rec := create(t, timing.WithBudget("request", 0, func(s labels.Source) { subtrees = append(subtrees, s) }))
	other := rec.WallTrack("other")
	for _, under := range []func() context.Context{
		func() context.Context { return background(rec) },
		func() context.Context { ctx, _ := timing.Start(background(rec), "server"); return ctx },
		func() context.Context { return rec.WallTrack("main").Begin("server").Context(t.Context()) },
	} {
		server := under()
		var requests, queries [3]timing.Span
		var contexts [3]context.Context
		for i := range requests {
			contexts[i], requests[i] = timing.Start(server, "request")
		}
		for range 3 {
			for i := range queries {
				_, queries[i] = timing.Start(contexts[i], "query")
			}
			for range scale(10_000, 100_000) {
				_, s := timing.Start(server, "noise")
				s.End()
				spin(other, "noise", 3)
			}
			for _, query := range queries {
				query.End()
			}
		}
		subtrees = nil
		// Any one call may pay for the log to grow, or meet work in the background.
		ending, asking := uint64(math.MaxUint64), uint64(math.MaxUint64)
		for _, request := range requests {
			ending = min(ending, allocated(request.End))
			asking = min(asking, allocated(func() { subtrees = append(subtrees, request.Subtree()) }))
		}
		require.Less(t, ending, uint64(100<<10))
		require.Less(t, asking, uint64(100<<10))
		require.Len(t, subtrees, 2*len(requests))
		for _, subtree := range subtrees {
			got := fold(t, subtree)
			require.EqualValues(t, 4, countAll(got))
			require.Empty(t, got.Notes())
		}
	}
}

func TestASubtreeCostsNothingForIdleGoroutines(t *testing.T) {
	rec := asDefault(t, timing.New())
	server := timing.Begin("server")
	defer server.End()
	defer parkAll(4000, func(park func()) {
		track := server.WallTrack("connection")
		defer track.Close()
		defer track.Begin("serve").End()
		park()
	})()
	cost := uint64(math.MaxUint64)
	for range 5 { // the first pays for what the others have recorded, and any may meet a sweep
		request := timing.Begin("request")
		_, query := timing.Start(request.Context(background(rec)), "query")
		query.End()
		request.End()
		var subtree labels.Source
		cost = min(cost, allocated(func() { subtree = request.Subtree() }))
		require.EqualValues(t, 1, countAt(fold(t, subtree), "server", "request", "query"))
	}
	require.Less(t, cost, uint64(16<<10))
}

// slowRequests records three requests, of which the second is the slowest, with so
// much else in and after each that no ring or history holds one whole.
func slowRequests(rec *timing.Recorder, clock *timingtest.Clock, onTrack bool) {
	track, other := rec.WallTrack("main"), rec.WallTrack("other")
	noise := func() {
		padding := labels.String("padding", strings.Repeat("x", 4000))
		for range 2500 {
			other.Begin("noise", padding).End()
		}
	}
	for _, length := range []time.Duration{20, 30, 10} {
		begin := func(ctx context.Context, name string) (context.Context, timing.Span) {
			if onTrack {
				return ctx, track.Begin(name, labels.Duration("length", length))
			}
			return timing.Start(ctx, name, labels.Duration("length", length))
		}
		ctx, request := begin(background(rec), "request")
		for range 2 {
			_, query := begin(ctx, "query")
			clock.Wait(length / 2)
			query.End()
			noise()
		}
		request.Set(labels.Int("status", 200))
		request.End()
	}
}

func TestTheSlowestOutliveTheRingAndTheHistory(t *testing.T) {
	t.Parallel()
	requireSlowest := func(t *testing.T, src labels.Source) {
		t.Helper()
		all := fold(t, src)
		require.Equal(t, [...]int64{3, 6}, [...]int64{countAt(all, "request"), countAt(all, "request", "query")})
		found, err := query.Slowest(src, "request", 1)
		require.NoError(t, err)
		require.Equal(t, map[string]string{"length": "30ns", "status": "200"}, attrsOf(found[0].Span))
		var spans []string
		for _, s := range eventtest.Keep(t, found[0].Source).Spans {
			spans = append(spans, fmt.Sprint(found[0].Info().Paths.Names(s.Path), s.Wall))
		}
		require.ElementsMatch(t, []string{"[request] 30", "[request query] 15", "[request query] 15"}, spans)
	}
	for _, kind := range []string{"memory", "ring", "capped"} {
		for _, onTrack := range []bool{false, true} {
			t.Run(fmt.Sprint(kind, onTrack), func(t *testing.T) {
				clock := timingtest.NewClock()
				opts := append(fileOptions(kind), timing.WithClock(clock), timing.WithSlowest("request", 2))
				rec := timing.New(opts...)
				if kind != "memory" {
					needMappedFiles(t)
					rec = create(t, opts...)
				}
				slowRequests(rec, clock, onTrack)
				for i, want := range []string{"request -/30 x1", "request -/20 x1"} {
					got := fold(t, rec.Slowest("request")[i])
					require.Equal(t, want, outline(got)[0])
					require.EqualValues(t, 2, countAt(got, "request", "query"))
					require.Empty(t, got.Notes())
				}
				requireSlowest(t, rec.Events())
				requireSlowest(t, written(t, rec))
				if kind != "memory" {
					requireSlowest(t, read(t, rec.Path()))
					require.NoError(t, rec.Close())
					requireSlowest(t, read(t, rec.Path()))
				}
			})
		}
	}
}

func TestWhatIsKeptIsOnlyTheSubtree(t *testing.T) {
	// The heap is the whole process's, and an earlier test's recorder may still be folding.
	steadytest.Retry(t, func(claim *assert.Assertions, _ int) {
		rec := create(t, timing.WithSlowest("request", 50))
		requests := make([]timing.Span, 50)
		for i := range requests {
			_, requests[i] = timing.Start(background(rec), "request")
		}
		spin(rec.WallTrack("other"), "noise", 1_000_000/raceScale)
		before := heapInUse()
		for _, s := range requests {
			s.End()
		}
		claim.Less(heapInUse()-before, int64(200<<10))
		require.Len(t, rec.Slowest("request"), 50)
	})
}
