package tracefile_test

import (
	"context"
	"fmt"
	"math/rand/v2"
	"os"
	"path/filepath"
	"runtime"
	"slices"
	"testing"
	"time"

	"github.com/stretchr/testify/require"

	"github.com/timingview/timingview/internal/eventtest"
	"github.com/timingview/timingview/labels"
	"github.com/timingview/timingview/timing"
	"github.com/timingview/timingview/timing/internal/wire"
	"github.com/timingview/timingview/timing/timingtest"
	"github.com/timingview/timingview/timing/tracefile"
	"github.com/timingview/timingview/timing/tree"
)

// foldWith returns all that a report could show of a file that some workers have read.
func foldWith(t *testing.T, workers int, b []byte) (all []any) {
	tracefile.UseWorkers(t, workers)
	got, err := (&tree.Fold{NoMarks: true, QuantilesOf: labels.CPU}).Of(mustOpen(t, b))
	require.NoError(t, err)
	for n := range got.All() {
		cpu, _ := n.QuantileOf(labels.CPU, 0.9)
		all = append(all, n.Path(), eventtest.SumsOf(&n.Stats), eventtest.Histogram(&n.Stats), cpu)
	}
	return append(all, got.Notes(), got.Gauges)
}

func requireSameInParts(t *testing.T, b []byte, about ...any) {
	t.Helper()
	require.Equal(t, foldWith(t, 1, b), foldWith(t, 3, b), about...)
}

// manyTracks records tracks that last, tracks that come and go, and context spans, in
// steps of up to some length.
func manyTracks(t *testing.T, rounds int, step time.Duration, options ...timing.Option) []byte {
	clock, random := timingtest.NewClock(), rand.New(rand.NewPCG(1, 2))
	rec, err := timing.Create(filepath.Join(t.TempDir(), "trace.bin"), append(options, timing.WithClock(clock))...)
	require.NoError(t, err)
	tracks, open := make([]*timing.Track, 6), make([]timing.Span, 6)
	for i := range tracks {
		tracks[i] = rec.WallTrack(fmt.Sprint("track ", i))
		tracks[i].Begin("root")
	}
	for range rounds {
		i := random.IntN(len(tracks))
		if i < 3 && random.IntN(50) == 0 {
			tracks[i].Close()
			tracks[i] = rec.WallTrack("job")
		}
		span := tracks[i].Begin(fmt.Sprint("step ", random.IntN(5)), labels.Int("track", i))
		open[i].End()
		_, open[i] = timing.Start(timing.NewContext(context.Background(), rec), "request")
		clock.Run(time.Duration(random.Int64N(int64(step))))
		tracks[i].Mark("mark")
		span.EndN(1 + random.IntN(2))
	}
	require.NoError(t, rec.Close())
	b, err := os.ReadFile(rec.Path())
	require.NoError(t, err)
	return b
}

func TestPartsGiveTheSameTree(t *testing.T) {
	files := recordings(t)
	files["version 1"], files["version 1, ring"] = sample(t, "v1.bin"), sample(t, "v1-ring.bin.gz")
	files["many tracks"] = manyTracks(t, 5000, time.Millisecond)
	files["ring"] = manyTracks(t, 60_000, time.Millisecond, timing.WithRing(1<<20))
	files["sums that round"] = manyTracks(t, 5000, 200*time.Hour)
	random, damages := rand.New(rand.NewPCG(3, 4)), 1
	if thorough {
		damages = 30
	}
	for name, b := range files {
		requireSameInParts(t, b, name)
		for range damages {
			damaged := slices.Clone(b[:len(b)-random.IntN(len(b)/4)])
			for range 3 {
				damaged[wire.HeaderSize+random.IntN(len(damaged)-wire.HeaderSize)]++
			}
			requireSameInParts(t, damaged, "%s, damaged", name)
		}
	}
}

func TestPartsGiveTheSameTreePastACap(t *testing.T) {
	if !thorough {
		t.Skip("long: set TIMINGVIEW_CI")
	}
	b := manyTracks(t, 250_000, time.Millisecond, timing.WithCap(4<<20))
	require.Regexp(t, "cap", fmt.Sprint(foldWith(t, 1, b)))
	requireSameInParts(t, b)
}

func TestPartsKeepTheOrderOfNotesAndGauges(t *testing.T) {
	b := wire.Header{}.Append(nil)
	for i := range uint64(200) {
		// Every other chunk of each track is lost, which draws a note.
		p := wire.Preamble{Chunk: i / 40 * 2, Begun: i / 40}
		p.ID, p.Name = i%40, fmt.Sprint("track ", i%40)
		gauge := wire.GaugeEvent(fmt.Sprint("gauge ", i%70), int64(i))
		b = wire.AppendChunk(b, wire.KindEvents, gauge.Append(p.Append(nil), 0))
	}
	require.Contains(t, fmt.Sprint(foldWith(t, 1, b)), "track 19")
	for range 20 {
		requireSameInParts(t, b)
	}
}

// A countingSink only counts the parts that it is asked for.
type countingSink struct {
	labels.Discard
	parts int
}

func (s *countingSink) Part(func(labels.Event)) labels.Sink {
	s.parts++
	return labels.Discard{}
}

func TestOnlyALargeFileIsDivided(t *testing.T) {
	defer runtime.GOMAXPROCS(runtime.GOMAXPROCS(2))
	for rounds, parts := range map[int]int{100: 0, 50_000: 2} {
		var sink countingSink
		require.NoError(t, mustOpen(t, manyTracks(t, rounds, time.Millisecond)).Replay(&sink))
		require.Equal(t, parts, sink.parts)
	}
}

func TestAnErrorOfOnePartFailsTheReplay(t *testing.T) {
	tracefile.UseWorkers(t, 3)
	b := manyTracks(t, 5000, time.Millisecond)
	f := mustOpen(t, b)
	clear(b[len(b)/2:])
	_, err := (&tree.Fold{NoMarks: true}).Of(f)
	require.ErrorContains(t, err, "overwritten while it was being read")
}
