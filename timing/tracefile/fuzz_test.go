package tracefile_test

import (
	"bytes"
	"encoding/binary"
	"hash/crc32"
	"io"
	"math"
	"math/rand/v2"
	"runtime"
	"slices"
	"testing"

	"github.com/stretchr/testify/require"

	"github.com/timingview/timingview/labels"
	"github.com/timingview/timingview/timing/internal/wire"
)

// byTime has a file merge its tracks, as it does for the scheduler's split.
type byTime struct{ labels.Source }

func (s byTime) Replay(sink labels.Sink) error { return s.Source.Replay(inOrder{sink}) }

type inOrder struct{ labels.Sink }

func (inOrder) SpansMissing(int64) {}

// readHostile holds any file to the rules, in memory that follows its size.
func readHostile(t *testing.T, b []byte) {
	var before, after runtime.MemStats
	runtime.ReadMemStats(&before)
	f, err := open(b)
	if err != nil {
		require.NotContains(t, err.Error(), "\n")
		return
	}
	got, spans := fold(t, f)
	require.LessOrEqual(t, spans, len(b))
	got.Notes()
	foldWith(t, 3, b)
	fold(t, byTime{f})
	if r := f.Scheduler(); r != nil {
		_, err := io.Copy(io.Discard, r)
		require.NoError(t, err)
	}
	runtime.ReadMemStats(&after)
	require.Less(t, after.TotalAlloc-before.TotalAlloc, uint64(64<<20+2000*len(b)))
	if len(b) < 4000 {
		require.Equal(t, list(t, f), list(t, f))
	}
}

func FuzzOpen(f *testing.F) {
	f.Add(sample(f, "v1.bin"))
	f.Add(wire.Header{Ring: wire.MinRing, End: 1 << 40}.Append(nil))
	for _, b := range recordings(f) {
		f.Add(b)
	}
	f.Fuzz(readHostile)
}

// separator parts the chunks of FuzzChunks, each of which starts with its kind.
var separator = []byte("\xff|")

func chunkSeeds(t testing.TB) (seeds [][]byte) {
	files := recordings(t)
	for _, b := range [][]byte{sample(t, "v1.bin"), files["streamed"], files["rewritten"]} {
		header, err := wire.ParseHeader(b, 0)
		require.NoError(t, err)
		chunks := [][]byte{{byte(header.Version)}}
		for b = b[header.Size():]; len(b) > 0; {
			h, ok := wire.ParseChunk(b, wire.MaxChunk)
			require.True(t, ok)
			chunks = append(chunks, append([]byte{byte(h.Kind)}, b[wire.ChunkHeaderSize:][:h.Used]...))
			b = b[h.Capacity:]
		}
		seeds = append(seeds, bytes.Join(chunks, separator))
	}
	return seeds
}

// sealed gives its input the checksums that keep FuzzOpen from the decoders. If its
// first byte is 1, it is of that version.
func sealed(input []byte) []byte {
	b := wire.Header{}.Append(nil)
	if bytes.HasPrefix(input, []byte{1}) {
		b = b[:wire.Header{Version: 1}.Size()]
		b[8] = 1
		binary.LittleEndian.PutUint32(b[12:], crc32.Update(1, crc32.MakeTable(crc32.Castagnoli), b[16:wire.EndOffset]))
	}
	for chunk := range bytes.SplitSeq(input, separator) {
		if len(chunk) > 0 {
			b = wire.AppendChunk(b, wire.Kind(chunk[0]), chunk[1:])
		}
	}
	return b
}

func FuzzChunks(f *testing.F) {
	for _, seed := range chunkSeeds(f) {
		f.Add(seed)
	}
	f.Fuzz(func(t *testing.T, input []byte) { readHostile(t, sealed(input)) })
}

func TestMutatedChunksKeepTheRules(t *testing.T) {
	r, seeds := rand.New(rand.NewPCG(1, 1)), chunkSeeds(t)
	tries := 1000
	if thorough {
		tries = 100_000
	}
	for try := range tries {
		b := slices.Clone(seeds[r.IntN(len(seeds))])
		for range 1 + r.IntN(6) {
			at := r.IntN(len(b))
			switch from := r.IntN(len(b)); r.IntN(4) {
			case 0:
				b = slices.Insert(b, at, slices.Clone(b[from:min(from+r.IntN(200), len(b))])...)
			case 1:
				b = slices.Replace(b, at, at+1, wire.AppendUints(nil, math.MaxUint64>>r.IntN(64))...)
			default:
				b[at] = byte(r.IntN(24))
			}
		}
		fold(t, mustOpen(t, sealed(b)))
		if try%10 == 0 {
			foldWith(t, 3, sealed(b))
			fold(t, byTime{mustOpen(t, sealed(b))})
		}
	}
}

func TestFarSlotsTakeNoMemory(t *testing.T) {
	b := wire.Header{}.Append(nil)
	for id := range uint64(2000) {
		p := wire.Preamble{Begun: 1 << 30, NextID: labels.SpanID(id + 1)}
		p.ID, p.Loose = id, true
		b = wire.AppendChunk(b, wire.KindEvents, wire.AppendNumbers(p.Append(nil), wire.SlotBegin, wire.MaxSlots-1, 1, 0))
	}
	readHostile(t, b)
	_, spans := fold(t, mustOpen(t, b))
	require.Equal(t, 2000, spans)
}
