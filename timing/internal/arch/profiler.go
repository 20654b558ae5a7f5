//go:build !purego

package arch

import (
	"errors"
	"io"
	"runtime"
	"sort"
	"sync"
	"unsafe"
)

// A process has one CPU profiler, and whoever holds it makes pprof.StartCPUProfile fail.
// So it is taken only from a program that has no use for it, which the table of functions
// tells as long as this package does not import runtime/pprof.

const (
	startProfile = "runtime/pprof.StartCPUProfile"
	stopProfile  = "runtime/pprof.StopCPUProfile"
	// The profiler's timer outlives an exec, and its signal would kill the new program.
	execute = "syscall.Exec"

	profileHz = 100 // as package pprof has it
)

// StartCPUProfiler makes the runtime put CPU samples in the execution trace, or says why
// it does not. Every test links the profiler for the sake of a flag, so there the caller
// says whether it is spare. It must not be called again before stop.
func StartCPUProfiler(spare bool) (stop func(), err error) {
	switch has := profilerFunctions(); {
	case has == nil:
		return nil, errors.New("it cannot tell whether the program uses it")
	case spare && has[startProfile] != 0 && has[stopProfile] != 0:
		if funcAt[func(io.Writer) error](has[startProfile])(io.Discard) != nil {
			return func() {}, nil // it runs already
		}
		return funcAt[func()](has[stopProfile]), nil
	case has[startProfile] != 0:
		return nil, errors.New("the program can start it too, through runtime/pprof or net/http/pprof")
	case has[execute] != 0:
		return nil, errors.New("the program can call syscall.Exec, which is not safe under it")
	}
	runtime.SetCPUProfileRate(profileHz)
	return func() {
		runtime.SetCPUProfileRate(0)
		// It cannot be started again until its own copy of the samples has been read.
		for done := false; !done; {
			_, _, done = readProfile()
		}
	}, nil
}

// The runtime promises to keep this function as it is: see go.dev/issue/67401.
//
//go:linkname readProfile runtime/pprof.readProfile
func readProfile() (data []uint64, tags []unsafe.Pointer, eof bool)

// funcAt returns the function that starts at an address. A value of a function's type
// points to that address.
func funcAt[F any](entry uintptr) F {
	value := &entry
	return *(*F)(unsafe.Pointer(&value))
}

// profilerFunctions gives the addresses of those named above that are linked. It is nil if
// the table is not as expected.
var profilerFunctions = sync.OnceValue(func() map[string]uintptr {
	const step, maxSteps = 8, 1 << 27
	here, _, _, _ := runtime.Caller(0)
	end := sort.Search(maxSteps, func(i int) bool { return runtime.FuncForPC(here+uintptr(i)*step) == nil })
	found := map[string]uintptr{}
	for name, entry := range functionsDownFrom(here + uintptr(end-1)*step) {
		switch name {
		case startProfile, stopProfile, execute, "runtime.gopark", "main.main":
			found[name] = entry
		}
	}
	if found["runtime.gopark"] == 0 || found["main.main"] == 0 {
		return nil
	}
	return found
})
