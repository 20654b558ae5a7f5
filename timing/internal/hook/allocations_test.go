package hook_test

import (
	"context"
	"fmt"
	"runtime"
	"runtime/debug"
	"strconv"
	"sync/atomic"
	"testing"
	"time"

	"github.com/stretchr/testify/assert"

	"github.com/timingview/timingview/labels"
	"github.com/timingview/timingview/timing"
)

// stillCollector keeps the collector from allocating for itself on a test's goroutine.
func stillCollector(t *testing.T) {
	was := debug.SetGCPercent(-1)
	t.Cleanup(func() { debug.SetGCPercent(was) })
}

// Enough rounds for the direct path, new chunks and a ring that comes round.
func TestEveryKindOfSpanHasItsAllocations(t *testing.T) {
	for name, opts := range map[string][]timing.Option{"file": nil, "ring": {timing.WithRing(1 << 20)}} {
		t.Run(name, func(t *testing.T) {
			const rounds = 20_000
			stillCollector(t)
			rec := newDefault(t, opts...)
			ctx := timing.NewContext(context.Background(), rec)
			nest := func(outer timing.Span, inner func() timing.Span) {
				allocate(1)
				s := inner()
				allocate(2)
				s.End()
				allocate(4)
				outer.End()
				allocate(1)
			}
			whole := timing.Begin("whole")
			for range rounds {
				nest(timing.Begin("Begin"), func() timing.Span { return timing.Begin("inner", labels.Int("n", 1)) })
			}
			whole.End()
			track := rec.WallTrack("track")
			for range rounds {
				nest(track.Begin("Track"), func() timing.Span { return track.Begin("first").Next("next") })
				inner, outer := timing.Start(ctx, "Start")
				nest(outer, func() timing.Span { _, s := timing.Start(inner, "inner"); return s })
				_, outer = timing.Start(ctx, "mixed")
				nest(outer, func() timing.Span { return timing.Begin("inner") })
				nest(timing.Time("Time"), func() timing.Span { return timing.Span{} })
			}

			each := func(self, total int) string {
				return fmt.Sprintf("%d/%d %d/%d", rounds*self, rounds*total, 64*rounds*self, 64*rounds*total)
			}
			assert.Equal(t, map[string]string{
				"whole": each(1, 8), "whole>Begin": each(5, 7), "whole>Begin>inner": each(2, 2),
				"Track": each(5, 7), "Track>first": each(0, 0), "Track>next": each(2, 2),
				"Start": each(5, 7), "Start>inner": each(2, 2),
				"mixed": each(5, 7), "mixed>inner": each(2, 2),
				"Time": each(7, 7),
			}, allocations(finish(t, rec)))
		})
	}
}

var kept atomic.Pointer[any]

func TestAllocationsAreWhatBenchmemCounts(t *testing.T) {
	stillCollector(t)
	rec := newDefault(t)
	work := func() {
		table := map[int]string{}
		var list []*int16
		for i := range 5000 {
			table[i] = strconv.Itoa(i)
			list = append(list, new(int16(i)))
		}
		kept.Store(new(any([]any{table, list, make([]byte, 100_000)})))
	}
	// The whole process's counts are those of -benchmem. Other goroutines add to them now and then.
	for try := range 20 {
		var before, after runtime.MemStats
		name := strconv.Itoa(try)
		s := timing.Begin(name)
		runtime.ReadMemStats(&before)
		work()
		runtime.ReadMemStats(&after)
		s.End()
		n := rec.Snapshot().Find(name)
		if n.Measure(labels.Allocs).Total.Low == after.Mallocs-before.Mallocs {
			assert.Equal(t, after.TotalAlloc-before.TotalAlloc, n.Measure(labels.AllocBytes).Total.Low)
			return
		}
	}
	t.Error("the counts never agreed")
}

