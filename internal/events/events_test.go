package events_test

import (
	"cmp"
	"fmt"
	"math/rand/v2"
	"reflect"
	"slices"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/timingview/timingview/internal/events"
	"github.com/timingview/timingview/internal/eventtest"
	"github.com/timingview/timingview/labels"
)

func TestSlowestKeepsTheFirstOfTheLongest(t *testing.T) {
	type item struct{ wall, order int64 }
	rng := rand.New(rand.NewPCG(1, 1))
	for range 300 {
		s := events.Slowest[item]{Limit: rng.IntN(12)}
		all := []item{}
		for i := range rng.Int64N(60) {
			next := item{rng.Int64N(20), i}
			all = append(all, next)
			admitted, kept := s.Admits(next.wall), s.Offer(next.wall, &next)
			require.True(t, kept == nil || admitted && *kept == next)
			if i%7 == 0 {
				s.Sorted()
			}
		}
		slices.SortStableFunc(all, func(a, b item) int { return cmp.Compare(b.wall, a.wall) })
		require.Equal(t, all[:min(len(all), s.Limit)], s.Sorted())
	}
}

func TestCoverCountsOverlapOnce(t *testing.T) {
	var c events.Cover
	c.Begin(10)
	c.Begin(15)
	c.End(20)
	assert.EqualValues(t, 12, c.Until(22))
	c.End(30)
	c.Begin(50)
	c.End(51)
	assert.EqualValues(t, 21, c.Until(99))
}

func TestAForwarderTranslatesTheHeaderOfAnyEvent(t *testing.T) {
	track := new(labels.Track)
	var open events.OpenSpans[struct{}]
	open.Push(&labels.Span{ID: 1, Track: track}, struct{}{})
	var got []labels.Event
	f := events.Forward(events.OnEvent(func(e labels.Event) { got = append(got, e) }),
		func(e labels.Event) labels.PathID { return e.Path - 1 }, &open)
	f.Event(labels.Event{Track: track, Span: 2, Path: 5})
	f.Event(labels.Event{Path: 1})
	f.Event(labels.Event{Time: 3})
	assert.Equal(t, []labels.Event{{Track: track, Span: 1, Path: 4}, {Time: 3}}, got)
}

// A forwarder could not translate an id that is in a detail.
func TestDetailsHoldNoIDs(t *testing.T) {
	ids := []reflect.Type{reflect.TypeFor[labels.PathID](), reflect.TypeFor[labels.SpanID](), reflect.TypeFor[*labels.Track]()}
	for _, d := range []labels.Detail{new(labels.Mark), new(labels.Gauge), new(labels.Note), new(labels.Stats)} {
		for field := range reflect.TypeOf(d).Elem().Fields() {
			assert.NotContains(t, ids, field.Type, "%T.%s", d, field.Name)
		}
	}
}

func TestSubtree(t *testing.T) {
	// run > gc > mark, and a worker under gc whose track comes first.
	log := events.NewLog(labels.Info{})
	paths := log.Info().Paths
	run := paths.Child(labels.Root, "run")
	gc := paths.Child(run, "gc")
	worker := events.Stack{Track: &labels.Track{ID: 2}, Parent: 2, Root: 1}
	log.Begin(worker.Push(9, paths.Child(gc, "scan"), 0))
	log.Event(eventtest.Mark(worker.Track, 9, "inside", 1))
	log.End(worker.Pop(3, 3))
	lost := events.NewLog(log.Info())
	require.NoError(t, log.Replay(lost))
	main := events.Stack{Track: &labels.Track{ID: 1}}
	log.Begin(main.Push(1, run, 0))
	log.Event(eventtest.Mark(main.Track, 1, "outside", 0))
	for id := labels.SpanID(2); id < 6; id += 2 {
		log.Begin(main.Push(id, gc, 0))
		log.Begin(main.Push(id+1, paths.Child(gc, "mark"), 0))
		log.End(main.Pop(5, 5))
		log.End(main.Pop(5, 5))
	}
	log.End(main.Pop(9, 9))

	list := func(src labels.Source) (lines []string) {
		kept := eventtest.Keep(t, src)
		for _, s := range kept.Spans {
			lines = append(lines, fmt.Sprint(src.Info().Paths.Names(s.Path), s.ID, s.Parent, s.Root))
		}
		return append(lines, fmt.Sprint(len(kept.Events), " marks"))
	}
	top := labels.Span{ID: 2, Root: 1, Path: gc}
	assert.Equal(t, []string{"[gc scan] 9 2 2", "[gc mark] 3 2 2", "[gc] 2 0 2", "1 marks"}, list(events.Subtree(log, top)))
	assert.Equal(t, []string{"[gc scan] 9 2 2", "1 marks"}, list(events.Subtree(lost, top)))
	assert.Equal(t, []string{"[run gc scan] 9 2 1", "[run gc mark] 3 2 1", "[run gc] 2 1 1", "1 marks"},
		list(events.SubtreeInPlace(log, top)))
	assert.Equal(t, list(log), list(events.Subtree(log, labels.Span{ID: 1, Root: 1, Path: run})))
}
