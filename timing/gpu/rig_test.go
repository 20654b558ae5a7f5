package gpu_test

import (
	"bytes"
	"errors"
	"fmt"
	"strings"
	"testing"
	"testing/synctest"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/timingview/timingview/labels"
	"github.com/timingview/timingview/timing"
	"github.com/timingview/timingview/timing/gpu"
	"github.com/timingview/timingview/timing/timingtest"
	"github.com/timingview/timingview/timing/tracefile"
	"github.com/timingview/timingview/timing/tree"
)

const ms = time.Millisecond

var errLaunch = errors.New("launch failed")

// faulty is a simulated device that counts its events, and can go wrong. Like
// CUDA, it gives elapsed time as a float32 of milliseconds.
type faulty struct {
	simulated
	live, closed int
	failFrom     time.Duration // if not 0, events from then on fail
	recordErr    error
	closeErr     error
	drift        float64 // how much faster its clock runs than the host's
}

func (d *faulty) Record() (gpu.Event, error) {
	if d.recordErr != nil {
		return 0, d.recordErr
	}
	d.live++
	return d.simulated.Record()
}

func (d *faulty) Done(e gpu.Event) (bool, error) {
	if d.failFrom != 0 && time.Duration(e) >= d.failFrom {
		return false, errLaunch
	}
	return d.simulated.Done(e)
}

func (d *faulty) Elapsed(from, to gpu.Event) (time.Duration, error) {
	millis := float32(float64(to-from) * (1 + d.drift) / 1e6)
	return time.Duration(float64(millis)*1e6 + 0.5), nil
}

func (d *faulty) Release(gpu.Event) { d.live-- }

func (d *faulty) Close() error {
	d.closed++
	return d.closeErr
}

// A rig has two fake clocks: the recorder's, and synctest's for timers.
type rig struct {
	*gpu.Timeline
	clock *timingtest.Clock
	rec   *timing.Recorder
	dev   *faulty
}

func run(t *testing.T, test func(*testing.T, *rig)) {
	synctest.Test(t, func(t *testing.T) {
		r := &rig{clock: timingtest.NewClock(), dev: new(faulty)}
		r.rec = timing.New(timing.WithClock(r.clock))
		r.dev.rec = r.rec
		r.Timeline = gpu.New(r.rec, r.rec.WallTrack("host"), "gpu", r.dev)
		test(t, r)
		_ = r.Close() // tests that expect an error have checked it
		assert.Equal(t, 1, r.dev.closed)
		assert.NoError(t, r.rec.Close())
	})
}

// kernel times work on the device, which takes no time to queue.
func (r *rig) kernel(name string, work time.Duration, attrs ...labels.Attr) {
	defer r.Begin(name, attrs...).End()
	r.dev.launch(work)
}

// idle lets the device finish its work.
func (r *rig) idle() { r.clock.Wait(max(r.dev.busyUntil-r.rec.Now(), 0)) }

// onDevice describes the device's part of a tree.
func onDevice(tr *tree.Tree) (lines []string) {
	for n := range tr.All() {
		if strings.HasPrefix(n.Name, "gpu:") {
			lines = append(lines, fmt.Sprintf("%s x%d %v", strings.Join(n.Path(), "/"), n.Count, time.Duration(n.Wall)))
		}
	}
	return lines
}

func notes(tr *tree.Tree) (lines []string) {
	for _, n := range tr.Notes() {
		lines = append(lines, fmt.Sprintf("%s: %d %s", n.Name, n.Count, n.Text))
	}
	return lines
}

type spans struct {
	labels.Discard
	byName map[string]labels.Span
	paths  *labels.Paths
}

func (s spans) End(sp *labels.Span) { s.byName[s.paths.Name(sp.Path)] = sp.Clone() }

func openTrace(t *testing.T, data []byte) labels.Source {
	file, err := tracefile.Open(bytes.NewReader(data), int64(len(data)))
	require.NoError(t, err)
	return file
}

// saved returns the last span of each name, by way of a trace.bin.
func saved(t *testing.T, rec *timing.Recorder) map[string]labels.Span {
	var buf bytes.Buffer
	_, err := rec.WriteTo(&buf)
	require.NoError(t, err)
	file := openTrace(t, buf.Bytes())
	sink := spans{byName: map[string]labels.Span{}, paths: file.Info().Paths}
	require.NoError(t, file.Replay(sink))
	return sink.byName
}
