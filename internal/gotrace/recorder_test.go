package gotrace_test

import (
	"context"
	"os"
	"os/exec"
	"path/filepath"
	"runtime"
	"runtime/debug"
	"sync"
	"testing"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/timingview/timingview/internal/eventtest"
	"github.com/timingview/timingview/internal/gotrace"
	"github.com/timingview/timingview/internal/steadytest"
	"github.com/timingview/timingview/labels"
	"github.com/timingview/timingview/timing"
	"github.com/timingview/timingview/timing/tracefile"
	"github.com/timingview/timingview/timing/tree"
)

// stretch is how long each behaviour lasts: long beside a loaded machine's delays.
const stretch = 200 * time.Millisecond

func joinFile(t *testing.T, path string) labels.Source {
	t.Helper()
	f, err := os.Open(path)
	require.NoError(t, err)
	t.Cleanup(func() { f.Close() })
	stat, err := f.Stat()
	require.NoError(t, err)
	file, err := tracefile.Open(f, stat.Size())
	require.NoError(t, err)
	return gotrace.Join(file, file.Scheduler)
}

// record runs a program under WithScheduler, and returns its joined tree.
func record(t *testing.T, program func(context.Context, *timing.Recorder)) *tree.Tree {
	t.Helper()
	return fold(t, recordSource(t, timing.WithScheduler(), program))
}

func recordSource(t *testing.T, option timing.Option, program func(context.Context, *timing.Recorder)) labels.Source {
	t.Helper()
	path := filepath.Join(t.TempDir(), "trace.bin")
	runtime.GC() // so that an earlier test's heap does not set the pace
	rec, err := timing.Create(path, option)
	require.NoError(t, err)
	program(timing.NewContext(t.Context(), rec), rec)
	require.NoError(t, rec.Close())
	return joinFile(t, path)
}

func within(ctx context.Context, name string, work func()) {
	_, span := timing.Start(ctx, name)
	work()
	span.End()
}

func spinUntil(deadline time.Time) {
	for time.Now().Before(deadline) {
	}
}

// dominant returns the largest of a node's parts, with Blocked taken by reason.
func dominant(t *testing.T, tr *tree.Tree, path ...string) labels.Metric {
	t.Helper()
	parts, best := totalOf(t, tr, path...), labels.Running
	for m, d := range parts {
		if d > parts[best] && m != labels.Blocked && m != labels.GCAssist && m != labels.GCPause {
			best = m
		}
	}
	return best
}

func readLateReply(t *testing.T) {
	client, server := connect(t)
	defer client.Close()
	time.AfterFunc(stretch, func() { server.Close() })
	_, err := client.Read(make([]byte, 1))
	require.Error(t, err)
}

// The checker in fold also holds each span's four parts to its wall time.
func TestDominantCause(t *testing.T) {
	defer runtime.GOMAXPROCS(runtime.GOMAXPROCS(2))
	waits := map[labels.Metric]func(){
		labels.BlockedSleep:   func() { time.Sleep(stretch) },
		labels.BlockedChannel: func() { <-time.After(stretch) },
		labels.BlockedNetwork: func() { readLateReply(t) },
		labels.BlockedMutex: func() {
			var mu sync.Mutex
			mu.Lock()
			time.AfterFunc(stretch, mu.Unlock)
			mu.Lock()
		},
	}
	steadytest.Retry(t, func(claim *assert.Assertions, _ int) {
		tr := record(t, func(ctx context.Context, rec *timing.Recorder) {
			within(ctx, "spin", func() { spinUntil(time.Now().Add(stretch)) })

			var wg sync.WaitGroup
			for metric, wait := range waits {
				wg.Go(func() { within(ctx, metric.String(), wait) })
				for name, open := range map[string]func(string) *timing.Track{"pinned ": rec.Track, "wall ": rec.WallTrack} {
					wg.Go(func() {
						track := open("waiter")
						defer track.Close()
						defer track.Begin(name + metric.String()).End()
						wait()
					})
				}
			}
			wg.Wait()

			deadline := time.Now().Add(2 * stretch)
			for range 12 {
				wg.Go(func() { within(ctx, "crowd", func() { spinUntil(deadline) }) })
			}
			wg.Wait()
		})

		claim.Equal(labels.Running, dominant(t, tr, "spin"))
		claim.Equal(labels.Runnable, dominant(t, tr, "crowd"))
		for metric := range waits {
			for _, kind := range []string{"", "pinned ", "wall "} {
				claim.Equal(metric, dominant(t, tr, kind+metric.String()), kind)
			}
		}
		for _, note := range tr.Notes() {
			assert.NotContains(t, note.Text, "lack the scheduler's split")
		}
	})
}

type link struct{ next *link }

var garbage []byte

func TestAllocationShowsAsAssists(t *testing.T) {
	defer runtime.GOMAXPROCS(runtime.GOMAXPROCS(2))
	var live *link
	for range 300_000 {
		live = &link{live}
	}
	defer debug.SetGCPercent(debug.SetGCPercent(20))
	steadytest.Retry(t, func(claim *assert.Assertions, _ int) {
		tr := record(t, func(ctx context.Context, _ *timing.Recorder) {
			within(ctx, "allocate", func() {
				for range 400 {
					garbage = make([]byte, 64<<10)
				}
			})
		})
		runtime.KeepAlive(live)

		parts := totalOf(t, tr, "allocate")
		claim.Greater(parts[labels.GCAssist], find(t, tr, "allocate").Wall/2)
		assert.Positive(t, parts[labels.GCPause])
		assert.Zero(t, parts[labels.BlockedMutex])
		assert.GreaterOrEqual(t, find(t, tr, "GC cycle", "GC mark assist").Wall, parts[labels.GCAssist])
	})
}

