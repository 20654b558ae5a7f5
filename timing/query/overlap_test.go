package query

import (
	"math/rand/v2"
	"slices"
	"testing"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/timingview/timingview/internal/events"
	"github.com/timingview/timingview/internal/eventtest"
	"github.com/timingview/timingview/labels"
	"github.com/timingview/timingview/timing/tree"
)

type interval struct {
	name       string
	start, end int64
}

// request returns a span from 0 to 100 on a loose track, with children that overlap.
func request(children []interval) labels.Source {
	log := events.NewLog(labels.Info{})
	paths, track := log.Info().Paths, &labels.Track{Loose: true}
	span := func(id int, under labels.PathID, i interval) *labels.Span {
		return &labels.Span{
			ID: labels.SpanID(id), Root: 1, Track: track, Path: paths.Child(under, i.name), Start: i.start,
			Wall: i.end - i.start, Self: i.end - i.start, CPU: labels.Unknown, SelfCPU: labels.Unknown, Iterations: 1,
		}
	}
	parent := span(1, labels.Root, interval{"request", 0, 100})
	parent.Self = uncovered(children, 0, 100, "")
	log.Begin(parent)
	for now := range int64(120) {
		if now == 100 {
			log.End(parent)
		}
		for i, c := range children {
			child := span(i+2, parent.Path, c)
			child.Parent, child.Depth = 1, 1
			if now == c.start {
				log.Begin(child)
			}
			if now == c.end {
				log.End(child)
			}
		}
	}
	return log
}

// uncovered counts the instants in which no child is open, but for those ignored.
func uncovered(children []interval, from, to int64, ignored string) (n int64) {
	for now := from; now < to; now++ {
		if !slices.ContainsFunc(children, func(c interval) bool { return c.name != ignored && c.start <= now && now < c.end }) {
			n++
		}
	}
	return n
}

func TestFiltersKnowTheSelfTimeOfAFanOut(t *testing.T) {
	rng := rand.New(rand.NewPCG(1, 1))
	for range 300 {
		children := []interval{{"a", 40, 45}}
		for range rng.IntN(6) {
			start := rng.Int64N(90)
			children = append(children, interval{string(rune('a' + rng.IntN(2))), start, start + rng.Int64N(30)})
		}
		from := rng.Int64N(90)
		to := from + 1 + rng.Int64N(100-from)
		self, withoutA := uncovered(children, 0, 100, ""), uncovered(children, 0, 100, "a")
		for _, c := range []struct {
			Options
			wall, self int64
		}{
			{Options{From: time.Duration(from), To: time.Duration(to)}, to - from, uncovered(children, from, to, "")},
			{Options{Ignore: []string{"a"}}, 100, withoutA},
			{Options{Ignore: []string{"a"}, Deduct: true}, 100 - (withoutA - self), self},
			{Options{MinShare: 0.999, Ignore: []string{"b"}}, 100, 100},
		} {
			got := eventtest.Fold(t, Filter(request(children), c.Options))
			n := got.Find("request")
			if c.MinShare == 0 || len(n.Children()) == 0 {
				require.Equal(t, [2]int64{c.wall, c.self}, [2]int64{n.Wall, n.Self}, "%v %+v", children, c.Options)
			}
			require.False(t, slices.ContainsFunc(got.Notes(), func(n labels.Note) bool { return noteOverlap.Is(n) || noteEstimated.Is(n) }))
		}
	}
}

// A context span's CPU time is its own goroutine's, and a child on another took none of it.
func TestDroppingAChildThatRanElsewhere(t *testing.T) {
	src := request([]interval{{"a", 10, 20}, {"b", 30, 40}})
	withCPU := &events.Derived{From: src, Play: func(sink labels.Sink) error {
		begin := events.Forward(sink, events.SamePath, nil)
		return src.Replay(&cpuSetter{begin})
	}}
	n := eventtest.Fold(t, Filter(withCPU, Options{Ignore: []string{"a"}})).Find("request")
	assert.Equal(t, [3]int64{90, 60, labels.Unknown}, [3]int64{n.Self, n.CPU, n.SelfCPU})
	n = eventtest.Fold(t, Filter(withCPU, Options{Ignore: []string{"a|b"}})).Find("request")
	assert.Equal(t, [3]int64{100, 60, 60}, [3]int64{n.Self, n.CPU, n.SelfCPU})
}

type cpuSetter struct{ events.Forwarder }

func (c *cpuSetter) End(s *labels.Span) {
	out := *s
	out.CPU, out.SelfCPU = 9, 9
	if s.Parent == 0 {
		out.CPU, out.SelfCPU = 60, 55
	}
	c.To.End(&out)
}

// The kept spans are given once one by one and once more among the totals.
func TestFiltersCountSummedSpansOnce(t *testing.T) {
	programs(t, func(t *testing.T, p *program) {
		oneTrack := events.NewLog(p.Info())
		require.NoError(t, p.Replay(&evicter{Log: oneTrack, evict: func(s *labels.Span) bool { return s.Track.ID != 0 }}))
		for _, deep := range []bool{false, true} {
			twice := &repeater{Log: events.NewLog(p.Info()), repeats: func(s *labels.Span) bool { return s.Depth > 1 == deep }}
			require.NoError(t, oneTrack.Replay(twice))
			twice.sums.Replay(twice.Log)
			for _, o := range []Options{
				{}, {Ignore: []string{"c"}}, {Ignore: []string{"c"}, Deduct: true}, {MinShare: 0.1}, {Depth: 2},
				{Focus: []string{"b"}}, {Invert: true}, {From: 50, To: 400},
			} {
				assert.Equal(t, sumsOf(t, Filter(oneTrack, o)), sumsOf(t, Filter(twice, o)), "%+v", o)
			}
		}
	})
}

type repeater struct {
	*events.Log
	repeats func(*labels.Span) bool
	sums    tree.Fold
}

func (r *repeater) flagged(s *labels.Span) *labels.Span {
	if r.repeats(s) {
		s = new(*s)
		s.Flags |= labels.Summed
	}
	return s
}

func (r *repeater) Begin(s *labels.Span) { r.Log.Begin(r.flagged(s)) }

func (r *repeater) End(s *labels.Span) {
	if r.repeats(s) {
		r.sums.End(s)
	}
	r.Log.End(r.flagged(s))
}
