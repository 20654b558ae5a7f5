package gotrace_test

import (
	"bufio"
	"bytes"
	"context"
	_ "embed"
	"fmt"
	"io"
	"os"
	"os/exec"
	"path/filepath"
	"regexp"
	"runtime"
	"runtime/trace"
	"strings"
	"sync"
	"testing"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/timingview/timingview/internal/explain"
	"github.com/timingview/timingview/internal/gotrace"
	"github.com/timingview/timingview/labels"
	"github.com/timingview/timingview/timing"
	"github.com/timingview/timingview/timing/query"
)

//go:embed chain_test.go
var chainSource string

// plantedAt names a place by the comment on its line.
func plantedAt(p labels.Place) string {
	line, _ := p.Line()
	if filepath.Base(line.File) != "chain_test.go" {
		return line.File
	}
	_, comment, _ := strings.Cut(strings.Split(chainSource, "\n")[line.Line-1], "// ")
	return strings.Join(p.Names(), "/") + " " + comment
}

// plantChain has five goroutines each wait for the next. span runs a function in a span.
func plantChain(t *testing.T, span func(name string, work func())) {
	client, server := connect(t)
	defer client.Close()
	defer server.Close()

	var mu sync.Mutex
	var rw sync.RWMutex
	var group, all sync.WaitGroup
	channel := make(chan int)
	mu.Lock()
	rw.RLock()
	group.Add(1)
	for name, work := range map[string]func(){
		"get": func() {
			mu.Lock() // locks
		},
		"put": func() {
			rw.Lock()   // locks to write
			mu.Unlock() // unlocks
		},
		"backup": func() {
			<-channel    // receives
			rw.RUnlock() // stops reading
		},
		"flush": func() {
			group.Wait() // waits for the group
			channel <- 1 // sends
		},
		"fetch": func() {
			_, _ = client.Read(make([]byte, 1)) // reads
			group.Done()                        // is done
		},
	} {
		all.Go(func() { span(name, work) })
	}
	waiting := regexp.MustCompile(`\[(sync\.|chan receive|IO wait).*\n(.+\n)*.*plantChain\.func`)
	for stacks := make([]byte, 1<<20); len(waiting.FindAll(stacks[:runtime.Stack(stacks, true)], -1)) < 5; {
		time.Sleep(10 * time.Millisecond)
	}
	time.Sleep(stretch)
	_, err := server.Write([]byte{1})
	require.NoError(t, err)
	all.Wait()
}

func why(t *testing.T, src labels.Source, label string) *explain.Explanation {
	t.Helper()
	e, err := explain.Of(src, explain.Subject{Label: label})
	require.NoError(t, err)
	return e
}

func requireChain(t *testing.T, src labels.Source) {
	t.Helper()
	e := why(t, src, "get")
	require.NotEmpty(t, e.Waits)
	var steps []string
	for w := &e.Waits[0].Longest; w != nil; w = w.Earlier {
		assert.Greater(t, w.Wall, int64(stretch)/2) // the trace's clock is not the sleep's
		steps = append(steps, fmt.Sprintf("%v: %s, until %s", w.Metric, plantedAt(w.At), plantedAt(w.By)))
	}
	require.Equal(t, []string{
		"blocked_mutex: get locks, until put unlocks",
		"blocked_mutex: put locks to write, until backup stops reading",
		"blocked_channel: backup receives, until flush sends",
		"blocked_other: flush waits for the group, until fetch is done",
		"blocked_network: fetch reads, until ",
	}, steps)
}

func extract(t *testing.T, src labels.Source) []byte {
	t.Helper()
	var out bytes.Buffer
	_, err := gotrace.Extract(&out, src, 0, 0)
	require.NoError(t, err)
	return out.Bytes()
}

func TestChainOfWaits(t *testing.T) {
	src := recordSource(t, timing.WithScheduler(), func(ctx context.Context, _ *timing.Recorder) {
		plantChain(t, func(name string, work func()) {
			within(ctx, name, func() { trace.WithRegion(ctx, name, work) })
		})
	})
	t.Run("in a recording", func(t *testing.T) { requireChain(t, src) })
	t.Run("in a Go execution trace", func(t *testing.T) { requireChain(t, open(t, extract(t, src))) })
	t.Run("in an occurrence", func(t *testing.T) {
		slowest, err := query.Slowest(src, "get", 1)
		require.NoError(t, err)
		requireChain(t, &slowest[0])
	})
	t.Run("in a window", func(t *testing.T) {
		const length = stretch / 4
		from := time.Duration(why(t, src, "get").Waits[0].Start) + length
		window := query.Filter(src, query.Options{From: from, To: from + length})
		assert.Equal(t, split{labels.Blocked: int64(length), labels.BlockedMutex: int64(length)}, selfOf(t, fold(t, window), "get"))
		wait := why(t, window, "get").Waits[0]
		assert.EqualValues(t, length, wait.Wall)
		assert.Equal(t, "put unlocks", plantedAt(wait.Longest.By))
	})
}

// endGeneration spares a test the second that the runtime would take.
func endGeneration(t *testing.T) {
	flight := trace.NewFlightRecorder(trace.FlightRecorderConfig{})
	require.NoError(t, flight.Start())
	flight.Stop()
}

// fillAndPlant overwrites its file a few times, plants a chain, and waits to be killed.
func fillAndPlant(t *testing.T) {
	rec := timing.FromEnv()
	track, filler := rec.WallTrack("filler"), strings.Repeat("x", 500)
	for range 3 {
		for range 2000 {
			span := track.Begin("fill")
			trace.Log(t.Context(), "", filler)
			span.End()
		}
		endGeneration(t)
	}
	plantChain(t, func(name string, work func()) {
		defer timing.Begin(name).End()
		work()
	})
	endGeneration(t)
	copied, err := os.Create(rec.Path() + ".copy")
	require.NoError(t, err)
	_, err = rec.WriteTo(copied)
	require.NoError(t, err)
	fmt.Println("planted")
	_, _ = io.ReadAll(os.Stdin)
}

func TestChainInAFullFileAfterAKill(t *testing.T) {
	if os.Getenv(victimFile) != "" {
		fillAndPlant(t)
		return
	}
	for limit, size := range map[string]int64{"ring=1MiB": 1 << 20, "cap=2MiB": 2 << 20} {
		t.Run(limit, func(t *testing.T) {
			path := filepath.Join(t.TempDir(), "trace.bin")
			victim := exec.CommandContext(t.Context(), os.Args[0], "-test.run=^TestChainInAFullFileAfterAKill$")
			victim.Env = append(os.Environ(), victimFile+"="+path, "TIMING_TRACE="+path, "TIMING_OPTIONS=scheduler,"+limit)
			_, err := victim.StdinPipe()
			require.NoError(t, err)
			out, err := victim.StdoutPipe()
			require.NoError(t, err)
			require.NoError(t, victim.Start())
			line, _ := bufio.NewReader(out).ReadString('\n')
			require.Equal(t, "planted\n", line)
			requireChain(t, joinFile(t, path))
			requireChain(t, joinFile(t, path+".copy"))
			require.NoError(t, victim.Process.Kill())
			require.Error(t, victim.Wait())

			src := joinFile(t, path)
			requireChain(t, src)
			assert.EqualValues(t, 6000, find(t, fold(t, src), "fill").Count)
			stat, err := os.Stat(path)
			require.NoError(t, err)
			assert.LessOrEqual(t, stat.Size(), size)
			requireGoReads(t, extract(t, src))
		})
	}
}
