package tracefile_test

import (
	"bytes"
	"fmt"
	"math/rand/v2"
	"slices"
	"strings"
	"testing"
	"time"

	"github.com/stretchr/testify/require"

	"github.com/timingview/timingview/internal/events"
	"github.com/timingview/timingview/internal/eventtest"
	"github.com/timingview/timingview/labels"
	"github.com/timingview/timingview/timing/internal/wire"
	"github.com/timingview/timingview/timing/tracefile"
)

// randomSource sets every field of every kind of event, over several chunks.
func randomSource(seed uint64) *events.Log {
	r := rand.New(rand.NewPCG(seed, 0))
	size := func() int64 { return r.Int64N(1 << r.IntN(50)) }
	signed := func() int64 { return size() * int64(1-2*r.IntN(2)) }
	log := events.NewLog(labels.Info{
		ID: [16]byte{byte(seed), 15: 9}, Start: time.Unix(size()%1e9, 1), Program: "tool", PID: 77,
		WallClock: "sundial", CPUClock: "hourglass", State: labels.Closed, SpanCost: 3, LongSpanCost: 4,
	})
	paths := log.Info().Paths
	tracks := []*labels.Track{{ID: 1, Name: "main", Thread: -5}, {ID: 1 << 63, Name: "\xff"}, {ID: 0, Loose: true}}
	stacks := make([][]*labels.Span, len(tracks))
	end := func(track, index int) {
		s := stacks[track][index]
		stacks[track] = slices.Delete(stacks[track], index, index+1)
		s.Wall, s.Self, s.CPU, s.SelfCPU, s.Iterations = size(), size(), size()-1, size()-1, size()
		s.Goroutine, s.Flags = uint64(size()), s.Flags|labels.Flags(r.IntN(4))
		if r.IntN(2) == 0 {
			s.Values = new(labels.Values)
			for range 1 + r.IntN(30) {
				s.Values.Set(labels.Cycles+labels.Metric(r.IntN(18)), size(), size())
			}
		}
		log.End(s)
		var stats labels.Stats
		stats.Add(s)
		for range r.IntN(3) * r.IntN(3) * 200 {
			stats.Add(&labels.Span{Wall: size(), Iterations: 1 + r.Int64N(3)})
		}
		if r.IntN(20) == 0 && stats.PerIteration.Iterations > 0 {
			stats.SetHistogram(nil)
		}
		log.Event(events.Totals(s.Path, &stats))
	}
	for range 1500 {
		track := r.IntN(len(tracks))
		stack := stacks[track]
		name := fmt.Sprint(r.IntN(40), strings.Repeat("n", r.IntN(200)/199*40_000))
		path := paths.Child(labels.PathID(r.IntN(min(paths.Len(), 10))), name)
		switch n := r.IntN(10); {
		case n < 4:
			s := &labels.Span{
				ID: labels.SpanID(r.Uint64()), Parent: labels.SpanID(size()), Root: labels.SpanID(size()),
				Track: tracks[track], Path: path, Depth: int32(len(stack)), Start: signed(),
				Flags: labels.Flags(r.IntN(16) << 2 &^ int(labels.Within)),
			}
			for range r.IntN(4) {
				s.Attrs, _ = s.Attrs.Append(labels.String("s", strings.Repeat("x", r.IntN(4000))), labels.Float("f", r.Float64()))
			}
			log.Begin(s)
			stacks[track] = append(stack, s)
		case n < 8 && len(stack) > 0 && tracks[track].Loose:
			end(track, r.IntN(len(stack)))
		case n < 8 && len(stack) > 0:
			end(track, len(stack)-1)
		default:
			log.Event(eventtest.Mark(tracks[track], labels.SpanID(size()), paths.Name(path), signed()))
			log.Event(events.Gauge("gauge", signed(), signed()))
			log.Event(events.Note(labels.Note{Text: "note", Name: fmt.Sprint(n), Count: size()}))
		}
	}
	for track := range tracks {
		for len(stacks[track]) > 0 {
			end(track, len(stacks[track])-1)
		}
	}
	return log
}

func write(t *testing.T, src labels.Source) []byte {
	var b bytes.Buffer
	require.NoError(t, tracefile.Write(&b, src))
	return b.Bytes()
}

func TestWriteKeepsEveryField(t *testing.T) {
	seeds := uint64(1)
	if thorough {
		seeds = 4
	}
	for seed := range seeds {
		src := randomSource(seed)
		f := mustOpen(t, write(t, src))
		require.Equal(t, list(t, src), list(t, f))
		info := f.Info()
		info.Paths, info.Format = src.Info().Paths, ""
		require.Equal(t, src.Info(), info)

		want, _ := fold(t, src)
		got, _ := fold(t, f)
		nodes := slices.Collect(got.All())
		for i, n := range slices.Collect(want.All()) {
			a, b := n.Stats, nodes[i].Stats
			require.Equal(t, eventtest.Histogram(&a), eventtest.Histogram(&b))
			require.Equal(t, eventtest.SumsOf(&a), eventtest.SumsOf(&b))
		}
	}
}

func TestLostRecordsLeaveTracksNested(t *testing.T) {
	b := write(t, randomSource(1))
	_, whole := fold(t, mustOpen(t, b))
	stride := 7 * wire.MaxChunk
	if thorough {
		stride = wire.MaxChunk
	}
	for at := wire.MaxChunk; at < len(b)-wire.MaxChunk; at += stride {
		b[at]++
		got, spans := fold(t, mustOpen(t, b))
		b[at]--
		require.Contains(t, got.Notes()[0].Text, "damaged")
		require.Greater(t, spans, whole/2)
	}
}

func TestWriteReportsErrors(t *testing.T) {
	b := sample(t, "v1.bin")
	f := mustOpen(t, b)
	require.ErrorIs(t, tracefile.Write(fullDisk{}, f), errDisk)
	clear(b)
	require.ErrorContains(t, tracefile.Write(new(bytes.Buffer), f), "overwritten")
}

type fullDisk struct{}

func (fullDisk) Write([]byte) (int, error) { return 0, errDisk }
