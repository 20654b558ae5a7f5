package store

import (
	"os"
	"path/filepath"
	"testing"

	"github.com/stretchr/testify/require"

	"github.com/timingview/timingview/internal/eventtest"
	"github.com/timingview/timingview/labels"
	"github.com/timingview/timingview/timing/internal/wire"
	"github.com/timingview/timingview/timing/tracefile"
)

type idleOwner struct{}

func (idleOwner) Vacate(*Segment) {}

// This is the file of a system that cannot map one, whatever the test runs on.
func TestAStreamedFileKeepsToItsCap(t *testing.T) {
	const chunks, spansPerChunk = 400, 10_000
	f, err := os.Create(filepath.Join(t.TempDir(), "trace.bin"))
	require.NoError(t, err)
	info := labels.Info{Paths: labels.NewPaths()}
	run := info.Paths.Child(labels.Root, "run")
	step := wire.Event{Kind: wire.Begin, Numbers: []uint64{uint64(info.Paths.Child(run, "step"))}}
	s := newStream(f, info, &streamedFile{File: f, regular: true, quota: newQuota(f, Limits{Cap: new(int64(minCap))})})

	// A root span, and steps of 10 ns under it.
	p := wire.Preamble{NextID: 2, Begun: 1, Depth: 1}
	p.Restated[0] = wire.Frame{ID: 1, Path: run}
	for i := range chunks {
		b := p.Append(nil)
		for range spansPerChunk {
			b = (&wire.Event{Kind: wire.End}).Append(step.Append(b, 0), 10)
		}
		if i == chunks-1 {
			b = wire.AppendNumbers(wire.AppendNumbers(b, wire.End), wire.TrackEnd)
		}
		var c Chunk
		for !s.Open(&c, idleOwner{}, len(b), len(b)) {
			s.MakeRoom()
		}
		require.True(t, c.Put(b))
		s.Seal(&c, Index{}, false)
		p.Chunk, p.Begun, p.NextID, p.Wall = p.Chunk+1, p.Begun+spansPerChunk, p.NextID+spansPerChunk, p.Wall+10*spansPerChunk
	}
	s.Close()
	require.NoError(t, s.Err())

	f, err = os.Open(f.Name())
	require.NoError(t, err)
	defer f.Close()
	stat, err := f.Stat()
	require.NoError(t, err)
	require.InDelta(t, minCap*7/8, stat.Size(), minCap/8)
	file, err := tracefile.Open(f, stat.Size())
	require.NoError(t, err)
	got := eventtest.Fold(t, file)
	const spans = chunks * spansPerChunk
	require.Equal(t, [...]int64{1, 10 * spans}, [...]int64{got.Find("run").Count, got.Find("run").Wall})
	require.Equal(t, [...]int64{spans, 10 * spans}, [...]int64{got.Find("run", "step").Count, got.Find("run", "step").Wall})
	require.Len(t, got.Notes(), 1)
	require.Contains(t, got.Notes()[0].Text, "its cap of 2 MiB: single spans are missing from 6ms on")
}
