package input_test

import (
	"archive/zip"
	"bytes"
	"compress/gzip"
	"context"
	"errors"
	"fmt"
	"io"
	"io/fs"
	"os"
	"path/filepath"
	"runtime/pprof"
	"runtime/trace"
	"strings"
	"testing"

	"github.com/klauspost/compress/zstd"
	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
	"google.golang.org/protobuf/encoding/protowire"

	"github.com/timingview/timingview/labels"
	"github.com/timingview/timingview/timing"
	"github.com/timingview/timingview/timing/input"
	"github.com/timingview/timingview/timing/timingtest"
	"github.com/timingview/timingview/timing/tree"
)

const chromeJSON = `[{"ph":"X","name":"work","ts":1,"dur":2}]`

// samples returns a trace in each format. Each has one span named work.
func samples(t *testing.T) map[string][]byte {
	var execution bytes.Buffer
	require.NoError(t, trace.Start(&execution))
	trace.StartRegion(context.Background(), "work").End()
	trace.Stop()
	recording := record(t, func(rec *timing.Recorder, _ *timingtest.Clock) {
		track := rec.WallTrack("main")
		track.Begin("work").End()
		track.Close()
	})
	return map[string][]byte{"Chrome": []byte(chromeJSON), "Go": execution.Bytes(), "trace.bin": recording}
}

func packZstd(t *testing.T, data []byte) []byte {
	w, err := zstd.NewWriter(nil)
	require.NoError(t, err)
	return w.EncodeAll(data, nil)
}

// packZip makes an archive of files that are named by their place: 0, 1 and so on.
func packZip(t *testing.T, files ...[]byte) []byte {
	var packed bytes.Buffer
	w := zip.NewWriter(&packed)
	for i, data := range files {
		member, err := w.Create(fmt.Sprint(i))
		require.NoError(t, err)
		_, err = member.Write(data)
		require.NoError(t, err)
	}
	require.NoError(t, w.Close())
	return packed.Bytes()
}

func pack(t *testing.T, data []byte) []byte {
	var packed bytes.Buffer
	w := gzip.NewWriter(&packed)
	_, err := w.Write(data)
	require.NoError(t, errors.Join(err, w.Close()))
	return packed.Bytes()
}

// save writes a file whose name tells nothing.
func save(t *testing.T, data []byte) string {
	path := filepath.Join(t.TempDir(), "input.dat")
	require.NoError(t, os.WriteFile(path, data, 0o600))
	return path
}

func fold(t *testing.T, name string, o input.Options) *tree.Tree {
	t.Helper()
	f, err := input.Open(name, o)
	require.NoError(t, err)
	defer func() { assert.NoError(t, errors.Join(f.Close(), f.Close())) }()
	first, err := tree.Of(f)
	require.NoError(t, err)
	second, err := tree.Of(f)
	require.NoError(t, err)
	require.Equal(t, first.Flat(), second.Flat())
	return first
}

func assertWork(t *testing.T, folded *tree.Tree) {
	t.Helper()
	require.NotNil(t, folded.Find("work"))
	assert.Equal(t, int64(1), folded.Find("work").Count)
}

func TestEveryFormatEveryWay(t *testing.T) {
	for format, plain := range samples(t) {
		id := fold(t, save(t, plain), input.Options{}).Info.ID
		half := len(plain) / 2
		for packing, data := range map[string][]byte{
			"plain": plain, "gzip": pack(t, plain), "two members": append(pack(t, plain[:half]), pack(t, plain[half:])...),
			"zstd": packZstd(t, plain), "two frames": append(packZstd(t, plain[:half]), packZstd(t, plain[half:])...),
			"zip":         packZip(t, []byte("read me"), nil, plain, []byte(`[{"id":1}]`), pack(t, []byte("{{page}}"))),
			"gzip in zip": pack(t, packZip(t, pack(t, plain))),
		} {
			t.Run(format+"/"+packing, func(t *testing.T) {
				for _, name := range []string{save(t, data), "-", serve(t, "/a.out", data) + "/a.out"} {
					folded := fold(t, name, input.Options{Stdin: bytes.NewReader(data)})
					assertWork(t, folded)
					assert.Contains(t, folded.Info.Format, format)
					assert.Equal(t, id, folded.Info.ID)
				}
			})
		}
	}
}

