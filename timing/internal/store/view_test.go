package store

import (
	"testing"

	"github.com/stretchr/testify/require"

	"github.com/timingview/timingview/labels"
	"github.com/timingview/timingview/timing/internal/wire"
	"github.com/timingview/timingview/timing/tree"
)

type noOwner struct{}

func (noOwner) Vacate(*Segment) {}

// A recorder ends the spans that its program has dropped as ones that are still open.
func TestAViewForgetsASpanThatWasGivenUp(t *testing.T) {
	info := labels.Info{Paths: labels.NewPaths()}
	s, path := New(info.Paths), info.Paths.Child(labels.Root, "dropped")
	var c Chunk
	require.True(t, s.Open(&c, noOwner{}, 256, 256))
	first := s.Reserve(c.Free() / 2)
	v := s.NewView()
	takeAfter := func(events []byte) int64 {
		c.Put(events)
		taken := s.Take(v, func(_ wire.Readings, v *View) { v.Show(&c, first) },
			func(labels.PathID) bool { return false }, func(f *tree.Fold) *tree.Tree { return f.Finish(info) })
		return taken.Find("dropped").Wall
	}

	preamble := wire.Preamble{NextID: first}
	preamble.ID = 1
	begin := wire.Event{Kind: wire.Begin, Numbers: []uint64{uint64(path)}}
	mark := wire.Event{Kind: wire.Mark, Numbers: []uint64{uint64(path)}}
	require.EqualValues(t, 3, takeAfter(mark.Append(begin.Append(preamble.Append(nil), 0), 3)))
	require.Len(t, v.counted, 1)

	giveUp := wire.Event{Kind: wire.EndWith, Numbers: []uint64{uint64(labels.Open), 1, 0}}
	require.EqualValues(t, 4, takeAfter(giveUp.Append(nil, 4)))
	require.Empty(t, v.counted)
}
