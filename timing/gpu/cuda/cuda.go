// Package cuda is a [gpu.Device] for NVIDIA GPUs. It loads the driver library at
// run time, so a program that imports it needs no cgo and no CUDA toolkit, and
// starts on a machine without a GPU.
package cuda

import (
	"cmp"
	"errors"
	"fmt"
	"math"
	"runtime"
	"time"

	"github.com/timingview/timingview/timing/gpu"
	"github.com/timingview/timingview/timing/gpu/cuda/internal/driver"
)

// perThreadStream is CU_STREAM_PER_THREAD.
const perThreadStream = 2

// Open returns a device that records events on a CUstream or cudaStream_t of a
// CUcontext. Stream 0 is the legacy default stream. Context 0 is the one that is
// current on the calling thread, to which the goroutine must then be locked.
// The device itself works from any goroutine, and leaves each thread's context
// as it found it. Close it before destroying the stream or the context.
//
// On failure the device is nil, which [gpu.New] accepts, and the error says why.
func Open(context, stream uintptr) (gpu.Device, error) { return open(driver.Library, context, stream) }

func open(library string, context, stream uintptr) (gpu.Device, error) {
	d := &device{context: context, stream: stream}
	if err := d.open(library); err != nil {
		return nil, fmt.Errorf("cuda: %w", err)
	}
	return d, nil
}

type device struct {
	cu              *driver.Driver
	context, stream uintptr
	events, free    []uintptr
}

func (d *device) open(library string) (err error) {
	if d.stream == perThreadStream {
		return errors.New("the per-thread default stream changes with the thread; create a stream")
	}
	if d.cu, err = driver.Load(library); err != nil {
		return err
	}
	if d.context == 0 {
		if d.context, err = d.cu.CurrentContext(); err != nil {
			return err
		}
	}
	if d.context == 0 {
		return errors.New("no context is current on this thread; " +
			"pass one, or call runtime.LockOSThread before making one current")
	}
	// A trial finds a stream of another context now, and not in a report.
	event, err := d.Record()
	if err != nil {
		_ = d.Close() // it can only fail for the same cause
		return err
	}
	d.Release(event)
	return nil
}

// inContext runs f in the device's context. The context and the capture mode
// belong to the thread, so the goroutine must not move meanwhile. In the
// default mode, asking after an event would spoil any thread's graph capture.
func (d *device) inContext(f func() error) error {
	runtime.LockOSThread()
	defer runtime.UnlockOSThread()
	if err := d.cu.PushContext(d.context); err != nil {
		return err
	}
	mode, err := d.cu.SwapCaptureMode(driver.Relaxed)
	if err == nil {
		err = f()
		_, restored := d.cu.SwapCaptureMode(mode)
		err = cmp.Or(err, restored)
	}
	return cmp.Or(err, d.cu.PopContext())
}

func (d *device) Record() (gpu.Event, error) {
	var event uintptr
	err := d.inContext(func() error {
		capturing, err := d.cu.Capturing(d.stream)
		if err != nil {
			return err
		} else if capturing {
			return gpu.ErrCapturing
		}
		if event, err = d.take(); err != nil {
			return err
		}
		return d.cu.Record(event, d.stream)
	})
	return gpu.Event(event), err
}

// take returns an event that is not in use.
func (d *device) take() (uintptr, error) {
	if last := len(d.free) - 1; last >= 0 {
		event := d.free[last]
		d.free = d.free[:last]
		return event, nil
	}
	event, err := d.cu.CreateEvent()
	if err == nil {
		d.events = append(d.events, event)
	}
	return event, err
}

func (d *device) Done(e gpu.Event) (done bool, err error) {
	err = d.inContext(func() (err error) {
		done, err = d.cu.Done(uintptr(e))
		return err
	})
	return done, err
}

func (d *device) Elapsed(from, to gpu.Event) (time.Duration, error) {
	var ms float32
	err := d.inContext(func() (err error) {
		ms, err = d.cu.Milliseconds(uintptr(from), uintptr(to))
		return err
	})
	return time.Duration(math.Round(float64(ms) * float64(time.Millisecond))), err
}

func (d *device) Release(e gpu.Event) { d.free = append(d.free, uintptr(e)) }

func (d *device) Close() error {
	events := d.events
	d.events, d.free = nil, nil
	return d.inContext(func() (err error) {
		for _, event := range events {
			err = cmp.Or(err, d.cu.DestroyEvent(event))
		}
		return err
	})
}
