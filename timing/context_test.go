package timing_test

import (
	"context"
	"sync"
	"testing"

	"github.com/stretchr/testify/require"
	"golang.org/x/sync/errgroup"

	"github.com/timingview/timingview/labels"
	"github.com/timingview/timingview/timing"
)

func TestContextSelfTimeIsWhenNoChildIsOpen(t *testing.T) {
	rec, _, clock := fake()
	ctx, parent := timing.Start(background(rec), "parent")
	clock.Wait(1)
	_, first := timing.Start(ctx, "child")
	clock.Wait(2)
	_, second := timing.Start(ctx, "child")
	clock.Wait(4)
	first.End()
	clock.Wait(8)
	second.End()
	clock.Wait(16)
	_, survivor := timing.Start(ctx, "survivor")
	clock.Wait(32)
	parent.End()
	clock.Wait(64)
	survivor.End()
	_, late := timing.Start(ctx, "late")
	clock.Wait(128)
	late.End()

	got := rec.Snapshot()
	requireOutline(t, got, "parent -/63 x1", "parent/child -/18 x2", "parent/survivor -/96 x1", "parent/late -/128 x1")
	require.EqualValues(t, 1+16, got.Find("parent").Self)
	require.Empty(t, got.Notes())
}

func TestFanOutKeepsSiblingsSiblings(t *testing.T) {
	rec := timing.New()
	ctx, request := timing.Start(background(rec), "request")
	group, ctx := errgroup.WithContext(ctx)
	const workers = 200
	var allOpen sync.WaitGroup
	allOpen.Add(workers)
	for range workers {
		group.Go(func() error {
			ctx, query := timing.Start(ctx, "query")
			defer query.End()
			allOpen.Done()
			allOpen.Wait()
			_, row := timing.Start(ctx, "row")
			row.End()
			return nil
		})
	}
	require.NoError(t, group.Wait())
	request.End()
	require.Equal(t, map[string]int64{"/request": 1, "/request/query": workers, "/request/query/row": workers},
		finishedCounts(rec.Snapshot()))
	requireSane(t, rec.Snapshot())
}

func TestTracksAndContextsHandOverTheirPlace(t *testing.T) {
	rec, track, clock := fake()
	frame := track.Begin("frame")
	ctx, load := timing.Start(frame.Context(t.Context()), "load")
	worker := load.Track("worker")
	decode := worker.Begin("decode")
	clock.Run(7)
	decode.End()
	load.End()
	frame.End()
	_, root := timing.Start(timing.NewContext(ctx, rec), "root again")
	root.End()

	got := rec.Snapshot()
	require.ElementsMatch(t, []string{"frame 7/7 x1", "frame/load -/7 x1", "frame/load/decode 7/7 x1", "root again -/0 x1"},
		outline(got))
	require.EqualValues(t, 7, got.Find("frame").Self, "a concurrent child is not subtracted")
	require.EqualValues(t, 1, got.Find("frame", "load").Flagged(labels.Concurrent))
	require.EqualValues(t, 1, got.Find("frame", "load", "decode").Flagged(labels.Concurrent))
}

func TestContextKeepsValuesAndCancellation(t *testing.T) {
	type key struct{}
	rec, _, _ := fake()
	ctx, cancel := context.WithCancel(context.WithValue(background(rec), key{}, "value"))
	ctx, s := timing.Start(ctx, "span")
	s.End()
	require.Equal(t, "value", ctx.Value(key{}))
	cancel()
	require.ErrorIs(t, ctx.Err(), context.Canceled)

	_, off := timing.Start(timing.NewContext(ctx, nil), "off")
	require.Zero(t, off)
	requireOutline(t, rec.Snapshot(), "span -/0 x1")
}