func TestRefusals(t *testing.T) {
	damaged := pack(t, []byte(chromeJSON))
	damaged[len(damaged)-6]++
	bomb := append(pack(t, []byte("[")), bytes.Repeat(pack(t, bytes.Repeat([]byte(" "), 1<<20)), 4096)...)
	for want, name := range map[string]string{
		"it is empty":                         save(t, nil),
		"is empty":                            save(t, pack(t, nil)),
		"this is a folder":                    t.TempDir(),
		"not a trace: expected":               save(t, []byte("name,count\n")),
		"not a trace: the JSON":               save(t, []byte(`{"name":"package"}`)),
		"unpacks to over 200 times":           save(t, bomb),
		"it unpacks to over 200 times":        save(t, bytes.Repeat(packZstd(t, bytes.Repeat([]byte(" "), 1<<20)), 4096)),
		`"1" in it: it unpacks to over`:       save(t, packZip(t, nil, bomb)),
		"packed more than 4 times":            save(t, pack(t, pack(t, pack(t, pack(t, pack(t, []byte(chromeJSON))))))),
		`several traces, such as "0" and "2"`: save(t, packZip(t, []byte(chromeJSON), nil, []byte(chromeJSON))),
		"not a trace: no file in the zip":     save(t, packZip(t, []byte("read me"))),
		"the zip is cut short":                save(t, packZip(t, []byte(chromeJSON))[:60]),
		"cut short before any":                save(t, damaged[:5]),
		"invalid checksum":                    save(t, damaged),
		"JSON is nested more than 10000":      save(t, []byte(`{"traceEvents":`+strings.Repeat("[", 1e6))),
		"spans are nested more than 5000":     save(t, []byte("["+strings.Repeat(`{"ph":"B","ts":1},`, 60_000))),
	} {
		_, err := input.Open(name, input.Options{})
		require.ErrorContains(t, err, want)
		assert.True(t, strings.HasPrefix(err.Error(), name+": "), err)
		assert.NotContains(t, err.Error(), "\n")
		assert.Equal(t, strings.HasPrefix(want, "not a trace"), errors.Is(err, input.ErrNoTrace), want)
	}

	missing := filepath.Join(t.TempDir(), "missing")
	_, err := input.Open(missing, input.Options{})
	assert.ErrorIs(t, err, fs.ErrNotExist)
	assert.Equal(t, 1, strings.Count(err.Error(), missing))

	_, err = input.Open("-", input.Options{Stdin: strings.NewReader("")})
	assert.EqualError(t, err, "standard input: it is empty")
}

func TestForeignFormatsAreNamed(t *testing.T) {
	var heap, cpu bytes.Buffer
	require.NoError(t, pprof.Lookup("heap").WriteTo(&heap, 0))
	require.NoError(t, pprof.StartCPUProfile(&cpu))
	pprof.StopCPUProfile()
	message := func(number protowire.Number, value string) string {
		return string(protowire.AppendString(protowire.AppendTag(nil, number, protowire.BytesType), value))
	}
	packet := func(size int) string { return message(1, "\x40\x01"+message(11, strings.Repeat("x", size-4))) }
	for _, test := range []struct{ data, want string }{
		{heap.String(), "a pprof profile"},
		{cpu.String(), "a pprof profile"},
		{strings.Repeat(packet(20), 100), "traceconv json"},
		{packet(5000), "traceconv json"},
		{packet('[') + packet(20), "traceconv json"}, // it starts like JSON after a line break
		{message(1, message(1, message(1, message(1, "service.name")+"\x12\x00"))), "OTLP protobuf"},
		{strings.Repeat(`{"resourceSpans":[]}`+"\n", 3), "OTLP JSON"},
		{`{"data":[{"traceID":"a1","spans":[]}]}`, "Jaeger JSON"},
		{`{"nodes":[{"id":1,"callFrame":{}}],"samples":[1,1]}`, ".cpuprofile"},
		{strings.Repeat("\x00", 257) + "ustar", "a tar archive"},
		{"\nSome words about \"resourceSpans\".\n", "expected a trace.bin"},
	} {
		_, err := input.Open("-", input.Options{Stdin: strings.NewReader(test.data)})
		require.ErrorIs(t, err, input.ErrNoTrace)
		assert.ErrorContains(t, err, test.want)
	}
	assertWork(t, fold(t, save(t, []byte(`{"nodes":{"callFrame":0},"traceEvents":`+chromeJSON+"}")), input.Options{}))
}

