package query

import (
	"runtime"
	"strconv"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/timingview/timingview/internal/caps"
	"github.com/timingview/timingview/internal/events"
	"github.com/timingview/timingview/labels"
)

// frames is a source that holds nothing: one "run" of many "frame" spans, each
// with an "update" and a "draw".
type frames struct {
	paths *labels.Paths
	count int
}

func (f frames) Info() labels.Info { return labels.Info{Paths: f.paths} }

var mainTrack = &labels.Track{Name: "main"}

func (f frames) Replay(sink labels.Sink) error {
	run := f.paths.Child(labels.Root, "run")
	frame := f.paths.Child(run, "frame")
	leaves := [...]labels.PathID{f.paths.Child(frame, "update"), f.paths.Child(frame, "draw")}
	stack := events.Stack{Track: mainTrack}
	var id labels.SpanID
	var now int64
	begin := func(path labels.PathID, level int) {
		id++
		s := stack.Push(id, path, now)
		s.Attrs, _ = s.Attrs.Append(labels.Int("level", level))
		sink.Begin(s)
	}
	begin(run, 0)
	for i := range f.count {
		begin(frame, i%4)
		for _, leaf := range leaves {
			begin(leaf, 0)
			now += int64(10 + i%97)
			sink.End(stack.Pop(now, labels.Unknown))
		}
		sink.End(stack.Pop(now, labels.Unknown))
	}
	sink.End(stack.Pop(now, labels.Unknown))
	return nil
}

var everyFilter = map[string]Options{
	"none":      {},
	"window":    {From: 1000},
	"ignore":    {Ignore: []string{"draw"}, Deduct: true},
	"focus":     {Focus: []string{"frame"}},
	"split":     {Split: map[string]string{"frame": "level"}},
	"by-track":  {ByTrack: true},
	"invert":    {Invert: true},
	"depth":     {Depth: 2},
	"min-share": {MinShare: 0.6},
}

func heapInUse() int64 {
	runtime.GC()
	var m runtime.MemStats
	runtime.ReadMemStats(&m)
	return int64(m.HeapAlloc)
}

func TestMemoryDoesNotFollowSpans(t *testing.T) {
	const count, allowed = 50_000, 200_000
	for name, o := range everyFilter {
		before, ended := heapInUse(), 0
		require.NoError(t, Filter(frames{labels.NewPaths(), count}, o).Replay(events.OnEnd(func(*labels.Span) {
			if ended++; ended == count-100 {
				assert.Less(t, heapInUse()-before, int64(allowed), name)
			}
		})))
	}
	before := heapInUse()
	found, err := Slowest(frames{labels.NewPaths(), count}, "run", 1)
	require.NoError(t, err)
	assert.EqualValues(t, count, fold(t, found[0]).Find("run", "frame", "draw").Count)
	assert.Less(t, heapInUse()-before, int64(allowed))
	runtime.KeepAlive(found)
}

func TestInvertPastTheCapOnPathsLosesNoTime(t *testing.T) {
	log := events.NewLog(labels.Info{})
	path := labels.Root
	for i := range 100 {
		path = log.Info().Paths.Child(path, strconv.Itoa(i))
		log.Event(events.Totals(path, &labels.Stats{Count: 1, Self: 1}))
	}
	src := Filter(log, Options{Invert: true})
	src.Info().Paths.Limit(500, caps.MaxNameBytes)
	inverted := fold(t, src)
	require.Len(t, inverted.Roots, 100)
	var self int64
	for n := range inverted.All() {
		self += n.Self
		assert.EqualValues(t, 1, n.Wall)
	}
	assert.EqualValues(t, 100, self)
}

// BenchmarkFilter folds 3 M spans. Compare each filter with "none".
func BenchmarkFilter(b *testing.B) {
	for name, o := range everyFilter {
		b.Run(name, func(b *testing.B) {
			for b.Loop() {
				fold(b, Filter(frames{labels.NewPaths(), 1_000_000}, o))
			}
		})
	}
}
