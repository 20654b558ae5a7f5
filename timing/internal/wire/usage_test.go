package wire

import (
	"fmt"
	"math"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/timingview/timingview/internal/events"
	"github.com/timingview/timingview/labels"
)

// A measuredChunk builds a chunk of a track with CPU time and allocations. Each of
// its events takes 10 ns, but for those that go with the next.
type measuredChunk []byte

func newMeasuredChunk(p Preamble) measuredChunk {
	p.ID, p.HasCPU, p.HasAllocations = 1, true, true
	return p.Append(nil)
}

func (c measuredChunk) then(kind EventKind, numbers ...uint64) measuredChunk {
	return (&Event{Kind: kind, Numbers: numbers}).Append(c, 10)
}

func (c measuredChunk) with(kind EventKind, numbers ...uint64) measuredChunk {
	return AppendNumbers(c, kind, numbers...)
}

// threePaths returns a table in which the ids up to 3 are paths.
func threePaths() *labels.Paths {
	paths := labels.NewPaths()
	paths.Child(paths.Child(paths.Child(labels.Root, "a"), "b"), "c")
	return paths
}

// ends collects "ID<PARENT SELFCPU/CPU SELFALLOCS/ALLOCS SELFBYTES/BYTES".
func ends(into *[]string) labels.Sink {
	return events.OnEnd(func(s *labels.Span) {
		line := fmt.Sprintf("%d<%d %d/%d", s.ID, s.Parent, s.SelfCPU, s.CPU)
		if v := s.Values; v != nil {
			line += fmt.Sprintf(" %d/%d %d/%d",
				v.Self[labels.Allocs], v.Total[labels.Allocs], v.Self[labels.AllocBytes], v.Total[labels.AllocBytes])
		}
		*into = append(*into, line)
	})
}

func TestAllocationsOnAStackGoOnFromACheckpoint(t *testing.T) {
	first := newMeasuredChunk(Preamble{NextID: 1}).
		then(Begin, 1).with(Allocated, 1, 8).then(Begin, 2).with(Allocated, 2, 300).then(End)
	second := newMeasuredChunk(Preamble{Chunk: 1, Begun: 2, NextID: 3, Wall: 30, Depth: 1}).
		with(Allocated, 4, 32).then(End).
		with(Under, 77, 70).then(Begin, 3).with(Allocated, 1, 8).with(Unmeasured).then(End)

	var got []string
	paths := threePaths()
	d := NewDecoder(paths)
	require.True(t, d.Decode(KindEvents, first, false, ends(&got)))
	var checkpoint []byte
	w := NewRecords(paths, func(payload []byte) { checkpoint = append(checkpoint, payload...) })
	w.State(d, math.MaxInt)
	w.EndChunk()
	d = NewDecoder(paths)
	require.True(t, d.Decode(KindRecords, checkpoint, false, ends(&got)))
	require.True(t, d.Decode(KindEvents, second, false, ends(&got)))
	assert.Equal(t, []string{"2<1 10/10 2/2 300/300", "1<0 20/30 5/7 40/340", "3<77 -1/-1"}, got)
}

func TestAllocationsOverLostChunksAreUnknown(t *testing.T) {
	p := Preamble{Chunk: 5, Begun: 9, NextID: 10, Wall: 100, Depth: 1}
	p.Restated[0] = Frame{ID: 1, Path: 1}
	var got []string
	chunk := newMeasuredChunk(p).then(Begin, 2).then(End).then(End)
	require.True(t, NewDecoder(threePaths()).Decode(KindEvents, chunk, false, ends(&got)))
	assert.Equal(t, []string{"10<1 10/10 0/0 0/0", "1<0 120/130"}, got)
}

func TestUsageOnALooseTrack(t *testing.T) {
	p := Preamble{NextID: 1}
	p.Loose = true
	chunk := newMeasuredChunk(p).then(SlotBegin, 0, 1, LinkNone).
		then(SlotBegin, 1, 2, FirstSlot).with(OffCPU, 4).with(Allocated, 1, 8).then(SlotEnd, 1).
		then(SlotBegin, 1, 2, FirstSlot).with(Allocated, 50, 400).with(Apart).then(SlotEnd, 1).
		then(SlotBegin, 1, 2, FirstSlot).with(Unmeasured).then(SlotEnd, 1).
		with(OffCPU, 30).with(Allocated, 3, 24).then(SlotEnd, 0).
		then(SlotBegin, 0, 1, LinkNone).then(TrackEnd)
	var got []string
	require.True(t, NewDecoder(threePaths()).Decode(KindEvents, chunk, false, ends(&got)))
	assert.Equal(t, []string{
		"2<1 6/6 1/1 8/8", "3<1 10/10 50/50 400/400", "4<1 -1/-1", "1<0 34/40 2/3 16/24", "5<0 -1/-1",
	}, got)
}

func TestAPartialNameIsMarkedUnderEveryParent(t *testing.T) {
	paths := threePaths()
	paths.Child(labels.Root, "b")
	records := AppendPartial(nil, 2)
	for id := range labels.PathID(4) {
		records = AppendPath(records, paths, id+1)
	}
	table := NewTable(Version)
	require.True(t, table.Decode(records))
	table.MarkPartial()
	assert.Equal(t, []string{"a", "b (partial)", "c"}, table.Info.Paths.Names(table.ids[3]))
	assert.Equal(t, []string{"b (partial)"}, table.Info.Paths.Names(table.ids[4]))
}
