//go:build linux && !android && (amd64 || arm64)

package cuda

import (
	"os"
	"os/exec"
	"path/filepath"
	"runtime"
	"testing"
	"time"

	"github.com/ebitengine/purego"
	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/timingview/timingview/timing"
	"github.com/timingview/timingview/timing/gpu"
)

// The stand-in's handles, and the results that it can be told to give.
const (
	context, otherContext, stream = 0x100, 0x200, 0x101
	noDevice, illegalAddress      = 100, 700
)

// A library is a driver as the program under measurement calls it.
type library struct {
	t    *testing.T
	path string
}

// standIn compiles a driver of the test's own, so that tests share no state.
func standIn(t *testing.T, flags ...string) library {
	if _, err := exec.LookPath("gcc"); err != nil && os.Getenv("TIMINGVIEW_CI") != "1" {
		t.Skip(err)
	}
	path := filepath.Join(t.TempDir(), "libcuda.so.1")
	flags = append(flags, "-shared", "-fPIC", "-o", path, "testdata/standin.c")
	output, err := exec.Command("gcc", flags...).CombinedOutput()
	require.NoError(t, err, "%s", output)
	return library{t, path}
}

//go:uintptrescapes
func (l library) call(name string, args ...uintptr) int32 {
	handle, err := purego.Dlopen(l.path, purego.RTLD_NOW)
	require.NoError(l.t, err)
	function, err := purego.Dlsym(handle, name)
	require.NoError(l.t, err)
	result, _, _ := purego.SyscallN(function, args...)
	return int32(result)
}

//go:uintptrescapes
func (l library) must(name string, args ...uintptr) { require.Zero(l.t, l.call(name, args...), name) }

func (l library) open(context, stream uintptr) gpu.Device {
	dev, err := open(l.path, context, stream)
	require.NoError(l.t, err)
	return dev
}

func record(t *testing.T, dev gpu.Device) gpu.Event {
	event, err := dev.Record()
	require.NoError(t, err)
	return event
}

func TestOpenSaysWhyNot(t *testing.T) {
	lib, noGPU := standIn(t), standIn(t)
	noGPU.must("standin_fail", noDevice)
	for want, c := range map[string]struct {
		path            string
		context, stream uintptr
	}{
		"cannot load the NVIDIA driver: ":                             {lib.path + ".missing", context, 0},
		"the NVIDIA driver is too old to have cuEventDestroy_v2":      {standIn(t, "-DOLD_DRIVER").path, context, 0},
		"no GPU can be used: cuInit: CUDA_ERROR_NO_DEVICE, error 100": {noGPU.path, context, 0},
		"no context is current on this thread":                        {lib.path, 0, 0},
		"cuCtxPushCurrent_v2: CUDA_ERROR_INVALID_CONTEXT, error 201":  {lib.path, 0x999, 0},
		"cuEventRecord: CUDA_ERROR_INVALID_HANDLE, error 400":         {lib.path, otherContext, stream},
		"cuStreamIsCapturing: CUDA_ERROR_INVALID_HANDLE":              {lib.path, context, 0x999},
		"the per-thread default stream":                               {lib.path, context, perThreadStream},
	} {
		dev, err := open(c.path, c.context, c.stream)
		assert.ErrorContains(t, err, "cuda: "+want)
		assert.True(t, dev == nil, "a nil interface, not a nil pointer in one")
	}
	assert.Zero(t, lib.call("standin_live_events"))
}

func TestEvents(t *testing.T) {
	lib := standIn(t)
	dev := lib.open(context, stream)
	lib.must("standin_work", uintptr(24*time.Hour))
	from := record(t, dev)
	lib.must("standin_work", 1_234_567)
	to := record(t, dev)

	for _, want := range []bool{false, true} {
		done, err := dev.Done(to)
		require.NoError(t, err)
		assert.Equal(t, want, done)
		lib.must("standin_skip", uintptr(25*time.Hour))
	}
	elapsed, err := dev.Elapsed(from, to)
	require.NoError(t, err)
	assert.EqualValues(t, 1_234_567, elapsed)

	for range 100 {
		dev.Release(record(t, dev))
	}
	assert.EqualValues(t, 3, lib.call("standin_live_events"))

	lib.must("standin_fail", 12345)
	_, err = dev.Done(to)
	assert.EqualError(t, err, "cuEventQuery: error 12345")
	assert.NoError(t, dev.Close())
	assert.Zero(t, lib.call("standin_live_events"))
}

func TestTheContextFollowsTheDeviceAndNotTheThread(t *testing.T) {
	lib := standIn(t)
	runtime.LockOSThread()
	defer runtime.UnlockOSThread()
	lib.must("cuCtxPushCurrent_v2", context)
	dev := lib.open(0, stream)
	lib.must("cuCtxPushCurrent_v2", otherContext)
	before := lib.call("standin_thread_state")
	event := record(t, dev)
	assert.Equal(t, before, lib.call("standin_thread_state"))

	result := make(chan error)
	go func() {
		_, err := dev.Done(event)
		result <- err
	}()
	assert.NoError(t, <-result)
	assert.NoError(t, dev.Close())
}

func TestAGraphCaptureIsNotSpoiled(t *testing.T) {
	lib := standIn(t)
	for _, stream := range []uintptr{0, stream} {
		dev := lib.open(context, stream)
		earlier := record(t, dev)
		lib.must("standin_capture", 1)
		_, err := dev.Record()
		assert.ErrorIs(t, err, gpu.ErrCapturing)
		_, err = dev.Done(earlier)
		assert.NoError(t, err)
		lib.must("standin_capture", 0)
		assert.NoError(t, dev.Close())
	}
	assert.Zero(t, lib.call("standin_spoiled"))
}

func TestADriverErrorReachesTheReport(t *testing.T) {
	lib := standIn(t)
	rec := timing.New()
	defer rec.Close()
	timeline := gpu.New(rec, nil, "gpu", lib.open(context, stream))
	span := timeline.Begin("kernel")
	lib.must("standin_work", uintptr(time.Hour))
	span.End()
	lib.must("standin_fail", illegalAddress)

	const cause = "cuEventQuery: CUDA_ERROR_ILLEGAL_ADDRESS, error 700"
	report := rec.Snapshot()
	assert.Empty(t, report.Roots)
	require.NotEmpty(t, report.Notes())
	assert.Equal(t, "the device failed: "+cause, report.Notes()[0].Text)
	assert.ErrorContains(t, timeline.Close(), cause)
	assert.Zero(t, lib.call("standin_live_events"))
}
