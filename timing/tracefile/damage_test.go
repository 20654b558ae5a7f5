package tracefile_test

import (
	"bytes"
	"context"
	"encoding/binary"
	"errors"
	"fmt"
	"hash/crc32"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"testing"

	"github.com/stretchr/testify/require"

	"github.com/timingview/timingview/labels"
	"github.com/timingview/timingview/timing"
	"github.com/timingview/timingview/timing/internal/wire"
	"github.com/timingview/timingview/timing/timingtest"
	"github.com/timingview/timingview/timing/tracefile"
)

// No chunk of a recording holds more spans than a round makes.
const rounds, roundSpans = 6, 8

// recordings returns a small file of each way of making one.
func recordings(t testing.TB) map[string][]byte {
	run := func(rec *timing.Recorder, clock *timingtest.Clock) {
		track := rec.Track("vm")
		track.Begin("root")
		for round := range rounds {
			ctx, request := timing.Start(timing.NewContext(context.Background(), rec), "request")
			for range roundSpans/2 - 1 {
				s := track.Begin(fmt.Sprint("step ", round%3), labels.Int("round", round))
				_, query := timing.Start(ctx, "query")
				clock.Run(300)
				query.Set(labels.Int("rows", round))
				query.End()
				s.Set(labels.Bool("done", true))
				s.End()
			}
			request.End()
			job := rec.WallTrack("job")
			job.Begin("job").End()
			job.Close()
			rec.Events() // seals the chunks
		}
	}
	files := map[string][]byte{}
	clock := timingtest.NewClock()
	rec, err := timing.Create(filepath.Join(t.TempDir(), "trace.bin"), timing.WithClock(clock))
	require.NoError(t, err)
	run(rec, clock)
	crashed, err := os.ReadFile(rec.Path())
	require.NoError(t, err)
	if h, _ := wire.ParseHeader(crashed, 0); h.End > 0 { // elsewhere the file is a stream
		files["crashed"] = crashed[:h.End]
	}
	require.NoError(t, rec.Close())
	files["closed"], err = os.ReadFile(rec.Path())
	require.NoError(t, err)

	var streamed, rewritten bytes.Buffer
	rec = timing.Stream(&streamed, timing.WithClock(clock))
	run(rec, clock)
	require.NoError(t, rec.Close())
	require.NoError(t, tracefile.Write(&rewritten, rec.Events()))
	files["streamed"], files["rewritten"] = streamed.Bytes(), rewritten.Bytes()
	return files
}

// A result is what a file gives.
type result struct {
	counts map[string]int64
	total  int64
	notes  string // but those that follow from the spans
}

func resultOf(t *testing.T, b []byte) result {
	got, _ := fold(t, mustOpen(t, b))
	r := result{counts: map[string]int64{}}
	for n := range got.All() {
		r.total += n.Count
		if path := strings.Join(n.Path(), "/"); !strings.Contains(path, wire.UnknownName) {
			r.counts[path] = n.Count
		}
	}
	for _, n := range got.Notes() {
		if !strings.HasPrefix(n.Text, "spans were") {
			r.notes += n.Text + "\n"
		}
	}
	return r
}

func (r result) requirePartOf(t *testing.T, whole result, at int) {
	t.Helper()
	var named int64
	for path, count := range r.counts {
		require.LessOrEqual(t, count, whole.counts[path], "%s, at %d", path, at)
		named += count
	}
	require.LessOrEqual(t, r.total, whole.total, "at %d", at)
	if named < whole.total {
		require.NotEqual(t, whole.notes, r.notes, "the loss at %d is reported", at)
	}
}

func TestCutAtEveryByte(t *testing.T) {
	files := recordings(t)
	if !thorough {
		files = map[string][]byte{"closed": files["closed"]}
	}
	for name, b := range files {
		t.Run(name, func(t *testing.T) {
			whole, previous := resultOf(t, b), int64(0)
			require.EqualValues(t, rounds*roundSpans+1, whole.total)
			for at := 1; at < wire.HeaderSize; at++ {
				_, err := open(b[:at])
				require.ErrorContains(t, err, "cut inside its header")
			}
			for at := wire.HeaderSize; at < len(b); at++ {
				got := resultOf(t, b[:at])
				got.requirePartOf(t, whole, at)
				require.Contains(t, []int64{0, 1}, got.total-previous, "each span is there from its first event, at %d", at)
				if previous = got.total; at <= len(b)-8 {
					require.Contains(t, got.notes, "missing", "at %d", at)
				}
			}
			require.Equal(t, whole.total, previous)
		})
	}
}

