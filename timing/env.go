package timing

import (
	"fmt"
	"os"
	"path/filepath"
	"strconv"
	"strings"
	"sync"
	"sync/atomic"

	"github.com/timingview/timingview/timing/internal/store"
)

const (
	traceVariable = "TIMING_TRACE"
	// ownerVariable holds "PID PATH" once a process has taken a path, so that the
	// processes it starts leave that file alone even after it is closed.
	ownerVariable = "TIMING_TRACE_OWNER"
)

var process struct {
	sync.Mutex
	fromEnv  *Recorder
	fallback atomic.Pointer[Recorder] // Default's
}

// FromEnv returns a recorder that writes to the file named by TIMING_TRACE, in
// which %p stands for the process id. It makes the file's folder if need be. If
// the variable is not set it returns nil, which records nothing, so an
// instrumented program can ship.
//
// Every call returns the same recorder, with the options of the first. A child
// process that inherits the variable writes to NAME.PID.bin. If the file cannot
// be made, FromEnv says so on standard error and records in memory, and Close
// returns the error.
func FromEnv(opts ...Option) *Recorder {
	process.Lock()
	defer process.Unlock()
	path := os.Getenv(traceVariable)
	if process.fromEnv != nil || path == "" {
		return process.fromEnv
	}
	path = ownPath(path)
	_ = os.MkdirAll(filepath.Dir(path), 0o777) // if this fails, Create says why
	r, err := Create(path, opts...)
	if err != nil {
		err = fmt.Errorf("%s: %w", traceVariable, err)
		fmt.Fprintf(os.Stderr, "timing: %v; recording in memory\n", err)
		r = newRecorder(opts)
		r.cfg.scheduler = false
		r.start(store.New(r.info.Paths))
		r.store.Fail(err)
	}
	process.fromEnv = r
	return r
}

func ownPath(path string) string {
	pid := strconv.Itoa(os.Getpid())
	if strings.Contains(path, "%p") {
		return strings.ReplaceAll(path, "%p", pid)
	}
	if _, owned, _ := strings.Cut(os.Getenv(ownerVariable), " "); owned == path {
		return store.Beside(path, pid)
	}
	_ = os.Setenv(ownerVariable, pid+" "+path) // fails only for a path that Create refuses
	return path
}

// Default returns the process-wide recorder, on which [Time] records: that of
// [FromEnv] if TIMING_TRACE is set, and one in memory otherwise.
func Default() *Recorder {
	if r := process.fallback.Load(); r != nil {
		return r
	}
	r := FromEnv()
	if r == nil {
		r = New()
	}
	process.fallback.CompareAndSwap(nil, r)
	return process.fallback.Load()
}
