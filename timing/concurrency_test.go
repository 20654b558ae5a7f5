package timing_test

import (
	"bytes"
	"runtime"
	"sync"
	"sync/atomic"
	"testing"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/timingview/timingview/labels"
	"github.com/timingview/timingview/timing"
	"github.com/timingview/timingview/timing/tree"
)

// These tests use the real clock, since only with it does a busy track take its
// lock and write its events the short way. The race detector changes how the first
// is done, so they must pass both with it and without.

func TestPoolLosesNoHit(t *testing.T) {
	goroutines, hits := 64, scale(10_000, 100_000)
	view := timing.Default().View()
	view.Take()
	var wg sync.WaitGroup
	for range goroutines {
		wg.Go(func() {
			for range hits {
				timing.Time("contended").End()
			}
		})
	}
	wg.Wait()
	require.Equal(t, map[string]int64{"/contended": int64(goroutines * hits)}, finishedCounts(view.Snapshot()))
}

// inEachStore runs a test on recorders of each kind. It then checks that what
// they wrote equals what they say.
func inEachStore(t *testing.T, test func(*testing.T, *timing.Recorder)) {
	for _, kind := range []string{"memory", "file", "ring", "stream"} {
		t.Run(kind, func(t *testing.T) {
			var streamed bytes.Buffer
			var rec *timing.Recorder
			switch kind {
			case "memory":
				rec = timing.New()
			case "file":
				rec = create(t)
			case "ring":
				rec = create(t, timing.WithRing(1<<20))
			case "stream":
				rec = timing.Stream(&streamed)
			}
			test(t, rec)
			require.NoError(t, rec.Close())
			live := rec.Snapshot()
			requireSane(t, live)
			if kind == "stream" {
				requireSameTree(t, live, fold(t, parse(t, streamed.Bytes())))
			} else if kind != "memory" {
				require.Equal(t, sumsOf(live), sumsOf(fold(t, read(t, rec.Path()))))
			}
		})
	}
}

// during calls disturb again and again, for as long as the workers run.
func during(disturb func(), workers ...func()) {
	var left atomic.Int64
	var wg sync.WaitGroup
	defer wg.Wait()
	left.Store(int64(len(workers)))
	for _, worker := range workers {
		wg.Go(func() {
			defer left.Add(-1)
			worker()
		})
	}
	for left.Load() > 0 {
		disturb()
		time.Sleep(50 * time.Microsecond)
	}
}

var busyRounds = int64(scale(20_000, 200_000))

func TestReadingsDuringRecordingLoseNothing(t *testing.T) {
	inEachStore(t, func(t *testing.T, rec *timing.Recorder) {
		onTrack := func(open func(string) *timing.Track) func() {
			return func() {
				track := open("worker")
				defer track.Close()
				for range busyRounds {
					outer := track.Begin("outer")
					track.Begin("inner").Next("inner").End()
					outer.End()
				}
			}
		}
		inContext := func() {
			for range busyRounds {
				ctx, outer := timing.Start(background(rec), "outer")
				_, inner := timing.Start(ctx, "inner")
				inner.Next("inner").End()
				outer.End()
			}
		}

		view, parts := rec.View(), new(tree.Tree)
		var round int
		var seen int64
		during(func() {
			parts.Merge(view.Take())
			got := rec.Snapshot()
			requireSane(t, got)
			now := finishedCounts(got)["/outer"]
			require.GreaterOrEqual(t, now, seen)
			seen = now
			// Lanes are read one after another, so a goroutine may be seen in each.
			require.LessOrEqual(t, len(spansOf(t, rec.OpenSpans())), 2*(2+2*runtime.GOMAXPROCS(0)))
			if round++; round%64 == 8 {
				require.GreaterOrEqual(t, finishedCounts(fold(t, written(t, rec)))["/outer"], seen)
			}
		}, onTrack(rec.Track), onTrack(rec.WallTrack), inContext, inContext)
		parts.Merge(view.Take())

		want := map[string]int64{"/outer": 4 * busyRounds, "/outer/inner": 8 * busyRounds}
		whole := rec.Snapshot()
		require.Equal(t, want, finishedCounts(whole))
		require.Equal(t, want, finishedCounts(parts))
		require.Empty(t, whole.Notes())
		// An End may have read its clock, and been kept waiting while a Take read a later one.
		// So the parts may be longer than the whole; tests on a fake clock hold them to it.
		require.GreaterOrEqual(t, parts.Total("outer"), whole.Total("outer"))
	})
}

func TestEndsFromAnotherGoroutineRaceWithTheOwners(t *testing.T) {
	inEachStore(t, func(t *testing.T, rec *timing.Recorder) {
		var shared atomic.Pointer[timing.Span]
		shared.Store(new(timing.Span))
		during(func() { shared.Load().End() }, func() {
			track := rec.Track("owner")
			defer track.Close()
			defer track.Begin("root").End()
			for range 2 * busyRounds {
				s := track.Begin("contested")
				shared.Store(&s)
				s.End()
			}
		})
		got := rec.Snapshot()
		require.Equal(t, map[string]int64{"/root": 1, "/root/contested": 2 * busyRounds}, finishedCounts(got))
		require.Empty(t, got.Notes())
	})
}