func TestDamagedAtEveryByte(t *testing.T) {
	for name, b := range recordings(t) {
		t.Run(name, func(t *testing.T) {
			whole, stride := resultOf(t, b), 13
			if thorough {
				stride = 1
			}
			for at := len(wire.Magic); at < len(b); at += stride {
				flipped, zeroed := slices.Clone(b), slices.Clone(b)
				flipped[at] ^= 1 << (at % 8)
				clear(zeroed[at:min(at+[]int{4, 40, 400}[at%3], len(b))])
				got := resultOf(t, flipped)
				got.requirePartOf(t, whole, at)
				if name != "rewritten" { // which is one chunk
					require.GreaterOrEqual(t, got.total, whole.total-roundSpans, "only one chunk is lost, at %d", at)
				}
				resultOf(t, zeroed).requirePartOf(t, whole, at)
			}
		})
	}
}

func TestDamagedRing(t *testing.T) {
	b := sample(t, "v1-ring.bin.gz")
	ring := wire.Ring(len(b))
	// Sealing the open chunks gives every event a checksum.
	for at := int(ring.Segment(0)); at < len(b); at += 8 {
		if h, ok := wire.ParseChunk(b[at:], wire.MaxChunk); ok && h.Sum == 0 {
			wire.SealChunk(b[at:], h.Used)
		}
	}
	whole, headerStride, stride := resultOf(t, b), 11, 29_989
	if thorough {
		headerStride, stride = 1, 251
	}
	for at := len(wire.Magic); at < len(b); at++ {
		inHeader := at <= 300 || at%int(ring.Eighth()) < 40 && at < int(ring.Segment(0))
		if at%stride != 0 && (!inHeader || at%headerStride != 0) {
			continue
		}
		b[at] ^= 1 << (at % 8)
		got := resultOf(t, b)
		b[at] ^= 1 << (at % 8)
		got.requirePartOf(t, whole, at)
		require.Greater(t, got.total, whole.total-100, "at most a segment or two are lost, at %d", at)

		stretch := b[at:min(at+[]int{8, 4096, 100_000}[at%3], len(b))]
		kept := slices.Clone(stretch)
		clear(stretch)
		resultOf(t, b).requirePartOf(t, whole, at)
		copy(stretch, kept)
		if at >= wire.HeaderSize {
			got = resultOf(t, b[:at])
			got.requirePartOf(t, whole, at)
			require.Contains(t, got.notes, "missing from the end")
		}
	}
}

func TestOtherFiles(t *testing.T) {
	for _, b := range []string{"", "{}", "go 1.26 trace\x00\x00\x00", strings.Repeat("\x00", 100)} {
		require.False(t, tracefile.Is([]byte(b)))
		_, err := open([]byte(b))
		require.EqualError(t, err, "not a trace.bin")
	}
	newer := sample(t, "v1.bin")
	newer[8] = 3
	binary.LittleEndian.PutUint32(newer[12:], crc32.Update(3, crc32.MakeTable(crc32.Castagnoli), newer[16:56]))
	_, err := open(newer)
	require.EqualError(t, err, "this trace.bin has format version 3, and this release reads up to 2: upgrade timingview")
}

type failingReader struct {
	b     []byte
	reads int
}

var errDisk = errors.New("disk error")

func (r *failingReader) ReadAt(b []byte, offset int64) (int, error) {
	if r.reads--; r.reads < 0 {
		return 0, errDisk
	}
	return bytes.NewReader(r.b).ReadAt(b, offset)
}

func TestReadErrorsAreNotDamage(t *testing.T) {
	for _, name := range []string{"v1.bin", "v1-ring.bin.gz"} {
		b := sample(t, name)
		for reads := 0; ; reads++ {
			r := &failingReader{b, reads}
			f, err := tracefile.Open(r, int64(len(b)))
			if err == nil {
				err = f.Replay(labels.Discard{})
			}
			if r.reads >= 0 {
				require.NoError(t, err)
				break
			}
			require.ErrorIs(t, err, errDisk)
		}
	}
}

func TestFileChangesAfterOpen(t *testing.T) {
	b := sample(t, "v1.bin")
	f := mustOpen(t, b)
	clear(b)
	require.ErrorContains(t, f.Replay(labels.Discard{}), "overwritten while it was being read")
}
