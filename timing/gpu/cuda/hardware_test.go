//go:build linux && !android && (amd64 || arm64)

package cuda

import (
	"runtime"
	"testing"
	"time"
	"unsafe"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/timingview/timingview/timing"
	"github.com/timingview/timingview/timing/gpu"
	"github.com/timingview/timingview/timing/gpu/cuda/internal/driver"
)

func TestRealGPU(t *testing.T) {
	if _, err := driver.Load(driver.Library); err != nil {
		t.Skip(err)
	}
	fillMemory(t, library{t, driver.Library})
}

func TestStandInGPU(t *testing.T) { fillMemory(t, standIn(t)) }

// fillMemory times work that is far quicker to queue than to do.
func fillMemory(t *testing.T, lib library) {
	const size, fills, nonBlocking = 256 << 20, 200, 1
	runtime.LockOSThread()
	defer runtime.UnlockOSThread()
	var device int32
	var context, stream, memory, popped uintptr
	lib.must("cuDeviceGet", uintptr(unsafe.Pointer(&device)), 0)
	lib.must("cuDevicePrimaryCtxRetain", uintptr(unsafe.Pointer(&context)), uintptr(device))
	defer lib.must("cuDevicePrimaryCtxRelease", uintptr(device))
	lib.must("cuCtxPushCurrent_v2", context)
	defer func() { lib.must("cuCtxPopCurrent_v2", uintptr(unsafe.Pointer(&popped))) }()
	lib.must("cuStreamCreate", uintptr(unsafe.Pointer(&stream)), nonBlocking)
	defer lib.must("cuStreamDestroy_v2", stream)
	lib.must("cuMemAlloc_v2", uintptr(unsafe.Pointer(&memory)), size)
	defer lib.must("cuMemFree_v2", memory)

	rec := timing.New()
	defer rec.Close()
	track := rec.Track("host")
	defer track.Close()
	timeline := gpu.New(rec, track, "gpu", lib.open(0, stream))
	start := time.Now()
	timeline.Mark("start")
	for range fills {
		span := timeline.Begin("fill")
		lib.must("cuMemsetD8Async", memory, 1, size, stream)
		span.End()
	}
	timeline.Mark("stop")
	report := rec.Snapshot()
	waited := time.Since(start)
	require.NoError(t, timeline.Close())

	assert.Empty(t, report.Notes())
	fill := report.Find("gpu:fill")
	require.NotNil(t, fill)
	assert.EqualValues(t, fills, fill.Count)
	const mostBytesPerNanosecond = 50_000
	assert.Greater(t, fill.PerIteration.Min, float64(size/mostBytesPerNanosecond))
	marked, _, err := report.Marks.Between("gpu:start", "gpu:stop")
	require.NoError(t, err)
	assert.LessOrEqual(t, time.Duration(fill.Wall), marked)
	assert.LessOrEqual(t, marked, waited+waited/100)
	t.Logf("queued in %v, ran in %v, report after %v", report.Total("fill"), report.Total("gpu:fill"), waited)
}
