package timing_test

import (
	"io"
	"slices"
	"strings"
	"testing"
	"time"

	"github.com/stretchr/testify/require"

	"github.com/timingview/timingview/timing"
	"github.com/timingview/timingview/timing/timingtest"
)

func work(track *timing.Track, clock *timingtest.Clock, name string, d time.Duration) {
	defer track.Begin(name).End()
	clock.Run(d)
}

func TestTakeMovesOnlyItsOwnBaseline(t *testing.T) {
	rec, track, clock := fake()
	work(track, clock, "a", 1)
	view, other := rec.View(), rec.View()
	requireOutline(t, view.Take(), "a 1/1 x1")
	requireOutline(t, view.Snapshot())
	work(track, clock, "a", 2)
	requireOutline(t, view.Snapshot(), "a 2/2 x1")
	requireOutline(t, view.Take(), "a 2/2 x1")
	requireOutline(t, other.Snapshot(), "a 3/3 x2")
	requireOutline(t, rec.Snapshot(), "a 3/3 x2")
}

// Between two readings of a view, the recorder may fold away any amount.
func TestTakeWithKeptLabelsAndOpenSpans(t *testing.T) {
	for name, gap := range map[string]int{"close behind": 0, "overtaken": pastHistory} {
		t.Run(name, func(t *testing.T) {
			rec, track, clock := fake()
			filler := rec.WallTrack("filler")
			view, unread := rec.View(), rec.View()
			take := func(v *timing.View, keep ...string) []string {
				fillHistory(filler, gap)
				lines := outline(v.Take(keep...))
				return slices.DeleteFunc(lines, func(line string) bool { return strings.HasPrefix(line, "filler") })
			}

			session := track.Begin("session")
			unit := track.Begin("unit")
			work(track, clock, "link", 1)
			work(track, clock, "emit", 2)
			require.Equal(t, []string{
				"session 3/3 x1", "session/unit 3/3 x1", "session/unit/link 1/1 x1", "session/unit/emit 2/2 x1",
			}, take(view, "link", "session"))

			work(track, clock, "link", 4)
			clock.Wait(8)
			unit.End()
			require.Equal(t, []string{"session 7/15 x1", "session/unit 4/12 x1", "session/unit/link 5/5 x2"},
				take(view, "absent"))

			clock.Run(16)
			require.Equal(t, []string{"session 16/16 x1"}, take(view, "session"))
			clock.Run(32)
			session.End()
			require.Equal(t, []string{"session 48/48 x1"}, take(view))
			require.Empty(t, take(view))
			require.Equal(t, []string{
				"session 55/63 x1", "session/unit 7/15 x1", "session/unit/link 5/5 x2", "session/unit/emit 2/2 x1",
			}, take(unread))
		})
	}
}

func TestOldSpansBecomeTotals(t *testing.T) {
	rec, track, clock := fake()
	root := track.Begin("root")
	work(track, clock, "old", 5)
	fillHistory(track, pastHistory)
	work(track, clock, "new", 7)
	root.End()

	events := rec.Events()
	kept := map[string]bool{}
	for _, s := range spansOf(t, events) {
		kept[events.Info().Paths.Name(s.Path)] = true
	}
	require.Equal(t, map[string]bool{"root": true, "filler": true, "new": true}, kept)
	want := rec.Snapshot()
	requireOutline(t, want, "root 12/12 x1", "root/old 5/5 x1", "root/filler 0/0 x3407", "root/new 7/7 x1")
	requireEveryReading(t, want, rec)

	fillHistory(track, pastHistory)
	requireSameTree(t, want, fold(t, events))
}

type brokenWriter struct{}

func (brokenWriter) Write([]byte) (int, error) { return 0, io.ErrClosedPipe }

func TestWriteToReturnsTheWritersError(t *testing.T) {
	rec, track, clock := fake()
	work(track, clock, "span", 1)
	n, err := rec.WriteTo(brokenWriter{})
	require.ErrorIs(t, err, io.ErrClosedPipe)
	require.Zero(t, n)
	require.NoError(t, rec.Close(), "it is no error of the recorder's")
}

func TestTakeGivesALongSpanItsWholeLength(t *testing.T) {
	rec, track, clock := fake()
	view, pause := rec.View(), track.Begin("pause")
	clock.Run(999)
	first := view.Take().Find("pause")
	clock.Run(1)
	pause.End()
	second := view.Take().Find("pause")
	require.Equal(t, [...]int64{999, 0}, [...]int64{first.Wall, first.PerIteration.Iterations})
	require.Equal(t, [...]int64{1, 1}, [...]int64{second.Wall, second.PerIteration.Iterations})
	p99, _ := second.Quantile(0.99)
	require.Equal(t, [...]float64{1000, 1000}, [...]float64{second.PerIteration.Max, p99})
}