func TestCutZstdGivesWhatIsWhole(t *testing.T) {
	rest := packZstd(t, []byte(`,{"ph":"X","name":"lost","ts":5,"dur":2}]`))
	data := append(packZstd(t, []byte(strings.TrimSuffix(chromeJSON, "]"))), rest[:len(rest)/2]...)
	folded := fold(t, save(t, data), input.Options{})
	assertWork(t, folded)
	assert.Contains(t, folded.Notes()[0].Text, "zstd data is cut short")
}

func FuzzOpen(f *testing.F) {
	for _, seed := range []string{chromeJSON, "\n\x04\x08\x01\x10\x02", "PK\x03\x04", "\x1f\x8b\x08", "\x28\xb5\x2f\xfd"} {
		f.Add([]byte(seed))
	}
	f.Fuzz(func(t *testing.T, data []byte) {
		file, err := input.Open("-", input.Options{Stdin: bytes.NewReader(data)})
		if err != nil {
			assert.NotContains(t, err.Error(), "\n")
			return
		}
		assert.NoError(t, file.Close())
	})
}

func TestCutGzipGivesWhatIsWhole(t *testing.T) {
	var packed bytes.Buffer
	w := gzip.NewWriter(&packed)
	fmt.Fprint(w, `[{"ph":"X","name":"work","ts":1,"dur":2},{"ph":"X","name":"lost"`)
	require.NoError(t, w.Flush())

	folded := fold(t, save(t, packed.Bytes()), input.Options{})
	assertWork(t, folded)
	assert.Len(t, folded.Roots, 1)
	assert.Contains(t, folded.Notes()[0].Text, "gzip data is cut short")
}

func TestPaddedGzip(t *testing.T) {
	for _, padding := range []int{1, 512} {
		folded := fold(t, save(t, append(pack(t, []byte(chromeJSON)), make([]byte, padding)...)), input.Options{})
		assertWork(t, folded)
		require.Len(t, folded.Notes(), 1)
		assert.Contains(t, folded.Notes()[0].Text, "after the end of the gzip data")
	}
}

func TestProgress(t *testing.T) {
	for format, data := range samples(t) {
		var last [2]int64
		fold(t, save(t, data), input.Options{Progress: func(done, total int64) { last = [2]int64{done, total} }})
		assert.Equal(t, int64(len(data)), last[1], format)
		assert.Positive(t, last[0], format)
		assert.LessOrEqual(t, last[0], last[1], format)
	}
}

func TestLiveFile(t *testing.T) {
	path := filepath.Join(t.TempDir(), "trace.bin")
	rec, err := timing.Create(path)
	require.NoError(t, err)
	defer rec.Close()
	defer rec.WallTrack("main").Begin("work").End()
	folded := fold(t, path, input.Options{})
	assertWork(t, folded)
	assert.Equal(t, int64(1), folded.Find("work").Flagged(labels.Open))
}

// zeros is an endless input.
type zeros struct{}

func (zeros) Read(p []byte) (int, error) {
	clear(p)
	return len(p), nil
}

func TestEndlessStrangersAreRefused(t *testing.T) {
	for _, start := range []string{"", "[", "{", "[" + strings.Repeat("1,", 2000) + `"`} {
		_, err := input.Open("-", input.Options{Stdin: io.MultiReader(strings.NewReader(start), zeros{})})
		assert.Error(t, err)
	}
}
