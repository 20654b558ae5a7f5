// Package driver calls NVIDIA's driver library, which it loads at run time.
package driver

import (
	"fmt"
	"unsafe"
)

// A function is one entry point of the library. All return a CUresult.
type function int

const (
	cuInit function = iota
	cuGetErrorName
	cuCtxGetCurrent
	cuCtxPushCurrent
	cuCtxPopCurrent
	cuThreadExchangeStreamCaptureMode
	cuStreamIsCapturing
	cuEventCreate
	cuEventRecord
	cuEventQuery
	cuEventElapsedTime
	cuEventDestroy
	numFunctions
)

// symbols has the suffixes that cuda.h adds by macro. cuEventElapsedTime goes
// without its own, which drivers before CUDA 12.8 lack.
var symbols = [numFunctions]string{
	cuInit:                            "cuInit",
	cuGetErrorName:                    "cuGetErrorName",
	cuCtxGetCurrent:                   "cuCtxGetCurrent",
	cuCtxPushCurrent:                  "cuCtxPushCurrent_v2",
	cuCtxPopCurrent:                   "cuCtxPopCurrent_v2",
	cuThreadExchangeStreamCaptureMode: "cuThreadExchangeStreamCaptureMode",
	cuStreamIsCapturing:               "cuStreamIsCapturing",
	cuEventCreate:                     "cuEventCreate",
	cuEventRecord:                     "cuEventRecord",
	cuEventQuery:                      "cuEventQuery",
	cuEventElapsedTime:                "cuEventElapsedTime",
	cuEventDestroy:                    "cuEventDestroy_v2",
}

// The values of CUresult that are answers and not failures.
const (
	success         = 0
	notReady        = 600
	captureImplicit = 906
)

// A Driver is the loaded library. It is for one goroutine at a time.
type Driver struct {
	functions [numFunctions]uintptr

	// The library writes its results here, on the heap, where nothing moves.
	out struct {
		handle uintptr
		text   *byte
		enum   uint32
		float  float32
	}
}

// Load loads and initializes a library, which stays for the life of the process.
func Load(library string) (*Driver, error) {
	lookup, err := load(library)
	if err != nil {
		return nil, fmt.Errorf("cannot load the NVIDIA driver: %w", err)
	}
	d := new(Driver)
	for f, symbol := range symbols {
		if d.functions[f], err = lookup(symbol); err != nil {
			return nil, fmt.Errorf("the NVIDIA driver is too old to have %s: %w", symbol, err)
		}
	}
	if err := d.do(cuInit, 0, 0, 0); err != nil {
		return nil, fmt.Errorf("no GPU can be used: %w", err)
	}
	return d, nil
}

// result calls f. A function ignores the arguments that it does not take.
func (d *Driver) result(f function, a, b, c uintptr) uint32 {
	return uint32(call(d.functions[f], a, b, c))
}

func (d *Driver) do(f function, a, b, c uintptr) error { return d.check(f, d.result(f, a, b, c)) }

func (d *Driver) check(f function, result uint32) error {
	if result == success {
		return nil
	}
	var name []byte
	if d.result(cuGetErrorName, uintptr(result), address(&d.out.text), 0) == success {
		for p := unsafe.Pointer(d.out.text); *(*byte)(p) != 0; p = unsafe.Add(p, 1) {
			name = append(name, *(*byte)(p))
		}
		name = append(name, ", "...)
	}
	return fmt.Errorf("%s: %serror %d", symbols[f], name, result)
}

func address[T any](field *T) uintptr { return uintptr(unsafe.Pointer(field)) }

// CurrentContext returns the calling thread's context, or 0.
func (d *Driver) CurrentContext() (uintptr, error) {
	err := d.do(cuCtxGetCurrent, address(&d.out.handle), 0, 0)
	return d.out.handle, err
}

// PushContext makes a context the calling thread's, until PopContext.
func (d *Driver) PushContext(context uintptr) error { return d.do(cuCtxPushCurrent, context, 0, 0) }

// PopContext gives the calling thread its earlier context back.
func (d *Driver) PopContext() error { return d.do(cuCtxPopCurrent, address(&d.out.handle), 0, 0) }

// Relaxed is the capture mode in which a thread's calls spoil no other
// stream's capture.
const Relaxed = 2

// SwapCaptureMode sets the calling thread's capture mode, and returns the old one.
func (d *Driver) SwapCaptureMode(mode uint32) (uint32, error) {
	d.out.enum = mode
	err := d.do(cuThreadExchangeStreamCaptureMode, address(&d.out.enum), 0, 0)
	return d.out.enum, err
}

// Capturing reports whether an event on the stream would join or spoil a capture.
func (d *Driver) Capturing(stream uintptr) (bool, error) {
	result := d.result(cuStreamIsCapturing, stream, address(&d.out.enum), 0)
	if result == captureImplicit {
		return true, nil
	}
	return d.out.enum != 0, d.check(cuStreamIsCapturing, result)
}

// CreateEvent makes a timing event in the calling thread's context.
func (d *Driver) CreateEvent() (uintptr, error) {
	err := d.do(cuEventCreate, address(&d.out.handle), 0, 0)
	return d.out.handle, err
}

// Record queues an event on a stream.
func (d *Driver) Record(event, stream uintptr) error { return d.do(cuEventRecord, event, stream, 0) }

// Done reports whether the device has reached an event.
func (d *Driver) Done(event uintptr) (bool, error) {
	result := d.result(cuEventQuery, event, 0, 0)
	if result == notReady {
		return false, nil
	}
	return result == success, d.check(cuEventQuery, result)
}

// Milliseconds returns the time between two events.
func (d *Driver) Milliseconds(from, to uintptr) (float32, error) {
	err := d.do(cuEventElapsedTime, address(&d.out.float), from, to)
	return d.out.float, err
}

// DestroyEvent frees an event, even one that the device has yet to reach.
func (d *Driver) DestroyEvent(event uintptr) error { return d.do(cuEventDestroy, event, 0, 0) }
