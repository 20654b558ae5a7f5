package hook_test

import (
	"context"
	"iter"
	"maps"
	"slices"
	"sync"
	"testing"
	"time"

	"github.com/stretchr/testify/assert"

	"github.com/timingview/timingview/internal/eventtest"
	"github.com/timingview/timingview/labels"
	"github.com/timingview/timingview/timing"
)

func onGoroutine(f func()) {
	var wg sync.WaitGroup
	wg.Go(f)
	wg.Wait()
}

func TestAGoroutinesSpansGoUnderTheSpanThatStartedIt(t *testing.T) {
	rec := newDefault(t)
	child := func() { timing.Begin("child").End() }
	for range 3000 {
		s := timing.Begin("Begin")
		onGoroutine(child)
		s = s.Next("through another")
		onGoroutine(func() { onGoroutine(child) })
		s = s.Next("Track")
		onGoroutine(func() {
			track := rec.Track("worker")
			defer track.Close()
			track.Begin("child").End()
		})
		s = s.Next("iterator")
		next, stop := iter.Pull(func(func(int) bool) { child() })
		next()
		stop()
		s.End()

		_, s = timing.Start(timing.NewContext(context.Background(), rec), "Start")
		onGoroutine(child)
		s.End()
		onGoroutine(child)
	}
	got := finish(t, rec)
	assert.Equal(t, []string{
		"Begin", "Begin>child", "Start", "Start>child", "Track", "Track>child", "child",
		"iterator", "iterator>child", "through another", "through another>child",
	}, slices.Sorted(maps.Keys(allocations(got))))
	for _, root := range got.Roots {
		for _, n := range root.Children() {
			assert.EqualValues(t, 3000, n.Flagged(labels.Concurrent), root.Name)
		}
	}
}

func TestASubtreeHasItsGoroutinesSpans(t *testing.T) {
	newDefault(t)
	for range 100 {
		s := timing.Begin("request")
		onGoroutine(func() { timing.Begin("child").End() })
		s.End()
		spans := eventtest.Keep(t, s.Subtree()).Spans
		if assert.Len(t, spans, 2) {
			assert.Equal(t, spans[0].Root, spans[1].Root)
			assert.Equal(t, spans[0].Root, spans[0].Parent+spans[1].Parent, "one is the other's parent")
		}
	}
}

func TestATimersFunctionIsUnderNothing(t *testing.T) {
	rec, done := newDefault(t), make(chan bool)
	s := timing.Begin("arms")
	time.AfterFunc(time.Millisecond, func() {
		timing.Begin("fires").End()
		close(done)
	})
	<-done
	s.End()
	assert.NotNil(t, finish(t, rec).Find("fires"))
}