// A parent that only waits for its children has no waiting of its own.
func TestFanOut(t *testing.T) {
	const children = 5000
	tr := record(t, func(ctx context.Context, _ *timing.Recorder) {
		ctx, parent := timing.Start(ctx, "parent")
		_, cover := timing.Start(ctx, "cover")
		var started, done sync.WaitGroup
		release := make(chan struct{})
		started.Add(children)
		for range children {
			done.Go(func() {
				within(ctx, "child", func() {
					started.Done()
					<-release
				})
			})
		}
		started.Wait()
		time.Sleep(stretch)
		close(release)
		done.Wait()
		cover.End()
		parent.End()
	})
	stats := find(t, tr, "parent", "child").Measure(labels.BlockedChannel)
	assert.EqualValues(t, children, stats.Count)
	assert.Greater(t, stats.Total.Int64(), children*int64(stretch)/2)
	assert.Positive(t, totalOf(t, tr, "parent")[labels.BlockedSleep])
	assert.Zero(t, selfOf(t, tr, "parent")[labels.BlockedSleep])
}

const victimFile = "GOTRACE_VICTIM_FILE"

// napUntilKilled writes a byte for each span that it has ended.
func napUntilKilled(t *testing.T, path string) {
	rec, err := timing.Create(path, timing.WithScheduler())
	require.NoError(t, err)
	track := rec.WallTrack("main")
	track.Begin("run")
	for err == nil {
		nap := track.Begin("nap")
		time.Sleep(10 * time.Millisecond)
		nap.End()
		_, err = os.Stdout.WriteString(".")
	}
}

func TestKilled(t *testing.T) {
	if path := os.Getenv(victimFile); path != "" {
		napUntilKilled(t, path)
		return
	}
	path := filepath.Join(t.TempDir(), "trace.bin")
	victim := exec.CommandContext(t.Context(), os.Args[0], "-test.run=^TestKilled$")
	victim.Env = append(os.Environ(), victimFile+"="+path)
	out, err := victim.StdoutPipe()
	require.NoError(t, err)
	require.NoError(t, victim.Start())

	// Read the live file until it has a generation, and the program is past it.
	ended := 0
	for covered := false; !covered; ended++ {
		_, err := out.Read(make([]byte, 1))
		require.NoError(t, err)
		require.Less(t, ended, 20_000, "no part of the execution trace reached the file")
		if ended%20 == 19 {
			stats := find(t, fold(t, joinFile(t, path)), "run", "nap").Measure(labels.Running)
			covered = stats.Count > 0 && stats.Count < int64(ended)
		}
	}
	require.NoError(t, victim.Process.Kill())
	require.Error(t, victim.Wait())

	src := joinFile(t, path)
	tr := fold(t, src)
	nap := find(t, tr, "run", "nap")
	assert.GreaterOrEqual(t, nap.Count-nap.Flagged(labels.Open), int64(ended))
	assert.EqualValues(t, 1, find(t, tr, "run").Flagged(labels.Open))
	assert.Positive(t, totalOf(t, tr, "run", "nap")[labels.BlockedSleep])

	var lacking int64
	for _, sp := range spans(t, src) {
		switch {
		case src.Info().Paths.Name(sp.Path) != "nap":
		case sp.Values == nil:
			lacking++
		default:
			assert.Zero(t, lacking, "a span lacks the split before the last stretch")
		}
	}
	if lacking > 0 { // unless the kill came just as a generation was written
		assert.Contains(t, eventtest.Bare(tr.Notes()), labels.Note{Text: uncoveredNote, Name: "nap", Count: lacking})
	}
}

// A slowWriter takes its time over its first write.
type slowWriter struct{ once sync.Once }

func (w *slowWriter) Write(b []byte) (int, error) {
	w.once.Do(func() { time.Sleep(stretch) })
	return len(b), nil
}

func TestTheRecordersWaitsHaveTheirOwnReason(t *testing.T) {
	steadytest.Retry(t, func(claim *assert.Assertions, _ int) {
		tr := record(t, func(ctx context.Context, _ *timing.Recorder) {
			within(ctx, "waits in Close", func() { require.NoError(t, timing.Stream(new(slowWriter)).Close()) })
			within(ctx, "waits in a callback", func() {
				_, err := timing.New().WriteTo(new(slowWriter))
				require.NoError(t, err)
			})
		})
		claim.Equal(labels.BlockedRecorder, dominant(t, tr, "waits in Close"))
		claim.Equal(labels.BlockedSleep, dominant(t, tr, "waits in a callback"))
	})
}

func TestArithmeticWaitsForNoMutex(t *testing.T) {
	defer runtime.GOMAXPROCS(runtime.GOMAXPROCS(8))
	tr := record(t, func(ctx context.Context, _ *timing.Recorder) {
		var wg sync.WaitGroup
		for range 32 {
			wg.Go(func() {
				ctx, outer := timing.Start(ctx, "outer")
				defer outer.End()
				for range 2000 {
					within(ctx, "inner", func() {})
				}
			})
		}
		wg.Wait()
	})
	parts := totalOf(t, tr, "outer")
	assert.Zero(t, parts[labels.BlockedMutex]+parts[labels.BlockedSleep], parts)
}
