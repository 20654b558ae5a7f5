package timing_test

import (
	"context"
	"maps"
	"math/rand/v2"
	"os"
	"slices"
	"sync"
	"testing"
	"time"

	"github.com/stretchr/testify/require"

	"github.com/timingview/timingview/internal/eventtest"
	"github.com/timingview/timingview/labels"
	"github.com/timingview/timingview/timing"
	"github.com/timingview/timingview/timing/timingtest"
	"github.com/timingview/timingview/timing/tree"
)

// These tests are of subtrees and views that read chunks which are still open.

// A scene records at random, and knows what it has recorded.
type scene struct {
	*rand.Rand
	rec   *timing.Recorder
	clock *timingtest.Clock
	now   time.Duration
	track *timing.Track

	all, stack, loose []*sceneSpan
}

type sceneSpan struct {
	timing.Span
	ctx        context.Context // of one that Start began
	number     int
	start, end time.Duration // end is 0 while it is open
	children   []*sceneSpan
	marks      int
}

func eachScene(t *testing.T, test func(*testing.T, *scene)) {
	for _, kind := range []string{"memory", "growing", "ring"} {
		t.Run(kind, func(t *testing.T) {
			for seed := range uint64(scale(2, 10)) {
				s := &scene{Rand: rand.New(rand.NewPCG(seed, 0)), clock: timingtest.NewClock()}
				s.rec = timing.New(timing.WithClock(s.clock))
				if kind != "memory" {
					s.rec = create(t, append(fileOptions(kind), timing.WithClock(s.clock))...)
				}
				s.track = s.rec.WallTrack("main")
				test(t, s)
			}
		})
	}
}

func (s *scene) add(parent *sceneSpan) (*sceneSpan, labels.Attr) {
	sp := &sceneSpan{number: len(s.all), start: s.now}
	s.all = append(s.all, sp)
	if parent != nil {
		parent.children = append(parent.children, sp)
	}
	return sp, labels.Int("number", sp.number)
}

// step makes one call, and returns the span that it ended, if any.
func (s *scene) step() (ended *sceneSpan) {
	s.clock.Wait(1)
	s.now++
	var inner *sceneSpan
	if len(s.stack) > 0 {
		inner = s.stack[len(s.stack)-1]
	}
	switch choice := s.IntN(100); {
	case choice < 25:
		sp, number := s.add(inner)
		sp.Span, s.stack = s.track.Begin("nested", number), append(s.stack, sp)
	case choice < 52 && inner != nil:
		ended, s.stack = inner, s.stack[:len(s.stack)-1]
	case choice < 52:
		s.track.Close()
		s.track = s.rec.WallTrack("main")
	case choice < 70:
		s.start(inner)
	case choice < 92 && len(s.loose) > 0:
		i := s.IntN(len(s.loose))
		ended = s.loose[i]
		s.loose = slices.Delete(s.loose, i, i+1)
	case choice < 96:
		sp, number := s.add(inner)
		s.track.Add("added", 1, number)
		sp.start, sp.end = s.now-1, s.now
	case inner != nil:
		s.track.Mark("mark")
		inner.marks++
	}
	if ended != nil {
		ended.End()
		ended.end = s.now
	}
	return ended
}

func (s *scene) start(inner *sceneSpan) {
	var parent *sceneSpan
	ctx := background(s.rec)
	if len(s.loose) > 0 && s.IntN(3) > 0 {
		parent = s.loose[s.IntN(len(s.loose))]
		ctx = parent.ctx
	} else if inner != nil && s.IntN(10) == 0 {
		parent, ctx = inner, inner.Context(ctx)
	}
	sp, number := s.add(parent)
	sp.ctx, sp.Span = timing.Start(ctx, "loose", number)
	s.loose = append(s.loose, sp)
}

// walls adds those of a subtree by the spans' numbers, and counts its marks.
func (s *scene) walls(sp *sceneSpan, walls map[int]time.Duration) (marks int) {
	walls[sp.number] = sp.end - sp.start
	if sp.end == 0 {
		walls[sp.number] = s.now - sp.start
	}
	for _, child := range sp.children {
		marks += s.walls(child, walls)
	}
	return marks + sp.marks
}

func TestSubtreesAtRandomStayAsTheyWereTaken(t *testing.T) {
	eachScene(t, func(t *testing.T, s *scene) {
		type taken struct {
			labels.Source
			top, marks int
			walls      map[int]time.Duration
		}
		var subtrees []taken
		for range 2000 {
			if sp := s.step(); sp != nil && s.IntN(2) == 0 {
				walls := map[int]time.Duration{}
				subtrees = append(subtrees, taken{sp.Subtree(), sp.number, s.walls(sp, walls), walls})
			}
		}
		require.NoError(t, s.rec.Close())
		for _, want := range subtrees {
			got, walls := eventtest.Keep(t, want), map[int]time.Duration{}
			for _, sp := range got.Spans {
				number := int(slices.Collect(sp.Attrs.All())[0].Int())
				walls[number] = time.Duration(sp.Wall)
				require.True(t, number != want.top || sp.Depth == 0, "depths count from the top")
			}
			require.Equal(t, want.walls, walls)
			require.Len(t, got.Events, want.marks)
		}
	})
}

func TestSubtreesAreReplayedOnManyGoroutines(t *testing.T) {
	_, track, clock := fake()
	var wg sync.WaitGroup
	counts := make([]int, 50)
	for i := range counts {
		gc := track.Begin("gc")
		for range i {
			work(track, clock, "mark", 1)
		}
		gc.End()
		subtree := gc.Subtree()
		wg.Go(func() { _ = subtree.Replay(&spanCounter{count: &counts[i]}) })
	}
	wg.Wait()
	for i, count := range counts {
		require.Equal(t, i+1, count)
	}
}

