//go:build linux || darwin || freebsd

package timing_test

import (
	"context"
	"fmt"
	"strings"
	"testing"

	"github.com/stretchr/testify/require"

	"github.com/timingview/timingview/labels"
	"github.com/timingview/timingview/timing"
	"github.com/timingview/timingview/timing/timingtest"
)

func TestRingIsNoLargerThanAsked(t *testing.T) {
	const asked = 1_234_567
	rec := create(t, timing.WithRing(asked))
	spin(rec.WallTrack("main"), "work", 500_000)
	require.NoError(t, rec.Close())
	require.EqualValues(t, asked&^1023, size(t, rec.Path()))
	requireSameTree(t, rec.Snapshot(), fileTree(t, rec.Path()))
}

// Each shape opens spans, and returns how many it made and a way to end them.
var ringShapes = map[string]func(*timing.Recorder) (int, func()){
	"long names": func(rec *timing.Recorder) (int, func()) {
		track := rec.WallTrack(strings.Repeat("t", 1000))
		for i := range 2000 {
			s := track.Begin(fmt.Sprint(i, strings.Repeat("n", 40_000>>min(i, 12))))
			spin(track, "inner", 1)
			s.End()
		}
		return 4000, func() {}
	},
	"many tracks": func(rec *timing.Recorder) (int, func()) {
		tracks := make([]*timing.Track, 8000)
		spans := make([]timing.Span, len(tracks))
		for i := range tracks {
			tracks[i] = rec.WallTrack(fmt.Sprint("connection ", i))
			spans[i] = tracks[i].Begin("serve")
		}
		return 2 * len(tracks), func() {
			for i, track := range tracks {
				spin(track, "reply", 1)
				spans[i].End()
				track.Close()
			}
		}
	},
	"open context spans": func(rec *timing.Recorder) (int, func()) {
		ctx, root := timing.Start(timing.NewContext(context.Background(), rec), "server")
		spans := make([]timing.Span, 50_000)
		for i := range spans {
			_, spans[i] = timing.Start(ctx, "request")
		}
		return len(spans) + 2, func() {
			for _, s := range spans {
				s.End()
			}
			_, late := timing.Start(ctx, "late")
			late.End()
			root.End()
		}
	},
	"large attributes": func(rec *timing.Recorder) (int, func()) {
		track := rec.WallTrack("main")
		root := track.Begin("root")
		for range 100 {
			track.Begin("nested", labels.String("text", strings.Repeat("x", 4000)))
		}
		return 101, func() { root.End(); track.Close() }
	},
	"deep": func(rec *timing.Recorder) (int, func()) {
		track := rec.WallTrack("main")
		root := track.Begin("root")
		for range 4999 {
			track.Begin("call")
		}
		return 5000, func() { root.End(); track.Close() }
	},
}

func TestSmallestRingLosesNoCount(t *testing.T) {
	t.Parallel()
	const laps = 300_000 // spans, which overwrite all that came before
	for name, shape := range ringShapes {
		t.Run(name, func(t *testing.T) {
			clock := timingtest.NewClock()
			rec := create(t, timing.WithRing(smallestRing), timing.WithClock(clock))
			filler := rec.WallTrack("filler")
			spans, finish := shape(rec)
			clock.Run(1000)
			spin(filler, "filler", laps)
			require.Equal(t, countAll(rec.Snapshot()), countAll(fileTree(t, rec.Path())))
			clock.Run(1000)
			finish()
			got := fileTree(t, rec.Path())
			require.EqualValues(t, spans+laps, countAll(got))
			requireOnlyNotes(t, got, "being recorded", "still open", "no room to list", "cut", "cap on", "by force")

			require.NoError(t, rec.Close())
			require.Equal(t, sumsOf(rec.Snapshot()), sumsOf(fold(t, read(t, rec.Path()))))
			require.EqualValues(t, smallestRing, size(t, rec.Path()))
		})
	}
}