func TestTheRecordersOwnAllocationsAreLeftOut(t *testing.T) {
	stillCollector(t)
	rec := newDefault(t, timing.WithSlowest("0", 3), timing.WithBudget("late", 0, func(labels.Source) { allocate(3) }))
	var names []string
	for i := range 5000 {
		names = append(names, strconv.Itoa(i))
	}
	outer := timing.Begin("outer")
	for _, name := range names {
		timing.Begin(name, labels.String("name", name)).End()
	}
	rec.Snapshot()
	rec.Track("another").Close()
	late := timing.Begin("late")
	for start := time.Now(); time.Since(start) < time.Microsecond; { //nolint:revive // spinning is the point
	}
	late.End()
	outer.End()
	assert.Equal(t, "3/3 192/192", allocations(finish(t, rec))["outer"], "the callback is the program's")
}

func TestCoroutinesKeepTheirAllocationsApart(t *testing.T) {
	stillCollector(t)
	rec := newDefault(t)
	track := rec.Track("vm")
	vm := track.Begin("vm")
	co := track.Coroutine("co")
	track.Switch(co)
	s := track.Begin("co")
	for range 100 {
		allocate(1)
		track.Switch(nil)
		allocate(2)
		track.Switch(co)
	}
	s.End()
	track.Switch(nil)
	vm.End()
	assert.Equal(t, map[string]string{"vm": "200/200 12800/12800", "vm>co": "100/100 6400/6400"}, allocations(finish(t, rec)))
}

// A helper runs functions on a goroutine of its own, and allocates nothing for that.
type helper struct{ job atomic.Pointer[func()] }

func newHelper(t *testing.T) *helper {
	h, ctx := new(helper), t.Context()
	go func() {
		for ctx.Err() == nil {
			if job := h.job.Load(); job != nil {
				(*job)()
				h.job.Store(nil)
			}
			runtime.Gosched()
		}
	}()
	return h
}

func (h *helper) run(job *func()) {
	for h.job.Store(job); h.job.Load() != nil; {
		runtime.Gosched()
	}
}

func TestSpansAcrossGoroutines(t *testing.T) {
	stillCollector(t)
	rec, other := newDefault(t), newHelper(t)
	track := rec.Track("shared")
	var ctx context.Context
	var handedOver timing.Span
	visit := func() {
		allocate(100)
		s := track.Begin("visitor")
		allocate(2)
		s.End()
	}
	work := func() {
		_, s := timing.Start(ctx, "worker")
		allocate(2)
		s.End()
	}
	end := func() { handedOver.End() }
	jobs := []*func(){&visit, &work, &end}

	s := track.Begin("host")
	allocate(1)
	other.run(jobs[0])
	allocate(4)
	s.End()

	ctx, s = timing.Start(timing.NewContext(context.Background(), rec), "request")
	allocate(1)
	other.run(jobs[1])
	s.End()

	handedOver = track.Begin("handed over on a track")
	other.run(jobs[2])
	handedOver = timing.Time("handed over in a lane")
	other.run(jobs[2])

	got := finish(t, rec)
	assert.Equal(t, map[string]string{
		"host": "5/7 320/448", "host>visitor": "2/2 128/128",
		"request": "1/1 64/64", "request>worker": "2/2 128/128",
		"handed over on a track": "-", "handed over in a lane": "-",
	}, allocations(got))
	assert.EqualValues(t, labels.Unknown, got.Find("handed over on a track").CPU)
	assert.EqualValues(t, labels.Unknown, got.Find("handed over in a lane").CPU)
}

func TestTakeCountsAnOpenSpansAllocationsOnce(t *testing.T) {
	stillCollector(t)
	view := newDefault(t).View()
	s := timing.Begin("long")
	allocate(1)
	timing.Begin("step").End()
	first := view.Take()
	allocate(2)
	s.End()
	second := view.Take()
	assert.Equal(t, "1/1 64/64", allocations(first)["long"])
	assert.Equal(t, "2/2 128/128", allocations(second)["long"])
}