type spanCounter struct {
	labels.Discard
	count *int
}

func (c *spanCounter) End(*labels.Span) { *c.count++ }

func TestSubtreesAndTakesNeedNoRoomInTheFile(t *testing.T) {
	const spans = 20_000
	clock := timingtest.NewClock()
	rec := create(t, timing.WithClock(clock))
	track, view := rec.WallTrack("main"), rec.View()
	for range spans {
		gc := track.Begin("gc")
		gc.End()
		gc.Subtree()
		view.Take()
	}
	require.NoError(t, rec.Close())
	require.Less(t, size(t, rec.Path()), int64(10*spans))
}

// A view reads a chunk in parts. Then that is sealed, and perhaps folded, while the view
// keeps up or is overtaken.
func TestViewsAtRandomCountEverythingOnce(t *testing.T) {
	t.Parallel()
	eachScene(t, func(t *testing.T, s *scene) {
		filler := s.rec.WallTrack("filler")
		often, seldom, neverTaken := s.rec.View(), s.rec.View(), s.rec.View()
		takenOften, takenSeldom := new(tree.Tree), new(tree.Tree)
		for step := range 1500 {
			s.step()
			switch choice := s.IntN(200); {
			case step%700 == 600:
				takenSeldom.Merge(seldom.Take())
				neverTaken.Snapshot()
				s.step()
				fillHistory(filler, []int{pastHistory, pastHistory / 20}[s.IntN(2)])
			case choice < 100:
				takenOften.Merge(often.Take())
			case choice < 104:
				takenSeldom.Merge(seldom.Take())
			case choice < 108:
				neverTaken.Snapshot()
			}
		}
		takenOften.Merge(often.Take())
		takenSeldom.Merge(seldom.Take())
		whole := neverTaken.Snapshot()
		want := fold(t, s.rec.Events())
		require.Equal(t, sumsOf(want), sumsOf(whole))
		for _, taken := range []*tree.Tree{takenOften, takenSeldom} {
			require.Equal(t, finishedCounts(want), finishedCounts(taken))
			require.Equal(t, want.Marks.Count("mark"), taken.Marks.Count("mark"))
			for n := range want.All() {
				require.Equal(t, n.Wall, taken.Find(n.Path()...).Wall)
			}
		}
	})
}

// A slow track writes to an old segment, which is folded before a view has seen that. The
// view then starts again, and finds newer chunks of which it has counted a part.
func TestAnOvertakenViewGoesOnWhereItWas(t *testing.T) {
	needMappedFiles(t)
	rec := create(t, fileOptions("ring")...)
	slow, filler := rec.WallTrack("slow"), rec.WallTrack("filler")
	view, whole := rec.View(), rec.View()
	for round := range 60 {
		if round%20 == 0 {
			spin(slow, "burst", 5000)
		}
		rec.Events() // seals the chunks, and each track keeps the room that is left
		stillOpen, sealed := rec.WallTrack("open"), rec.WallTrack("sealed")
		spin(stillOpen, "early", 1)
		spin(sealed, "early", 1)
		require.EqualValues(t, 2, countAt(view.Take(), "early"))
		whole.Snapshot()

		spin(slow, "slow", 1)
		fillHistory(filler, 100<<10)
		spin(stillOpen, "late", 1)
		spin(sealed, "late", 100)
		require.Equal(t, map[string]int64{"/slow": 1, "/filler": 25, "/late": 101}, finishedCounts(view.Take()))
		require.EqualValues(t, 101*(round+1), countAt(whole.Snapshot(), "late"))
		require.EqualValues(t, 2*(round+1), countAt(whole.Snapshot(), "early"))
		stillOpen.Close()
		sealed.Close()
	}
}

func TestTakeKeepsGauges(t *testing.T) {
	rec := timing.New(timing.WithGCStats())
	view := rec.View()
	require.NoError(t, rec.Close())
	first := view.Take().Gauges
	require.NotEmpty(t, first)
	require.Equal(t, first, view.Take().Gauges)
}

func TestATakenTreeIsTheCallersOwn(t *testing.T) {
	rec, track, clock := fake()
	view := rec.View()
	var taken []*tree.Tree
	for range 3 {
		work(track, clock, "kept", 1)
		work(track, clock, "kept", 2)
		work(track, clock, "other", 4)
		taken = append(taken, view.Take("kept"))
	}
	requireOutline(t, taken[0], "kept 3/3 x2", "other 4/4 x1")
	requireOutline(t, taken[1], "kept 6/6 x4", "other 4/4 x1")
	require.Equal(t, map[float64]int64{1: 1, 2: 1}, maps.Collect(taken[0].Find("kept").Histogram()))
	taken[2].Merge(taken[0])
	require.Equal(t, map[float64]int64{1: 3, 2: 3}, maps.Collect(view.Take().Find("kept").Histogram()))
}

func TestOpenChunksOfAFileThatIsEmptied(t *testing.T) {
	needMappedFiles(t)
	rec := create(t)
	track, view := rec.WallTrack("main"), rec.View()
	spin(track, "before", 1)
	require.EqualValues(t, 1, countAll(view.Take()))
	lost := track.Begin("lost")
	lost.End()
	require.NoError(t, os.Truncate(rec.Path(), 0))

	got := view.Take()
	require.Zero(t, countAll(got))
	require.Contains(t, notes(got), "recording to "+rec.Path())
	require.Positive(t, noteSum(got, "lost from the file"))
	require.Contains(t, notes(fold(t, lost.Subtree())), "too old or too large")
	spin(track, "after", 5)
	require.EqualValues(t, 5, countAt(view.Take(), "after"))
}
