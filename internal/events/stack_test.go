package events_test

import (
	"math/rand/v2"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/timingview/timingview/internal/events"
	"github.com/timingview/timingview/labels"
)

func TestStackPairsSpans(t *testing.T) {
	track := &labels.Track{ID: 1}
	s := events.Stack{Track: track}
	assert.Nil(t, s.Top())
	s.Push(10, 1, 100)
	s.Push(11, 2, 110)
	assert.EqualValues(t, 11, s.Top().ID)
	assert.Equal(t, labels.Span{
		ID: 11, Parent: 10, Root: 10, Track: track, Path: 2, Depth: 1, Start: 110,
		Wall: 30, Self: 30, CPU: 20, SelfCPU: 20, Iterations: 1,
	}, *s.Pop(140, 20))
	assert.Equal(t, labels.Span{
		ID: 10, Root: 10, Track: track, Path: 1, Start: 100,
		Wall: 100, Self: 70, CPU: 50, SelfCPU: 30, Iterations: 1,
	}, *s.Pop(200, 50))
	assert.Nil(t, s.Top())
}

func TestStackUnderAnotherTrack(t *testing.T) {
	s := events.Stack{Parent: 7, Root: 3}
	outer := s.Push(10, 1, 0).Clone()
	inner := s.Push(11, 2, 0)
	assert.Equal(t, []labels.SpanID{7, 3, 10, 3}, []labels.SpanID{outer.Parent, outer.Root, inner.Parent, inner.Root})
	assert.Equal(t, labels.Concurrent, outer.Flags)
	assert.Zero(t, inner.Flags)
}

func TestUnknownCPUSpreadsToTheParentsSelfOnly(t *testing.T) {
	var s events.Stack
	s.Push(1, 1, 0)
	s.Push(2, 2, 0)
	for _, cpu := range []int64{labels.Unknown, 5} {
		s.Push(3, 3, 0)
		sp := s.Pop(10, cpu)
		assert.Equal(t, [2]int64{cpu, cpu}, [2]int64{sp.CPU, sp.SelfCPU})
	}
	sp := s.Pop(20, 15)
	assert.Equal(t, [2]int64{15, labels.Unknown}, [2]int64{sp.CPU, sp.SelfCPU})
	assert.EqualValues(t, 3, s.Pop(20, 18).SelfCPU)
}

func TestTimesAreNeverNegative(t *testing.T) {
	var s events.Stack
	s.Push(1, 1, 100)
	s.Push(2, 2, 100)
	assert.Zero(t, s.Pop(90, 0).Wall)
	s.Push(3, 2, 100)
	s.Pop(200, 100)
	sp := s.Pop(150, 50)
	assert.Equal(t, [3]int64{50, 0, 0}, [3]int64{sp.Wall, sp.Self, sp.SelfCPU})
}

func TestPushForgetsTheEarlierSpan(t *testing.T) {
	var s events.Stack
	sp := s.Push(1, 1, 0)
	sp.Attrs, sp.Flags, sp.Iterations, sp.Goroutine = labels.Attrs("some"), labels.Forced, 9, 4
	s.Measure(labels.Cycles, 5)
	s.Pop(10, 10)

	s.Push(2, 1, 10)
	assert.Equal(t, labels.Span{
		ID: 2, Root: 2, Path: 1, Start: 10, Attrs: labels.Attrs{},
		Wall: 1, Self: 1, CPU: 1, SelfCPU: 1, Iterations: 1,
	}, *s.Pop(11, 1))
	assert.Zero(t, testing.AllocsPerRun(10, func() {
		s.Push(3, 1, 0)
		s.Pop(1, 1)
	}))
}

func TestAChildsMetricIsNotItsParents(t *testing.T) {
	var s events.Stack
	s.Push(1, 1, 0)
	s.Push(2, 2, 0)
	s.Measure(labels.PageFaults, 3)
	assert.Equal(t, labels.Metrics(1<<labels.PageFaults), s.Pop(1, 1).Values.Known)
	assert.Nil(t, s.Pop(1, 1).Values)
}

// The model charges each tick to the innermost span as it happens.
func TestStackAgreesWithAModel(t *testing.T) {
	type usage struct{ wall, cpu, cycles int64 }
	type frame struct{ start, self usage }
	rng := rand.New(rand.NewPCG(2, 2))
	var s events.Stack
	var model []frame
	var now usage
	for id := range labels.SpanID(20_000) {
		tick := usage{rng.Int64N(100), rng.Int64N(50), rng.Int64N(1000)}
		add := func(u *usage) { *u = usage{u.wall + tick.wall, u.cpu + tick.cpu, u.cycles + tick.cycles} }
		add(&now)
		top := len(model) - 1
		if top >= 0 {
			add(&model[top].self)
		}
		if top < 0 || rng.IntN(2) == 0 {
			s.Push(id+1, 1, now.wall)
			model = append(model, frame{start: now})
			continue
		}
		f := model[top]
		model = model[:top]
		s.Measure(labels.Cycles, now.cycles-f.start.cycles)
		sp := s.Pop(now.wall, now.cpu-f.start.cpu)
		require.Equal(t, f.self, usage{sp.Self, sp.SelfCPU, sp.Values.Self[labels.Cycles]})
		require.Equal(t, now.wall-f.start.wall, sp.Wall)
		require.EqualValues(t, top, sp.Depth)
	}
}
