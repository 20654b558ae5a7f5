package input_test

import (
	"bytes"
	"context"
	"fmt"
	"io"
	"math/rand/v2"
	"os"
	"path/filepath"
	"strings"
	"testing"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/timingview/timingview/export/chrome"
	"github.com/timingview/timingview/internal/events"
	"github.com/timingview/timingview/internal/eventtest"
	"github.com/timingview/timingview/labels"
	"github.com/timingview/timingview/timing"
	"github.com/timingview/timingview/timing/input"
	"github.com/timingview/timingview/timing/timingtest"
	"github.com/timingview/timingview/timing/tracefile"
	"github.com/timingview/timingview/timing/tree"
)

// record returns the trace.bin of a program on the fake clock.
func record(t *testing.T, program func(*timing.Recorder, *timingtest.Clock)) []byte {
	path, clock := filepath.Join(t.TempDir(), "trace.bin"), timingtest.NewClock()
	rec, err := timing.Create(path, timing.WithClock(clock))
	require.NoError(t, err)
	program(rec, clock)
	require.NoError(t, rec.Close())
	data, err := os.ReadFile(path)
	require.NoError(t, err)
	return data
}

func open(t *testing.T, data []byte) labels.Source {
	f, err := input.Open("-", input.Options{Stdin: bytes.NewReader(data)})
	require.NoError(t, err)
	t.Cleanup(func() { f.Close() })
	return f
}

// A transcript describes each event in a line, leaving out only ids.
type transcript struct {
	labels.Discard
	paths *labels.Paths
	lines map[string]int
}

func (tr *transcript) add(parts ...any) { tr.lines[fmt.Sprintln(parts...)]++ }

func (tr *transcript) End(s *labels.Span) {
	var attrs []string
	for a := range s.Attrs.All() {
		attrs = append(attrs, a.Key+"="+a.Text())
	}
	tr.add(strings.Join(tr.paths.Names(s.Path), "/"), s.Track.Loose, s.Flags, s.Start, s.Wall, s.Self, s.CPU, s.SelfCPU,
		s.Iterations, attrs, s.Values)
}

func (tr *transcript) Event(e labels.Event) {
	if s, ok := e.Detail.(*labels.Stats); ok {
		tr.add(tr.paths.Names(e.Path), eventtest.SumsOf(s))
	} else {
		tr.add(e.Time, e.Detail)
	}
}

func transcribe(t *testing.T, src labels.Source) map[string]int {
	tr := &transcript{paths: src.Info().Paths, lines: map[string]int{}}
	require.NoError(t, src.Replay(tr))
	require.NotEmpty(t, tr.lines)
	return tr.lines
}

func assertRoundTrip(t *testing.T, src labels.Source, write func(io.Writer, labels.Source) error) {
	t.Helper()
	var file bytes.Buffer
	require.NoError(t, write(&file, src))
	back := open(t, file.Bytes())
	assert.Equal(t, transcribe(t, src), transcribe(t, back))
	assert.True(t, src.Info().Start.Equal(back.Info().Start), "%v and %v", src.Info().Start, back.Info().Start)
}

// randomProgram uses every kind of span, with many equal times.
func randomProgram(seed uint64) func(*timing.Recorder, *timingtest.Clock) {
	return func(rec *timing.Recorder, clock *timingtest.Clock) {
		random := rand.New(rand.NewPCG(seed, 0))
		var contexts []timing.Span
		var run func(track *timing.Track, depth int)
		run = func(track *timing.Track, depth int) {
			name := string(rune('a' + random.IntN(3)))
			span := track.Begin(name, labels.Int("depth", depth))
			for range random.IntN(7 - depth) {
				clock.Run(time.Duration(random.IntN(2) * 1001))
				switch random.IntN(9) {
				case 0:
					child := span.WallTrack("helper")
					run(child, depth+1)
					child.Close()
				case 1:
					ctx, outer := timing.Start(span.Context(context.Background()), "request")
					clock.Wait(7)
					_, inner := timing.Start(ctx, "query")
					contexts = append(contexts, outer, inner)
				case 2:
					track.Mark("checkpoint")
					track.Add("elsewhere", 0)
				default:
					run(track, depth+1)
				}
			}
			span.EndN(random.IntN(3))
		}
		track := rec.Track("main")
		for range 20 {
			run(track, 0)
		}
		for _, span := range contexts {
			clock.Wait(3)
			span.End()
		}
		outer := track.Begin("unwinds")
		track.Begin("forced")
		outer.End()
		track.Begin("open")
		track.Close()
	}
}

func TestRecordingThroughChromeJSON(t *testing.T) {
	for seed := range uint64(5) {
		assertRoundTrip(t, open(t, record(t, randomProgram(seed))), chrome.Write)
	}
}

func TestGoTraceThroughChromeJSON(t *testing.T) {
	assertRoundTrip(t, open(t, samples(t)["Go"]), chrome.Write)
}

func TestSumsThroughChromeJSON(t *testing.T) {
	src := open(t, record(t, func(rec *timing.Recorder, clock *timingtest.Clock) {
		track := rec.Track("main")
		defer track.Close()
		defer track.Begin("gc").End()
		for range 3 {
			span := track.Begin("mark")
			clock.Run(1500)
			span.End()
		}
	}))
	var sums tree.Fold
	require.NoError(t, src.Replay(&sums))
	log := events.NewLog(src.Info())
	sums.Replay(log)
	log.Event(events.Gauge("heap_bytes", 7, 1<<40))
	log.Event(events.Note(labels.Note{Text: "spans were dropped", Name: "mark", Count: 2}))
	assertRoundTrip(t, log, chrome.Write)
}

func TestChromeJSONThroughTraceBin(t *testing.T) {
	src := open(t, []byte(`[
		{"ph":"X","name":"unit","cat":"cc","ts":1700000000000000,"dur":100,"tdur":80,"args":{"file":"a.c","n":1.5}},
		{"ph":"X","name":"copy","ts":1700000000000010,"dur":20,"tdur":1},
		{"ph":"X","name":"compute","ts":1700000000000020,"dur":30.001},
		{"ph":"i","name":"ready","ts":1700000000000021},
		{"ph":"b","name":"get","id":1,"ts":1700000000000001},{"ph":"b","name":"get","id":2,"ts":1700000000000002},
		{"ph":"b","name":"dns","id":1,"ts":1700000000000003},{"ph":"e","name":"dns","id":1,"ts":1700000000000004},
		{"ph":"e","name":"get","id":1,"ts":1700000000000005},{"ph":"e","name":"get","id":2,"ts":1700000000000006},
		{"ph":"B","name":"open","tid":2,"ts":1700000000000050},
		{"ph":"E","name":"stray","tid":3,"ts":1700000000000050}]`))
	assertRoundTrip(t, src, tracefile.Write)
	assertRoundTrip(t, src, chrome.Write)
}