func TestWallTrackMovesBetweenGoroutines(t *testing.T) {
	inEachStore(t, func(t *testing.T, rec *timing.Recorder) {
		const goroutines, turns = 3, 20
		track := rec.WallTrack("shared")
		baton := make(chan timing.Span, 1)
		baton <- track.Begin("turn")
		var wg sync.WaitGroup
		for range goroutines {
			wg.Go(func() {
				for range turns {
					turn := <-baton
					for range busyRounds / turns {
						track.Begin("step").End()
					}
					baton <- turn.Next("turn")
				}
			})
		}
		wg.Wait()
		(<-baton).End()
		require.Equal(t, map[string]int64{"/turn": goroutines*turns + 1, "/turn/step": goroutines * busyRounds},
			finishedCounts(rec.Snapshot()))
	})
}

// Sharing a track at once is misuse: spans nest as they happen to, but all count.
func TestTrackSharedByBusyGoroutinesLosesNoSpan(t *testing.T) {
	inEachStore(t, func(t *testing.T, rec *timing.Recorder) {
		track := rec.WallTrack("shared")
		steps := func(n int64) {
			for range n {
				track.Begin("step").End()
				track.Mark("mark")
			}
		}
		var visits int64
		during(func() { steps(1); visits++ }, func() { steps(busyRounds) }, func() { steps(busyRounds / 10) })
		got := rec.Snapshot()
		require.EqualValues(t, busyRounds+busyRounds/10+visits, got.Flat()[0].Count)
		require.Zero(t, got.Flat()[0].Flagged(labels.Open))
	})
}

func TestBusyCoroutinesUnderSnapshots(t *testing.T) {
	inEachStore(t, func(t *testing.T, rec *timing.Recorder) {
		const coroutines, slice = 4, 50
		during(func() { requireSane(t, rec.Snapshot()) }, func() {
			track := rec.Track("vm")
			defer track.Close()
			var all []*timing.Coroutine
			for range coroutines {
				track.Switch(nil)
				all = append(all, track.Coroutine("co"))
				track.Switch(all[len(all)-1])
				defer track.Begin("body").End()
			}
			for turn := range 2 * busyRounds / slice {
				track.Switch(all[turn%coroutines])
				for range slice {
					track.Begin("step").End()
				}
			}
		})
		got := rec.Snapshot()
		require.Equal(t, map[string]int64{"/body": coroutines, "/body/step": 2 * busyRounds}, finishedCounts(got))
		body := got.Find("body")
		require.LessOrEqual(t, float64(body.CPU), 1.01*body.PerIteration.Max, "together they had one thread")
	})
}

func TestCloseAgainstBusyTracks(t *testing.T) {
	for _, closing := range []string{"track", "recorder"} {
		t.Run(closing, func(t *testing.T) {
			for range scale(1, 3) {
				inEachStore(t, func(t *testing.T, rec *timing.Recorder) { closeAgainstBusyTracks(t, rec, closing) })
			}
		})
	}
}

// A Begin that was recorded returns a span, so the workers can count exactly.
func closeAgainstBusyTracks(t *testing.T, rec *timing.Recorder, closing string) {
	var wg, busy sync.WaitGroup
	var recorded atomic.Int64
	untilClosed := func(begin func() timing.Span) {
		n := int64(0)
		for s := begin(); s != (timing.Span{}); s = begin() {
			s.End()
			if n++; n == busyRounds/20 {
				busy.Done()
			}
		}
		recorded.Add(n)
	}
	tracks := make(chan *timing.Track, 1)
	busy.Add(1)
	wg.Go(func() {
		track := rec.Track("busy")
		defer track.Close()
		tracks <- track
		untilClosed(func() timing.Span { return track.Begin("span") })
	})
	if closing == "track" {
		busy.Wait()
		(<-tracks).Close()
	} else {
		busy.Add(2)
		wg.Go(func() {
			untilClosed(func() timing.Span {
				_, s := timing.Start(background(rec), "span")
				return s
			})
		})
		wg.Go(func() {
			var track *timing.Track
			turn := 0
			untilClosed(func() timing.Span {
				if turn++; turn%16 == 1 {
					track.Close()
					track = rec.WallTrack("short")
				}
				return track.Begin("span")
			})
		})
		busy.Wait()
		wg.Go(func() { assert.NoError(t, rec.Close()) })
		wg.Go(func() { rec.Snapshot() })
		require.NoError(t, rec.Close())
	}
	wg.Wait()
	got := rec.Snapshot()
	require.Equal(t, map[string]int64{"/span": recorded.Load()}, finishedCounts(got))
	require.Zero(t, got.Find("span").Flagged(labels.Open))
	require.LessOrEqual(t, got.Find("span").Flagged(labels.Forced), int64(3))
}

func TestWatchesSeeEverySpanOfEveryGoroutine(t *testing.T) {
	const goroutines, pauses = 4, 200
	var calls atomic.Int64
	rec := timing.New(timing.WithSlowest("pause", 5), timing.WithBudget("pause", -1, func(subtree labels.Source) {
		got, err := tree.Of(subtree)
		assert.NoError(t, err)
		assert.Equal(t, map[string]int64{"/pause": 1, "/pause/step": 100}, finishedCounts(got))
		calls.Add(1)
	}))
	var wg sync.WaitGroup
	for range goroutines {
		wg.Go(func() {
			track := rec.WallTrack("worker")
			defer track.Close()
			for range pauses {
				pause := track.Begin("pause")
				for range 100 {
					track.Begin("step").End()
				}
				pause.End()
			}
		})
	}
	wg.Wait()
	require.EqualValues(t, goroutines*pauses, calls.Load())
	require.Len(t, rec.Slowest("pause"), 5)
	require.EqualValues(t, rec.Snapshot().Find("pause").PerIteration.Max, fold(t, rec.Slowest("pause")[0]).Total("pause"))
}
